"""A real field and journal, fed with exact detections of circling robots from two cameras."""

import json
import math
import threading
import time
from dataclasses import replace

import numpy as np
from aprilcam.msg import CameraStatus, PackedDetections
from geometry_msgs.msg import PoseStamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage

from aprilcam.ros.convert import to_seconds, to_time
from aprilcam.ros.packed import pack_detections
from aprilcam.ros.rclpy_private import take
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.scripts import circling
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World
from harness import eventually

FPS = 30
LAP_S = 2.0
RADIUS_CM = 3.0
TAG_HEIGHT_CM = 10.0
NOISE_PX = 0.03
SIM_START_S = 100
CAMERAS = {"west": DEFAULT_CAMERA.bumped((-3, 0, 0)), "east": DEFAULT_CAMERA.bumped((3, 0, 0))}
DELAYS_S = {"west": 0.0, "east": 0.004}
CENTRES = [(x, y) for y in (-9, 9, -26, 26) for x in (-42, -21, 0, 21, 42)]


def circling_world(count):
    speed = math.tau * RADIUS_CM / LAP_S
    robots = [
        tagged_robot(10 + index, height_cm=TAG_HEIGHT_CM, script=circling(centre, RADIUS_CM, speed))
        for index, centre in enumerate(CENTRES[:count])
    ]
    return World(default_playfield(), robots)


class _NeverSpun(MutuallyExclusiveCallbackGroup):
    def can_execute(self, entity):
        return False


class TakeRig:
    """`poses` gathers (robot, stamp, x, y, arrival) from the robots' own topics."""

    def __init__(self, daemon, folder, robots, mount_z=TAG_HEIGHT_CM, sim_time=False):
        self.daemon, self.world = daemon, circling_world(robots)
        self.names = list(self.world.states())
        self.poses, self.sent, self.jpegs = [], {}, None
        self.amend = lambda detections: detections
        self._lap = [{} for _ in range(round(LAP_S * FPS))]
        for index, seen in enumerate(self._lap):
            for name, camera in CAMERAS.items():
                self.world.advance_to(index / FPS + DELAYS_S[name])
                seen[name] = true_detections(self.world, camera)
        self.robots_file, self.table_file = folder / "robots.json", folder / "table.json"
        mounts = self.world.robots_document().as_data()
        self.robots_file.write_text(json.dumps(mounts))
        told = folder / "told.json"
        told.write_text(json.dumps({"robots": [mount | {"mount_z": mount_z} for mount in mounts["robots"]]}))
        self.table_file.write_text(json.dumps(self.world.playfield.as_data()))
        height = DEFAULT_CAMERA.position[2]
        daemon.start(
            *("--role", "field", "--no-web", "--playfield", self.table_file, "--robots", told),
            *("--camera-height-cm", height, *["--use-sim-time"] * sim_time),
        )
        self._readers = {
            name: daemon.node.create_subscription(
                PoseStamped, f"robots/{name}/pose", print, QoSProfile(depth=500), callback_group=_NeverSpun()
            )
            for name in self.names
        }
        self.origin, self._ending = math.floor(time.time()), threading.Event()
        self._behind_s = (self.origin - SIM_START_S) * sim_time
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()
        eventually(
            lambda: [each.located for each in daemon.client.list_cameras()] == [True, True], timeout=90
        )
        eventually(lambda: {pose[0] for pose in self.poses} == set(self.names))

    def truth(self, robot, stamps):
        """x and y in centimetres, and yaw."""
        script = self.world.robots[self.names.index(robot)].script
        return np.array([script(stamp + self._behind_s - self.origin)[:3] for stamp in stamps])

    def run(self, seconds):
        count = len(self.sent) + seconds * FPS
        eventually(lambda: len(self.sent) >= count, timeout=30 + 3 * seconds)

    def close(self):
        self._ending.set()
        self._feeder.join()

    def _feed(self):
        node, rng = self.daemon.node, np.random.default_rng(1)
        detections = node.create_publisher(PackedDetections, "packed_detections", 10)
        clock = node.create_publisher(Clock, "/clock", 1)
        statuses = node.create_publisher(CameraStatus, "camera_status", 32)
        pictures = {
            name: node.create_publisher(CompressedImage, f"cameras/{name}/image_raw/compressed", 5)
            for name in CAMERAS
        }
        while not self._ending.is_set():
            index = math.ceil((time.time() - self.origin) * FPS)
            stamps = {name: self.origin + index / FPS + delay for name, delay in DELAYS_S.items()}
            messages = []
            for name, seen in self._lap[index % len(self._lap)].items():
                corners = seen.corners + rng.normal(0, NOISE_PX, seen.corners.shape)
                noisy = replace(seen, corners=corners, sigmas=np.full(len(seen), NOISE_PX / 2**0.5))
                messages.append(
                    pack_detections(
                        name, self.amend(noisy), stamps[name] - self._behind_s, index, (1280, 800)
                    )
                )
            for message in messages:
                time.sleep(max(0.0, stamps[message.camera] - time.time()))
                if self._behind_s:
                    clock.publish(Clock(clock=message.stamp))
                self.sent[index] = time.time()
                detections.publish(message)
            time.sleep(0.012)  # leaves the processor to the field
            for name in CAMERAS:
                if len(self.sent) % 10 == 1:
                    statuses.publish(CameraStatus(name=name, host="rig", instance=name, state="ok", fps=30.0))
                if self.jpegs:
                    image = CompressedImage(
                        format="jpeg", data=self.jpegs[name][index % len(self.jpegs[name])]
                    )
                    image.header.stamp = to_time(stamps[name])
                    pictures[name].publish(image)
            for name, reader in self._readers.items():
                while taken := take(reader):
                    (pose, info), place = taken, taken[0].pose.position
                    arrival = info["received_timestamp"] / 1e9
                    self.poses.append(
                        (name, to_seconds(pose.header.stamp), place.x * 100, place.y * 100, arrival)
                    )

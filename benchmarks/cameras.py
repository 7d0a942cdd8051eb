"""Sources: JPEG decoders, a faulty device, the rate from each kind of source, and apriltag_ros beside us."""

import argparse
import math
import os
import shutil
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from aprilcam.msg import CameraStatus
from rclpy.qos import qos_profile_sensor_data

from aprilcam.cameras import jpeg
from aprilcam.cameras.apriltag_ros import our_corners
from aprilcam.model.documents import CameraPosition
from aprilcam.model.tags import Detections
from aprilcam.poses import CameraPoses
from aprilcam.ros.convert import to_seconds, to_time
from aprilcam.sim.camera import camera_over
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.vision import Tracker
from benchmarks import TESTS

sys.path.append(str(TESTS / "cameras"))
import camera_table as table
from apriltag_node import Library
from camera_media import write_video
from fake_host import fake_host
from rtsp_server import free_port, rtsp_server, url_on

from harness import Daemon, eventually

CAMERA = camera_over(80, 50, size=(1280, 800), k1=-0.15)


@contextmanager
def sandbox():
    with tempfile.TemporaryDirectory() as name, closing(Daemon(Path(name))) as daemon:
        yield daemon, Path(name), ("--playfield", table.playfield_file(Path(name)), "--no-web")


def decoders(_):
    data = Renderer(default_world(), DEFAULT_CAMERA).jpeg()
    cv2.setNumThreads(1)
    ffmpeg = av.CodecContext.create("mjpeg", "r")
    ffmpeg.thread_count = 1
    routes = {
        "simplejpeg (ours)": lambda: jpeg.decode(data, "GRAY"),
        "OpenCV": lambda: cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE),
        "FFmpeg": lambda: ffmpeg.decode(av.Packet(data)),
    }
    times = {name: [] for name in routes}
    for _ in range(200):
        for name, decode in routes.items():
            start = time.thread_time()
            decode()
            times[name].append(time.thread_time() - start)
    print(f"| {len(data) // 1000} kB JPEG to grey | ms of CPU |\n|---|---|")
    for name in routes:
        print(f"| {name} | {1000 * np.median(times[name]):.2f} |")


def faults(_):
    def seconds_until(done):
        start = time.monotonic()
        eventually(done, every=0.02)
        return time.monotonic() - start

    print("| fault, worst of 4 | reported by list_cameras, s | poses after the cure, s |\n|---|---|---|")
    with sandbox() as (daemon, folder, field), fake_host(daemon, folder) as tell:
        np.save(folder / "view", table.pictures()[0][:, :, 1])
        plug = {"plug": f"{folder}/view.npy", "number": 0}
        watcher = table.Watcher(daemon.start("--role", "field", *field))
        tell("1-1", **plug)
        watcher.fresh_poses()
        changes = {"unplugged": ({"unplug": True}, plug | {"number": 3})}
        changes |= {name: ({name: True}, {name: False}) for name in ("stalled", "repeating", "blocking")}
        for name, (fault, cure) in changes.items():
            times = []
            for lasting_s in (0, 0.7, 1.9, 4.3):
                tell("1-1", **fault)
                reported = seconds_until(lambda: not daemon.client.list_cameras()[0].usable)
                time.sleep(lasting_s)
                watcher.poses.clear()
                tell("1-1", **cure)
                times.append((reported, seconds_until(lambda: watcher.poses)))
                watcher.fresh_poses()
            print("| {} | {:.2f} | {:.2f} |".format(name, *np.max(times, axis=0)), flush=True)


def rates(seconds):
    def measure(name):
        watcher.fresh_poses(30)
        watcher.poses.clear()
        time.sleep(seconds)
        poses = watcher.poses[:]
        span = to_seconds(poses[-1].header.stamp) - to_seconds(poses[0].header.stamp)
        print(
            f"| {name} | {(len(poses) - 1) / span:.1f} | {max(map(table.error_mm, poses)):.2f} |", flush=True
        )

    print("| source, 1280x800 at 30 a second | poses a second | worst error, mm |\n|---|---|---|")
    pictures = table.pictures(CAMERA)
    with closing(table.MjpegServer(pictures)) as server, sandbox() as (daemon, _, field):
        watcher = table.Watcher(daemon.start("--source", f"{server.url}/video", *field))
        measure("HTTP, MJPEG")
    if shutil.which("mediamtx"):
        with sandbox() as (daemon, folder, field), rtsp_server(folder, port := free_port(), pictures):
            watcher = table.Watcher(daemon.start("--source", url_on(port), *field))
            measure("RTSP, H.264, from MediaMTX")
    with sandbox() as (daemon, _, field):
        watcher = table.Watcher(daemon.start("--source", "topic:/lab/image", *field))
        for encoding in ("jpeg", "mono8", "bgr8", "rgb8"):
            messages = [table.image_message(picture, encoding) for picture in pictures]
            for kind, qos in (("reliable", 10), ("best-effort", qos_profile_sensor_data)):
                publisher = daemon.node.create_publisher(type(messages[0]), "/lab/image", qos)

                def send(count, messages=messages, publisher=publisher):
                    message = messages[count % len(messages)]
                    message.header.stamp = to_time(time.time())
                    publisher.publish(message)

                with table.repeating(send, 30):
                    measure(f"topic, {encoding}, {kind}")
                daemon.node.destroy_publisher(publisher)
        start = time.monotonic()
        watcher.status(lambda status: status.state == "silent")
        print(f"\nThe topic is named as silent {time.monotonic() - start:.1f} s after its last image.")


def endurance(_):
    """100,000 small frames through the camera's process, and its CPU while it has no frames."""

    def frames_reach(count):
        eventually(lambda: statuses and statuses[-1].frames >= count, timeout=3600, every=0.5)
        return process.memory_info().rss / 1e6

    with sandbox() as (daemon, folder, _):
        small = [
            cv2.resize(one[:, :, 1], (400, 280), interpolation=cv2.INTER_AREA) for one in table.pictures()
        ]
        write_video(folder / "fast.avi", small * 250, "mjpeg", rate=1000, times_ms=range(1000))
        daemon.start(
            "--source", folder / "fast.avi", "--source", "topic:/silent", "--source", "auto", "--no-web"
        )
        processes = {name: psutil.Process(pid) for name, pid in daemon.pids().items()}
        process, statuses = processes["camera_field_cam"], []
        daemon.node.create_subscription(
            CameraStatus,
            "/aprilcam/camera_status",
            lambda one: one.name == "field-cam" and statuses.append(one),
            9,
        )
        early_mb = frames_reach(10_000)
        idle = {name: processes[name] for name in ("camera_field_cam_2", "camera_auto")}
        for one in idle.values():
            one.cpu_percent()
        print(f"Memory after 10,000 and 110,000 frames: {early_mb:.1f} and {frames_reach(110_000):.1f} MB")
        print(
            "CPU on a silent topic: {:.1f}%; on auto with no camera: {:.1f}%".format(
                *(one.cpu_percent() for one in idle.values())
            )
        )


def agreement(_):
    world, tracker, library, poses = default_world(), Tracker(), Library(), CameraPoses()
    renderer, size = Renderer(world, DEFAULT_CAMERA), (DEFAULT_CAMERA.width, DEFAULT_CAMERA.height)
    robots, theirs, gaps = world.robots_document(), CameraPoses(), []
    for side in (poses, theirs):
        side.configure(world.playfield, robots, CameraPosition(height_cm=DEFAULT_CAMERA.position[2]), None)
    for stamp in np.arange(330) / 30:
        world.advance_to(stamp)
        gray = renderer.gray()
        ours, tags = tracker.update(gray, stamp), library.detect(gray)
        markers = np.array(ours.families) == "aruco"
        mixed = Detections(
            ["apriltag"] * len(tags) + ["aruco"] * markers.sum(),
            np.array([*(tag.tag_id for tag in tags), *ours.numbers[markers]], np.int32),
            np.concatenate([our_corners(np.array([tag.corners for tag in tags])), ours.corners[markers]]),
            np.array([*[0.1] * len(tags), *ours.sigmas[markers]]),
        )
        frames = [
            side.update(seen, stamp, size).to_record(stamp) for side, seen in ((poses, ours), (theirs, mixed))
        ]
        first, second = ({one.tag: one for one in frame.tags if one.world} for frame in frames)
        for one, other in (
            (first[tag], second[tag]) for tag in first.keys() & second if tag.family == "apriltag"
        ):
            apart_cm = math.hypot(one.world.x - other.world.x, one.world.y - other.world.y)
            gaps.append(
                (10 * apart_cm, math.degrees(abs(math.remainder(one.yaw_rad - other.yaw_rad, math.tau))))
            )
    print(f"| AprilTag 3 against ours, {len(gaps)} poses | mm | degrees |\n|---|---|---|")
    for name, share in (("median", 50), ("99th percentile", 99), ("worst", 100)):
        print("| {} | {:.2f} | {:.2f} |".format(name, *np.percentile(gaps, share, axis=0)))


def main():
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    parts = {part.__name__: part for part in (decoders, faults, rates, endurance, agreement)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--seconds", type=float, default=5, help="for each rate")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](arguments.seconds)
        print()


if __name__ == "__main__":
    main()

"""The simulator as a camera source: `cmd_vel` drives its robots, and the truth goes out with each frame."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from aprilcam.cameras.frames import Frame
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.options import CameraNodeOptions
from aprilcam.model.paths import state_dir
from aprilcam.ros.convert import CM_PER_M, to_time
from aprilcam.ros.field_state import follow_field_state
from aprilcam.ros.graph import STREAM, topic
from aprilcam.sim.documents import SimSetup
from aprilcam.sim.live import LiveScene
from aprilcam.sim.scene import scene_of
from aprilcam.sim.sharing import SharedState
from aprilcam.sim.space import FreeState


class SimSource:
    def __init__(self, node: Node, options: CameraNodeOptions) -> None:
        playfield = Playfield.load(options.playfield) if options.playfield else None
        robots = Robots.load(options.robots) if options.robots else None
        setup = SimSetup.of([*options.cameras, *options.other_cameras])
        index = setup.cameras.index(options.cameras[0].name)
        scene = scene_of(
            playfield, robots, next(iter(options.heights_cm), None), setup=setup, camera_index=index
        )
        self._shared = SharedState(state_dir() / "sim-world.json") if len(setup.cameras) > 1 else None
        self._scene = LiveScene(*scene, flawed=setup.realistic, camera_index=index, shared=self._shared)
        self._node = node
        self._frame_id = options.world_frame
        self._bodies: dict[str, str] = {}  # every name that a robot has had, to its name in the scene
        self._truths: dict[str, Any] = {}
        self._subscriptions: list[Any] = []
        for robot in self._scene.world.robots:
            self._answer_to(robot.name, robot.name)
        self._subscriptions.append(follow_field_state(node, self._follow_renaming))

    def read(self) -> Frame:
        shot = self._scene.next_shot()
        for name, publisher in list(self._truths.items()):
            if publisher.get_subscription_count():
                publisher.publish(self._pose(shot.stamp, shot.robots[self._bodies[name]]))
        return Frame.of_jpeg(shot.stamp, shot.jpeg, shot.missed)

    def close(self) -> None:
        if self._shared:
            self._shared.close()
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for publisher in self._truths.values():
            self._node.destroy_publisher(publisher)

    def _follow_renaming(self, field: FieldSnapshot) -> None:
        for robot in self._scene.world.robots:
            self._answer_to(field.robots.name_of(robot.tags[0].id), robot.name)

    def _answer_to(self, name: str, body: str) -> None:
        self._bodies[name] = body
        if name not in self._truths:
            self._truths[name] = self._node.create_publisher(PoseStamped, topic("sim", "truth", name), STREAM)
            # Best effort hears both reliable and best-effort publishers.
            commands = topic("robots", name, "cmd_vel")
            self._subscriptions.append(
                self._node.create_subscription(
                    Twist, commands, partial(self._drive, name), qos_profile_sensor_data
                )
            )

    def _drive(self, name: str, twist: Twist) -> None:
        self._scene.command(self._bodies[name], twist.linear.x * CM_PER_M, twist.angular.z)

    def _pose(self, stamp: float, state: FreeState) -> PoseStamped:
        message = PoseStamped()
        message.header.stamp, message.header.frame_id = to_time(stamp), self._frame_id
        position, orientation = message.pose.position, message.pose.orientation
        position.x, position.y, position.z = (state.position / CM_PER_M).tolist()
        orientation.x, orientation.y, orientation.z, orientation.w = state.pose.quaternion
        return message

"""The journal's subscriptions.

No executor spins them. One wake of an executor costs more than the journal's work on a frame, and a class
of robots sends thousands of commands a second, so they are emptied together a few times a second.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Joy
from std_msgs.msg import Empty

from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.records import CameraHealth
from aprilcam.journal.ring import RingFrame
from aprilcam.msg import AnnotationArray, CameraStatus, FieldState, Notice, RobotStates
from aprilcam.ros.annotations import annotation_set_of, annotations_topic
from aprilcam.ros.convert import CM_PER_M, from_message, to_seconds
from aprilcam.ros.graph import LATCHED, NOTICES, STATUS, command_topic, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.packed import unpack_states

GRAPH_EVERY_S = 2.0
SHARED_STICK = "/joy"

# Deep enough to ride out a slow disk. For commands, best effort matches any publisher.
_STATES = QoSProfile(depth=600)
_PICTURES = QoSProfile(depth=16)  # reliable: a picture may be larger than the socket's buffer
_COMMANDS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Wanted(NamedTuple):
    topic: str
    message_type: Any
    owner: str | None = None


Handler = Callable[[Any, float], None]


def _waiting(node: AprilCamNode, subscription: Any) -> Iterator[tuple[float, Handler, Any]]:
    for _ in range(subscription.qos_profile.depth):
        if (taken := node.take(subscription)) is None:
            return
        message, info = taken
        yield (info["received_timestamp"] or info["source_timestamp"]) / 1e9, subscription.callback, message


class JournalSubscriptions:
    def __init__(
        self, node: AprilCamNode, recorder: Recorder, on_command: Callable[[str, Any, float], None]
    ) -> None:
        self._node, self._on_command = node, on_command
        self._recorder = recorder
        self._subscriptions: dict[_Wanted, Any] = {}
        self._robots: set[str] = set()
        self._review_at = 0.0
        self._review()

    def catch_up(self) -> None:
        recorder = self._recorder
        with recorder.lock:
            arrived = [
                each
                for subscription in self._subscriptions.values()
                for each in _waiting(self._node, subscription)
            ]
            # A command has to be known to the frames that came after it, and only to those.
            for received, handle, message in sorted(arrived, key=itemgetter(0)):
                handle(message, received)
            robots = {name for field in recorder.fields.values() for name in field.robots}
            if robots != self._robots or not 0 < self._review_at - recorder.clock() <= GRAPH_EVERY_S:
                self._robots = robots
                self._review()

    def _review(self) -> None:
        self._review_at = self._recorder.clock() + GRAPH_EVERY_S
        wanted = {key: (handler, qos) for key, handler, qos in self._wanted()}
        for key in self._subscriptions.keys() - wanted.keys():
            self._node.destroy_subscription(self._subscriptions.pop(key))
        problems = self._recorder.input_problems = list[str]()
        for key, (handler, qos) in wanted.items():
            if key not in self._subscriptions:
                if qos is _COMMANDS:
                    handler = partial(self._pass_on, self._node.resolve_topic_name(key.topic), handler)
                try:
                    subscription = self._node.create_subscription(
                        key.message_type, key.topic, handler, qos, callback_group=self._node.polled
                    )
                    self._subscriptions[key] = subscription
                except RuntimeError:
                    problems.append(f"{key.topic} cannot be read as {key.message_type.__name__}")

    def _wanted(self) -> Iterator[tuple[_Wanted, Handler, QoSProfile]]:
        yield _Wanted(topic("field_state"), FieldState), self._on_field_state, LATCHED
        yield _Wanted(topic("notices"), Notice), self._on_notice, NOTICES
        yield _Wanted(topic("camera_status"), CameraStatus), self._on_status, STATUS
        yield _Wanted(topic("field_heartbeat"), Empty), self._on_heartbeat, STATUS
        yield _Wanted(topic("robot_states"), RobotStates), self._on_states, _STATES
        if (field := self._recorder.snapshot) is None:
            return
        for name in field.playfields:
            yield _Wanted(annotations_topic(name), AnnotationArray), partial(self._on_drawing, name), LATCHED
        for name in self._recorder.rings:
            pictures = topic("cameras", name, "image_raw", "compressed")
            yield _Wanted(pictures, CompressedImage), partial(self._on_picture, name), _PICTURES
        yield from self._wanted_commands(field)

    def _wanted_commands(self, field: FieldSnapshot) -> Iterator[tuple[_Wanted, Handler, QoSProfile]]:
        graph = dict(self._node.get_topic_names_and_types())
        mounts = field.robots.robots
        sticks = {mount.robot: mount.joy_topic for mount in mounts if mount.joy_topic}

        def types_on(name: str) -> list[str]:
            return list(graph.get(self._node.resolve_topic_name(name), ()))

        for robot in self._robots:
            name = command_topic(field.robots, robot)
            kind = TwistStamped if "geometry_msgs/msg/TwistStamped" in types_on(name) else Twist
            yield _Wanted(name, kind, robot), partial(self._on_velocity, robot), _COMMANDS
        for owner in (*self._robots, *([] if SHARED_STICK in sticks.values() else [None])):
            name = (sticks.get(owner) or topic("robots", owner, "joy")) if owner else SHARED_STICK
            if "sensor_msgs/msg/Joy" in types_on(name):
                yield _Wanted(name, Joy, owner), partial(self._on_stick, owner), _COMMANDS

    def _pass_on(self, name: str, handler: Handler, message: Any, received: float) -> None:
        self._on_command(name, message, received)
        handler(message, received)

    def _on_field_state(self, message: FieldState, _received: float) -> None:
        self._recorder.configure(FieldSnapshot.model_validate(from_message(message)))
        self._review_at = 0.0

    def _on_notice(self, message: Notice, _received: float) -> None:
        stamp = to_seconds(message.timestamp)
        self._recorder.notice(message.id, message.type, stamp, json.loads(message.payload_json))

    def _on_status(self, message: CameraStatus, received: float) -> None:
        status = from_message(message)
        status["detail"] = status["detail"] or None
        self._recorder.video.report(CameraHealth(**status), received)

    def _on_heartbeat(self, _message: Empty, received: float) -> None:
        self._recorder.video.field_heard_at = received

    def _on_states(self, message: RobotStates, received: float) -> None:
        self._recorder.see(message.playfield, unpack_states(message), received)

    def _on_drawing(self, playfield: str, message: AnnotationArray, _received: float) -> None:
        self._recorder.annotate(playfield, annotation_set_of(message))

    def _on_picture(self, camera: str, message: CompressedImage, received: float) -> None:
        self._recorder.film(camera, RingFrame(to_seconds(message.header.stamp), received, message.data))

    def _on_velocity(self, robot: str, message: Twist | TwistStamped, received: float) -> None:
        twist = getattr(message, "twist", message)
        forward, left = twist.linear.x * CM_PER_M, twist.linear.y * CM_PER_M
        self._recorder.hear_velocity(robot, received, forward, left, twist.angular.z)

    def _on_stick(self, robot: str | None, message: Joy, received: float) -> None:
        self._recorder.hear_stick(robot, received, message.axes, message.buttons)

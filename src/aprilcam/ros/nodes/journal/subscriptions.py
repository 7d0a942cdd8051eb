"""The journal's subscriptions.

No executor spins them. One wake of an executor costs more than the journal's work on a frame, and a class
of robots sends thousands of commands a second, so they are emptied together a few times a second, as
bytes.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Joy
from std_msgs.msg import Empty

from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.pacing import Pacing
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.records import CameraHealth
from aprilcam.msg import AnnotationArray, CameraStatus, FieldState, Notice, RobotStates
from aprilcam.ros.annotations import AnnotationDecoder, annotations_topic
from aprilcam.ros.convert import CM_PER_M, from_message, to_seconds
from aprilcam.ros.graph import LATCHED, NOTICES, STATUS, command_topic, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.journal.state_reader import StateReader

GRAPH_EVERY_S = 2.0
SHARED_STICK = "/joy"
MAX_AWAITED_ROBOTS = 100

# Deep enough to ride out a slow disk. Best effort matches any publisher, and costs it no acknowledgements.
_STATES = QoSProfile(depth=600, reliability=ReliabilityPolicy.BEST_EFFORT)
_COMMANDS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_TWISTS = struct.Struct(">6d"), struct.Struct("<6d")  # by the byte order that a CDR header gives


class _Wanted(NamedTuple):
    topic: str
    message_type: Any
    owner: str | None = None


Handler = Callable[[Any, float], None]


def _deserialized(kind: Any, handler: Handler, data: bytes, received: float) -> None:
    handler(deserialize_message(data, kind), received)


class JournalSubscriptions:
    def __init__(
        self,
        node: AprilCamNode,
        recorder: Recorder,
        on_command: Callable[[str, Any, bytes, float], None],
        on_camera: Callable[[str], object],
    ) -> None:
        self.pacing = Pacing()
        self._node, self._recorder, self._on_command, self._on_camera = node, recorder, on_command, on_camera
        self._subscriptions: dict[_Wanted, Any] = {}
        self._urgent: list[Any] = []
        self._drawings: dict[str, AnnotationDecoder] = defaultdict(AnnotationDecoder)
        self._states = StateReader()
        self._robots: set[str] = set()
        self._review_at = 0.0
        self._review()

    def catch_up(self, with_health: bool = True) -> None:
        """Reports of health make no event, so they can wait until somebody asks."""
        recorder, take = self._recorder, self._node.take
        with recorder.lock:
            due = not 0 < self._review_at - recorder.clock() <= GRAPH_EVERY_S
            arrived = []
            for subscription in self._subscriptions.values() if with_health or due else self._urgent:
                for _ in range(_STATES.depth):
                    if (taken := take(subscription)) is None:
                        break
                    received_ns = taken[1]["received_timestamp"] or taken[1]["source_timestamp"]
                    arrived.append((received_ns / 1e9, subscription.callback, taken[0]))
            # A command has to be known to the frames that came after it, and only to those.
            for received, handle, message in sorted(arrived, key=itemgetter(0)):
                handle(message, received)
            recorder.follow()
            robots = self._robots_in_view()
            if due or not self._review_at or not robots <= self._robots:
                self._robots = robots
                self._review()

    def _robots_in_view(self) -> set[str]:
        names = (name for field in self._recorder.fields.values() for name in field.roster.columns)
        return set(islice(names, MAX_AWAITED_ROBOTS))

    def _review(self) -> None:
        self._review_at = self._recorder.clock() + GRAPH_EVERY_S
        wanted = {key: (handler, qos) for key, handler, qos in self._wanted()}
        for key in self._subscriptions.keys() - wanted.keys():
            self._node.destroy_subscription(self._subscriptions.pop(key))
        problems = self._recorder.input_problems = list[str]()
        for key, (handler, qos) in wanted.items():
            if key not in self._subscriptions:
                if qos is _COMMANDS:
                    name = self._node.resolve_topic_name(key.topic)
                    handler = partial(self._pass_on, name, key.message_type, handler)
                elif qos is not _STATES:
                    handler = partial(_deserialized, key.message_type, handler)
                try:
                    subscription = self._node.create_subscription(
                        key.message_type, key.topic, handler, qos, raw=True, callback_group=self._node.polled
                    )
                    self._subscriptions[key] = subscription
                except RuntimeError:
                    problems.append(f"{key.topic} cannot be read as {key.message_type.__name__}")
        self._urgent = [each for key, each in self._subscriptions.items() if wanted[key][1] is not STATUS]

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
        yield from self._wanted_commands(field)

    def _wanted_commands(self, field: FieldSnapshot) -> Iterator[tuple[_Wanted, Handler, QoSProfile]]:
        graph = dict(self._node.get_topic_names_and_types())
        mounts = field.robots.robots
        sticks = {mount.robot: mount.joy_topic for mount in mounts if mount.joy_topic}

        def types_on(name: str) -> list[str]:
            return list(graph.get(self._node.resolve_topic_name(name), ()))

        # Some robots are listened to before anything commands them, so that no first command is lost.
        robots = self._robots_in_view()
        known = {name for watch in self._recorder.fields.values() for name in watch.robots}
        robots |= {
            robot
            for robot in known - robots
            if robot in field.robots.by_robot
            or self._has_publisher(command_topic(field.robots, robot), graph)
        }
        for robot in robots:
            name = command_topic(field.robots, robot)
            kind = TwistStamped if "geometry_msgs/msg/TwistStamped" in types_on(name) else Twist
            yield _Wanted(name, kind, robot), partial(self._on_velocity, robot), _COMMANDS
        for owner in (*known, *([] if SHARED_STICK in sticks.values() else [None])):
            name = (sticks.get(owner) or topic("robots", owner, "joy")) if owner else SHARED_STICK
            if "sensor_msgs/msg/Joy" in types_on(name):
                yield _Wanted(name, Joy, owner), partial(self._on_stick, owner), _COMMANDS

    def _has_publisher(self, name: str, graph: Container[str]) -> bool:
        name = self._node.resolve_topic_name(name)
        return name in graph and self._node.count_publishers(name) > 0

    def _pass_on(self, name: str, kind: Any, handler: Handler, data: bytes, received: float) -> None:
        self._on_command(name, kind, data, received)
        handler(data, received)

    def _on_field_state(self, message: FieldState, _received: float) -> None:
        self._recorder.configure(field := FieldSnapshot.model_validate(from_message(message)))
        for camera in field.cameras:
            self._on_camera(camera.name)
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

    def _on_states(self, data: bytes, received: float) -> None:
        self._recorder.see(*self._states.read(data), received)
        self.pacing.arrivals.append(received)

    def _on_drawing(self, playfield: str, message: AnnotationArray, _received: float) -> None:
        self._recorder.annotate(playfield, self._drawings[playfield].decode(message))

    def _on_velocity(self, robot: str, data: bytes, received: float) -> None:
        """Both Twist and TwistStamped end in the same six numbers."""
        twist = _TWISTS[data[1] & 1]
        forward, left, _, _, _, turn = twist.unpack(data[-twist.size :])
        self._recorder.hear_velocity(robot, received, forward * CM_PER_M, left * CM_PER_M, turn)

    def _on_stick(self, robot: str | None, data: bytes, received: float) -> None:
        message = deserialize_message(data, Joy)
        self._recorder.hear_stick(robot, received, message.axes, message.buttons)

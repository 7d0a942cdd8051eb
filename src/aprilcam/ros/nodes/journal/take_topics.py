"""The topics that go into a take as they are."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from aprilcam.errors import InvalidArgument
from aprilcam.ros.definitions import definition_of, message_class
from aprilcam.ros.node import AprilCamNode
from aprilcam.takes.bag_writer import BagTopic

ALWAYS = ("field_state", "/tf_static", "events", "playfields/*/annotations", "robots/*/path")
PICTURES = "cameras/*/image_raw/compressed"
MAX_SUBSCRIPTIONS = 1000
_DEPTH, _PICTURE_DEPTH = 1000, 60
_PATTERN = re.compile(r"/?[A-Za-z_*][\w*]*(/[A-Za-z_*][\w*]*)*", re.ASCII)


class TakeTopics:
    def __init__(self, node: AprilCamNode, asked: Sequence[str], pictures: bool, keeps_frames: bool) -> None:
        for name in asked:
            if not _PATTERN.fullmatch(name):
                raise InvalidArgument(f"{name!r} is not a topic: write it like /robot/odom, or /*/odom")
        self._node, self._namespace = node, node.get_namespace().rstrip("/")
        self._keeps_frames = keeps_frames
        self._asked = list(map(self._absolute, asked))
        self._patterns = [*map(self._absolute, [*ALWAYS, *[PICTURES] * pictures]), *self._asked]
        # The take makes these itself, from the field's frames.
        self._made = list(map(self._absolute, ("robots/*/pose", "packed_detections", "take/*")))
        self._subscriptions: dict[str, tuple[BagTopic, Any]] = {}
        self._examined: set[str] = set()
        self.problems: list[str] = []

    def __contains__(self, name: str) -> bool:
        return name in self._subscriptions

    def review(self) -> None:
        for name, _ in self._node.get_topic_names_and_types():
            if name in self._examined:
                continue
            if not _matches(name, self._patterns) or _matches(name, self._made):
                self._examined.add(name)
            elif publishers := self._node.get_publishers_info_by_topic(name):
                self._examined.add(name)
                self._subscribe(name, publishers)

    def waiting(self) -> Iterator[tuple[BagTopic, int, bytes]]:
        """Each with its time of arrival on the machine's clock."""
        for topic, subscription in self._subscriptions.values():
            for _ in range(_DEPTH):
                if (taken := self._node.take(subscription)) is None:
                    break
                data, info = taken
                # The field's own transforms are among the take's poses already.
                if topic.name != "/tf" or f"{self._namespace}/"[1:].encode() not in data:
                    yield topic, info["received_timestamp"] or info["source_timestamp"], data

    def close(self) -> None:
        for pattern in self._asked:
            if not any(_matches(name, [pattern]) for name in self._examined):
                self.problems.append(f"nothing published {pattern}")
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
        self._subscriptions = {}

    def _absolute(self, name: str) -> str:
        return name if name.startswith("/") else f"{self._namespace}/{name}"

    def _subscribe(self, name: str, publishers: list[Any]) -> None:
        kind, offers = publishers[0].topic_type, [publisher.qos_profile for publisher in publishers]
        if len(self._subscriptions) >= MAX_SUBSCRIPTIONS:
            self.problems.append(f"topics past the first {MAX_SUBSCRIPTIONS} are left out")
            return
        if kind.endswith("Image") and not self._keeps_frames:
            self.problems.append(f"{name} is left out: this daemon keeps no frames")
            return
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        qos = QoSProfile(
            depth=_PICTURE_DEPTH if kind.endswith("Image") else _DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        try:
            topic = BagTopic(name, kind, definition_of(kind), latched)
            subscription = self._node.create_subscription(
                message_class(kind), name, lambda _: None, qos, raw=True, callback_group=self._node.polled
            )
        except (ImportError, AttributeError, ValueError, RuntimeError):
            self.problems.append(f"{name} is left out: this host cannot read its type, {kind}")
        else:
            self._subscriptions[name] = topic, subscription


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A * stands for any text within one part of the name."""
    return any(PurePosixPath(name).match(pattern) for pattern in patterns)

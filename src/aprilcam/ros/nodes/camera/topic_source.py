"""Frames and a lens from another driver's topics, or from a bag."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame
from aprilcam.cameras.health import CameraFault
from aprilcam.errors import listing
from aprilcam.ros.convert import to_seconds
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.camera.image_messages import picture_of
from aprilcam.ros.rclpy_private import SubscriptionWaiter

PATIENCE_S = 1.75
_IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_INFO_TYPES = {"sensor_msgs/msg/CameraInfo": CameraInfo}


class Follower:
    """Subscribes with the type and the best quality of service that the topic's publishers all offer.

    No fixed choice does: a reliable reader hears nothing from a best-effort driver, and a best-effort
    reader loses most large pictures from a reliable one.
    """

    def __init__(
        self,
        node: AprilCamNode,
        name: str,
        types: Mapping[str, Any],
        callback: Callable[..., None],
        latch: bool,
        group: Any = None,
    ) -> None:
        self._node = node
        self._name = name
        self._types = types
        self._callback = callback
        self._latch = latch
        self._group = group
        self._terms: tuple[Any, QoSProfile] | None = None
        self.subscription: Any = None

    def refresh(self) -> None:
        offers = [
            one
            for one in self._node.get_publishers_info_by_topic(self._name)
            if one.topic_type in self._types
        ]
        if not offers:
            return
        qos = QoSProfile(depth=1)
        if any(offer.qos_profile.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if self._latch and all(
            one.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in offers
        ):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        terms = (self._types[offers[0].topic_type], qos)
        if terms != self._terms:
            if self.subscription:
                self._node.destroy_subscription(self.subscription)
            self._terms = terms
            self.subscription = self._node.create_subscription(
                terms[0], self._name, self._callback, qos, callback_group=self._group
            )


class TopicSource:
    """A picture is taken from DDS by the thread that tracks it, in `read`."""

    def __init__(self, name: str, node: AprilCamNode, on_info: Callable[[Any, bool], None]) -> None:
        self._name = name
        self._node = node
        self._waiter = SubscriptionWaiter(node)
        self._message: Any = None
        self._sequence = self._missed = 0
        self._heard: float | None = None
        self._delays: deque[float] = deque(maxlen=15)
        self.arrival = 0.0
        self._images = Follower(node, name, _IMAGE_TYPES, self._keep, latch=False, group=node.polled)
        namespace, _, image = name.removesuffix("/compressed").rpartition("/")
        rectified = "rect" in image.replace("correct", "").replace("direct", "")
        info = f"{namespace}/camera_info"
        self._info = Follower(node, info, _INFO_TYPES, lambda one: on_info(one, rectified), latch=True)

    @property
    def skew_s(self) -> float:
        """How far the stamps are behind our clock on arrival, which includes the time in transit."""
        return median(self._delays.copy() or [0.0])

    def follow_info(self) -> None:
        """Call now and then, on the executor's thread."""
        self._info.refresh()

    def read(self) -> Frame | None:
        self._heard = self._heard or time.monotonic()
        subscription, deadline = self._images.subscription, time.monotonic() + READ_TIMEOUT_S
        if not subscription:
            time.sleep(READ_TIMEOUT_S)
        while self._message is None and (left_s := deadline - time.monotonic()) > 0:
            self._waiter.wait(subscription, left_s)
            if taken := self._node.take(subscription):
                subscription.callback(*taken)
        message, self._message = self._message, None
        if message is None:
            self._images.refresh()
            self._sequence = 0  # the next publisher has a count of its own
            if time.monotonic() - self._heard > PATIENCE_S:
                raise CameraFault("silent", self._silence())
            return None
        self._heard, self.arrival = time.monotonic(), time.time()
        now = self._node.now()
        stamp = to_seconds(message.header.stamp) or now  # some drivers leave it at zero
        self._delays.append(now - stamp)
        return Frame(stamp, picture_of(message), self._missed)

    def close(self) -> None:
        """The subscription stays, to hear the topic come back."""

    def _keep(self, message: Any, delivery: Mapping[str, Any]) -> None:
        sequence = delivery.get("publication_sequence_number") or 0  # not every middleware counts
        self._missed = max(sequence - self._sequence - 1, 0) if self._sequence else 0
        self._message, self._sequence = message, sequence

    def _silence(self) -> str:
        kinds = {offer.topic_type for offer in self._node.get_publishers_info_by_topic(self._name)}
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if name != self._name
            and not name.startswith(f"{self._node.resolve_topic_name('cameras')}/")
            and not _IMAGE_TYPES.keys().isdisjoint(types)
            and self._node.count_publishers(name)
        ]
        if not kinds:
            cause = f"nothing publishes {self._name}"
        elif kinds.isdisjoint(_IMAGE_TYPES):
            cause = f"{self._name} is {listing(kinds)}, not an image"
        else:
            cause = f"{self._name} has a publisher, but no image arrives"
        return f"{cause}; other image topics: {listing(others)}"

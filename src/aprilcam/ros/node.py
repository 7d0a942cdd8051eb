"""The one node of each process, with what ROS users expect of all its topics and parameters."""

import copy
import functools
import logging
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSPolicyKind, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions

from aprilcam.model.names import DEFAULT_NAMESPACE, ros_name
from aprilcam.ros.rclpy_private import parameter_overrides, take

WARN_EVERY_S = 10.0
TICK_S = 0.5
_OVERRIDABLE = QoSOverridingOptions(
    (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY)
)
logger = logging.getLogger(__name__)


class _Polled(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class AprilCamNode(Node):
    def __init__(self, name: str) -> None:
        self._warned_at: dict[str, float] = {}
        self._ticks: list[Callable[[], None]] = []
        self.polled = _Polled()  # for subscriptions that their owner reads with `take`, not the executor
        super().__init__(name, namespace=DEFAULT_NAMESPACE)
        self.use_sim_time: bool = self.get_parameter("use_sim_time").value
        self.set_descriptor("use_sim_time", _described("Take the time from /clock."))

    def now(self) -> float:
        """Seconds on the clock of the poses."""
        return self.get_clock().now().nanoseconds * 1e-9 if self.use_sim_time else time.time()

    def elapsed(self) -> float:
        """For ages and lifetimes: as `now`, but never set back by a correction of the machine's time."""
        return self.now() if self.use_sim_time else time.monotonic()

    def frame(self, name: str) -> str:
        """Under the namespace, as two fields on one domain share /tf."""
        return f"{self.get_namespace()}/{ros_name(name)}".lstrip("/")

    def optical_frame(self, camera: str) -> str:
        return self.frame(f"{camera}_optical")

    def describe_parameters_as(self, values: Mapping[str, Any], descriptions: Mapping[str, str]) -> None:
        for name, value in values.items():
            self.declare_parameter(name, value, _described(descriptions[name]), ignore_override=True)

    def create_wall_timer(self, period_s: float, callback: Callable[[], None]) -> Any:
        """On the machine's own clock, which runs on while a bag's is paused."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_tick(self, callback: Callable[[], None]) -> None:
        """Twice a second. They share a timer, as each wake of the executor goes over every service."""
        if not self._ticks:
            self.create_wall_timer(TICK_S, self._tick)
        self._ticks.append(callback)

    def _tick(self) -> None:
        for callback in self._ticks:
            callback()

    def create_publisher(self, msg_type: Any, topic: str, qos_profile: Any, **more: Any) -> Any:
        # Default event handlers would add to the cost of every wake of the executor, for each topic.
        more.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(msg_type, topic, **self._overridable(topic, qos_profile) | more)

    def create_subscription(
        self, msg_type: Any, topic: str, callback: Callable[..., None], qos_profile: Any, **more: Any
    ) -> Any:
        @functools.wraps(callback)
        def guarded(*message: Any) -> None:
            try:
                callback(*message)
            except Exception as error:
                self.warn_of_dropped(topic, error)

        more.setdefault("event_callbacks", SubscriptionEventCallbacks(use_default_callbacks=False))
        return super().create_subscription(
            msg_type, topic, guarded, **self._overridable(topic, qos_profile) | more
        )

    def take(self, subscription: Any) -> tuple[Any, Mapping[str, Any]] | None:
        try:
            return take(subscription)
        except (ValueError, RuntimeError) as error:  # text that is not UTF-8, or bytes of another type
            self.warn_of_dropped(subscription.topic_name, error)
            return None

    def warn_of_dropped(self, topic: str, error: Exception) -> None:
        now = time.monotonic()
        if now - self._warned_at.get(topic, -math.inf) >= WARN_EVERY_S:
            self._warned_at[topic] = now
            logger.warning("dropped a message on %s: %s: %s", topic, type(error).__name__, error)

    def _overridable(self, topic: str, qos: Any) -> dict[str, Any]:
        """Only where an override is given: declaring four parameters a topic would delay a new robot."""
        prefix = f"qos_overrides.{self.resolve_topic_name(topic)}."
        if not any(name.startswith(prefix) for name in parameter_overrides(self)):
            return {"qos_profile": qos}
        # rclpy writes the override into the profile that it is given, which other topics share.
        own = QoSProfile(depth=qos) if isinstance(qos, int) else copy.copy(qos)
        return {"qos_profile": own, "qos_overriding_options": _OVERRIDABLE}


def _described(text: str) -> ParameterDescriptor:
    return ParameterDescriptor(description=text, read_only=True, dynamic_typing=True)

"""Every use of rclpy's private interface."""

from collections.abc import Mapping
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node


def parameter_overrides(node: Node) -> dict[str, Any]:
    """What `-p` and parameter files give the node, before any of it is declared and so published."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def take(subscription: Any) -> tuple[Any, Mapping[str, Any]] | None:
    """The oldest waiting message, and what the middleware says of its delivery."""
    with subscription.handle:
        taken: tuple[Any, Mapping[str, Any]] | None = subscription.handle.take_message(
            subscription.msg_type, subscription.raw
        )
    return taken


class SubscriptionWaiter:
    """Waits on one subscription, without the third of a millisecond that an executor adds to each message."""

    def __init__(self, node: Node) -> None:
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, subscription: Any, timeout_s: float) -> None:
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(round(timeout_s * 1e9))

"""Waiting on one subscription, without the third of a millisecond that an executor adds to each message."""

from collections.abc import Callable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

_WAIT_NS = 200_000_000


def pump(node: Node, subscription: Any) -> Callable[[], None]:
    """The function hands on one message, or returns after a short wait. No executor may spin the node."""
    wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def step() -> None:
        wait_set.clear_entities()
        wait_set.add_subscription(subscription.handle)
        wait_set.wait(_WAIT_NS)
        if taken := subscription.handle.take_message(subscription.msg_type, False):
            subscription.callback(taken[0])

    return step

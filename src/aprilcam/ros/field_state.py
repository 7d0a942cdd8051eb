"""Following the field's latched state from another process."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.msg import FieldState
from aprilcam.ros.convert import from_message
from aprilcam.ros.graph import LATCHED, topic


def follow_field_state(node: Node, callback: Callable[[FieldSnapshot], None]) -> Any:
    def parse(message: FieldState) -> None:
        callback(FieldSnapshot.model_validate(from_message(message)))

    return node.create_subscription(FieldState, topic("field_state"), parse, LATCHED)

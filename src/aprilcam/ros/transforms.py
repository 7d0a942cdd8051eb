"""Poses in centimetres as transforms."""

import math
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped

from aprilcam.ros.convert import CM_PER_M


def yaw_quaternion(yaw: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def make_transform(
    parent: str, child: str, stamp: Time, position_cm: Sequence[float], quaternion: Sequence[float]
) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    place, turn = message.transform.translation, message.transform.rotation
    place.x, place.y, place.z = (float(value) / CM_PER_M for value in position_cm)
    turn.x, turn.y, turn.z, turn.w = map(float, quaternion)
    return message

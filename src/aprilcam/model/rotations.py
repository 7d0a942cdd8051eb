"""Rotations as records and messages give them. Roll, pitch and yaw stand for Rz(yaw) Ry(pitch) Rx(roll)."""

import math
from types import ModuleType
from typing import Any, TypeVar

Quaternion = tuple[float, float, float, float]  # x, y, z, w
Angle = TypeVar("Angle", float, Any)  # or an array of them


def quaternion_of(roll: Any, pitch: Any, yaw: Any, trig: ModuleType = math) -> Quaternion:
    """With numpy as `trig`, the angles and the parts are arrays."""
    cr, sr = trig.cos(roll / 2), trig.sin(roll / 2)
    cp, sp = trig.cos(pitch / 2), trig.sin(pitch / 2)
    cy, sy = trig.cos(yaw / 2), trig.sin(yaw / 2)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def wrapped(angle: Angle) -> Angle:
    """Into (-pi, pi]."""
    return math.pi - (math.pi - angle) % math.tau

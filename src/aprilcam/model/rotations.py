"""Rotations as records and messages give them. Roll, pitch and yaw stand for Rz(yaw) Ry(pitch) Rx(roll)."""

import math

Quaternion = tuple[float, float, float, float]  # x, y, z, w


def quaternion_of(roll: float, pitch: float, yaw: float) -> Quaternion:
    cr, sr = math.cos(roll / 2), math.sin(roll / 2)
    cp, sp = math.cos(pitch / 2), math.sin(pitch / 2)
    cy, sy = math.cos(yaw / 2), math.sin(yaw / 2)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )

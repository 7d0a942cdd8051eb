"""Poses in three dimensions. A frame is a 4 x 4 matrix from a body (x forward, z up) to its parent."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aprilcam.sim.camera import Floats


class FreePose(NamedTuple):
    """The rotation is Rz(yaw) Ry(pitch) Rx(roll)."""

    x: float
    y: float
    z: float = 0.0
    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    yaw_rad: float = 0.0

    @classmethod
    def of(cls, position: ArrayLike, rotation: Floats) -> FreePose:
        yaw = math.atan2(rotation[1, 0], rotation[0, 0])
        cos, sin = math.cos(yaw), math.sin(yaw)
        # Roll is taken with the yaw undone, which stays exact when the body points straight up.
        left = cos * rotation[1] - sin * rotation[0]
        pitch = math.atan2(-rotation[2, 0], math.hypot(rotation[0, 0], rotation[1, 0]))
        x, y, z = np.asarray(position, float).tolist()
        return cls(x, y, z, math.atan2(-left[2], left[1]), pitch, yaw)

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        """x, y, z, w."""
        cr, cp, cy = (math.cos(angle / 2) for angle in self[3:])
        sr, sp, sy = (math.sin(angle / 2) for angle in self[3:])
        x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
        return x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy


class FreeState(NamedTuple):
    """All in the world's axes."""

    position: Floats
    rotation: Floats
    velocity: Floats
    angular_velocity: Floats

    @property
    def pose(self) -> FreePose:
        return FreePose.of(self.position, self.rotation)


def frames_of(poses: ArrayLike) -> Floats:
    """From (..., 6) in the order of FreePose to (..., 4, 4)."""
    rows = np.asarray(poses, float)
    cr, cp, cy = (np.cos(rows[..., axis]) for axis in (3, 4, 5))
    sr, sp, sy = (np.sin(rows[..., axis]) for axis in (3, 4, 5))
    frames = np.zeros((*rows.shape[:-1], 4, 4))
    frames[..., 0, 0], frames[..., 1, 0], frames[..., 2, 0] = cy * cp, sy * cp, -sp
    frames[..., 0, 1], frames[..., 1, 1] = cy * sp * sr - sy * cr, sy * sp * sr + cy * cr
    frames[..., 0, 2], frames[..., 1, 2] = cy * sp * cr + sy * sr, sy * sp * cr - cy * sr
    frames[..., 2, 1], frames[..., 2, 2] = cp * sr, cp * cr
    frames[..., :3, 3], frames[..., 3, 3] = rows[..., :3], 1
    return frames

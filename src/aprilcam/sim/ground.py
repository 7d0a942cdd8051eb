"""The shape of the surface that markers and robots sit on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from aprilcam.sim.camera import Floats

_HALF_WHEELBASE_CM = 2.0


@dataclass(frozen=True)
class Ramp:
    """A wedge that rises along `yaw_rad` from the middle of its foot. Its other three edges are drops."""

    x: float
    y: float
    yaw_rad: float = 0.0
    length_cm: float = 40.0  # as seen from above
    width_cm: float = 20.0
    rise_cm: float = 10.0
    colour: str = "#8d939b"

    def heights(self, x: Floats, y: Floats) -> Floats:
        local = (x - self.x + 1j * (y - self.y)) * np.exp(-1j * self.yaw_rad)
        on = (local.real > 0) & (local.real <= self.length_cm) & (np.abs(local.imag) <= self.width_cm / 2)
        return np.where(on, local.real * self.rise_cm / self.length_cm, 0.0)


@dataclass(frozen=True)
class Ground:
    sag_cm: float = 0.0  # how far the field's centre lies below its corners, which stay at z = 0
    ramps: tuple[Ramp, ...] = ()

    @property
    def flat(self) -> bool:
        return not (self.sag_cm or self.ramps)

    def heights(self, x: Floats, y: Floats, size_cm: tuple[float, float]) -> Floats:
        heights = self.sag_cm * (2 * (x / size_cm[0]) ** 2 + 2 * (y / size_cm[1]) ** 2 - 1)
        for ramp in self.ramps:
            heights = heights + ramp.heights(x, y)
        return heights

    def seated(self, poses: Floats, size_cm: tuple[float, float]) -> Floats:
        """Rows (..., 6) of FreePose, with the height, roll and pitch of standing at their x, y and yaw."""
        ahead = _HALF_WHEELBASE_CM * np.exp(1j * poses[..., 5:])
        places = poses[..., :1] + 1j * poses[..., 1:2] + ahead * np.array([0, 1, -1, 1j, -1j])
        z, front, back, left, right = np.moveaxis(self.heights(places.real, places.imag, size_cm), -1, 0)
        pitch = np.arctan2(back - front, 2 * _HALF_WHEELBASE_CM)
        roll = np.arctan2((left - right) * np.cos(pitch), 2 * _HALF_WHEELBASE_CM)
        return np.stack([poses[..., 0], poses[..., 1], z, roll, pitch, poses[..., 5]], axis=-1)

"""A lens at a place: world points to pixels, and back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import Points, Reals, as_pairs, as_points

# Rays flatter than this meet the floor too far away to mean anything.
_LEAST_DESCENT = 0.02


@dataclass(frozen=True, eq=False)
class CameraModel:
    lens: Lens
    rotation: Reals  # world to optical frame
    nadir: complex
    height: float
    zoom: float = 1.0  # how much focus breathing has enlarged the picture about the lens's centre

    def to_pixels(self, points: Points, z: ArrayLike = 0.0) -> Points:
        offsets = points - self.nadir
        upward = np.broadcast_to(np.subtract(z, self.height), offsets.shape)
        optical = np.stack([offsets.real, offsets.imag, upward], axis=-1) @ self.rotation.T
        depths = np.where(optical[..., 2] > 0, optical[..., 2], np.nan)
        return self._zoomed(self.lens.to_pixels(as_points(optical[..., :2] / depths[..., None])), self.zoom)

    def _zoomed(self, pixels: Points, zoom: float) -> Points:
        return pixels if zoom == 1 else pixels * zoom + complex(self.lens.cx, self.lens.cy) * (1 - zoom)

    def to_rays(self, pixels: Points) -> Points:
        return self.lens.to_rays(self._zoomed(pixels, 1 / self.zoom))

    def from_nadir(self, pixels: Points) -> Points:
        """Where each pixel's ray meets the floor, relative to the nadir; NaN where it does not."""
        directions = as_pairs(self.to_rays(pixels.ravel())) @ self.rotation[:2]
        directions += self.rotation[2]
        down = directions[:, 2]
        reach = -self.height / np.where(down < -_LEAST_DESCENT, down, np.nan)
        offsets: Points = as_points(directions[:, :2]) * reach
        return offsets.reshape(pixels.shape)

    def to_world(self, pixels: Points, z: ArrayLike = 0.0) -> Points:
        points: Points = self.nadir + self.from_nadir(pixels) * (1 - np.divide(z, self.height))
        return points

    @property
    def tilt_rad(self) -> float:
        return float(np.arccos(np.clip(-self.rotation[2, 2], -1, 1)))

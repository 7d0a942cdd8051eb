"""A lens as ROS and OpenCV describe one. A ray is x/z + iy/z in the optical frame."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from aprilcam.geometry.plane import ImageSize, Points, Reals

DistortionModel = Literal["plumb_bob", "rational_polynomial", "equidistant"]
COEFFICIENT_COUNTS: dict[DistortionModel, tuple[int, ...]] = {
    "plumb_bob": (5,),
    "rational_polynomial": (8, 12),
    "equidistant": (4,),
}
_WIDEST_RAY_RAD = np.radians(87)


def decentring(rays: Points, p1: Any, p2: Any) -> Points:
    lean = p2 + 1j * p1
    shift: Points = rays * (2 * lean * rays.conj() + np.conj(lean) * rays)
    return shift


class Lens(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: DistortionModel = "plumb_bob"
    coefficients: tuple[float, ...] = (0.0,) * 5

    @model_validator(mode="after")
    def _coefficients_suit_model(self) -> Lens:
        counts = COEFFICIENT_COUNTS[self.distortion_model]
        if len(self.coefficients) not in counts:
            raise ValueError(
                f"{self.distortion_model} takes {counts[0]} distortion coefficients, "
                f"not {len(self.coefficients)}"
            )
        return self

    @property
    def matrix(self) -> list[float]:
        return [self.fx, 0.0, self.cx, 0.0, self.fy, self.cy, 0.0, 0.0, 1.0]

    @property
    def projection(self) -> list[float]:
        return [self.fx, 0.0, self.cx, 0.0, 0.0, self.fy, self.cy, 0.0, 0.0, 0.0, 1.0, 0.0]

    def scaled_to(self, size: ImageSize) -> Lens | None:
        """None for another aspect ratio: that mode crops the sensor, by an unknown amount."""
        scale = size[0] / self.width
        if abs(self.height * scale - size[1]) > 1:
            return None
        scaled = {
            "width": size[0],
            "height": size[1],
            "fx": self.fx * scale,
            "fy": self.fy * scale,
            "cx": (self.cx + 0.5) * scale - 0.5,
            "cy": (self.cy + 0.5) * scale - 0.5,
        }
        return Lens(**{**self.model_dump(), **scaled})

    def distort(self, rays: Points) -> Points:
        return rays * self.radial_gain(np.abs(rays)) + self.sideways(rays)

    def radial_gain(self, radii: Reals) -> Reals:
        gain: Reals
        if self.distortion_model == "equidistant":
            radii = np.maximum(radii, 1e-12)
            angles = np.arctan(radii)
            gain = angles / radii * np.polyval([*self.coefficients[::-1], 1], angles**2)
        else:
            k1, k2, _, _, k3, k4, k5, k6 = (*self.coefficients, 0, 0, 0)[:8]
            gain = np.polyval([k3, k2, k1, 1], radii**2) / np.polyval([k6, k5, k4, 1], radii**2)
        return gain

    def sideways(self, rays: Points) -> Points:
        if self.distortion_model == "equidistant":
            return np.zeros_like(rays)
        shift = decentring(rays, *self.coefficients[2:4])
        if len(self.coefficients) == 12:
            s1, s2, s3, s4 = self.coefficients[8:]
            squared = np.abs(rays) ** 2
            shift = shift + squared * (complex(s1, s3) + squared * complex(s2, s4))
        return shift

    def to_pixels(self, rays: Points) -> Points:
        """NaN past the radius where the polynomial folds back, which would put far things in the picture."""
        bent = np.where(np.abs(rays) <= self._inverse.widest, self.distort(rays), complex(np.nan, np.nan))
        pixels: Points = bent.real * self.fx + self.cx + 1j * (bent.imag * self.fy + self.cy)
        return pixels

    def to_rays(self, pixels: Points) -> Points:
        inverse = self._inverse
        bent: Points = (pixels - complex(self.cx, self.cy)) * (1 / self.fx)
        bent.imag *= self.fx / self.fy
        rays = inverse.straighten(bent)
        for _ in range(inverse.corrections):
            rays = inverse.straighten(bent - self.sideways(rays))
        return rays

    @cached_property
    def _inverse(self) -> _RadialInverse:
        return _RadialInverse(self)


class _RadialInverse:
    """Undoes radial distortion by table: a look-up is cheaper than iterating, and cannot diverge."""

    def __init__(self, lens: Lens) -> None:
        radii = np.tan(np.linspace(0, _WIDEST_RAY_RAD, 4096))
        with np.errstate(all="ignore"):
            gains = lens.radial_gain(radii)
            rising = np.diff(radii * gains) > 0
        end = len(radii) if rising.all() else int(rising.argmin()) + 1
        self.widest = float(radii[end - 1])
        self._bent_radii = (radii * gains)[:end]
        self._gains = 1 / gains[:end]
        sideways = np.abs(lens.sideways(np.array([1, 1j]))).max()
        self.corrections = 0 if sideways < 1e-6 else 1 if sideways < 1.5e-3 else 4

    def straighten(self, bent: Points) -> Points:
        rays: Points = bent * np.interp(np.abs(bent), self._bent_radii, self._gains, right=np.nan)
        return rays

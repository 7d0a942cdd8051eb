"""The light, optics and sensor between the scene and the picture."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_GREY_OF_BGR = np.array([[0.114], [0.587], [0.299]], np.float32)
_SWING_PERIOD_S = 4.0


@dataclass(frozen=True)
class Imaging:
    colour: bool = True
    blur_px: float = 0.7  # standard deviation of the lens's blur, on top of the pixel's own area
    exposure_s: float = 0.004  # sets motion blur only; brightness is `light`
    light: float = 1.0  # paper saturates from about 1.1
    gradient: float = 1.2  # light on the picture's right edge over that on its left
    gamma: float = 1.0  # about 2.2 makes blurred white spread into black, as in most webcams
    noise: float = 2.0  # standard deviation in grey levels
    jpeg_quality: int = 85
    sharpening: float = 0.0  # the amount of an unsharp mask
    swing: float = 1.0  # the brightest frame over the darkest, as automatic exposure hunts round `light`
    flicker: float = 0.0  # the lamps' ripple, as a share of their mean light
    mains_hz: float = 50.0
    stripes: float = 1.0  # sun through blinds: the light in a stripe over that between stripes
    stripe_period_cm: float = 9.0
    shadows: float = 1.0  # the light outside a few hard-edged shadows over that inside

    def light_at(self, time_s: float) -> float:
        return float(self.light * self.swing ** (math.sin(math.tau * time_s / _SWING_PERIOD_S) / 2))

    def ripple(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """The lamps' light over its mean, averaged over exposures centred on these times."""
        ripple_hz = 2 * self.mains_hz
        depth = self.flicker * float(np.sinc(ripple_hz * self.exposure_s))
        return 1 + depth * np.cos(math.tau * ripple_hz * times_s)

    def radiance(self, bgr: NDArray[np.float32]) -> NDArray[np.float32]:
        """The light that blurs and mixes, for colours (..., 3) given as they should look in the picture."""
        shades = bgr if self.colour else bgr @ _GREY_OF_BGR
        linear = shades if self.gamma == 1 else 255 * (shades / 255) ** np.float32(self.gamma)
        return np.asarray(linear, np.float32)

"""When a rolling shutter exposed each part of the picture."""

import numpy as np
from pydantic import ConfigDict

from aprilcam.geometry.plane import ImageSize, Points, Reals
from aprilcam.model.records import Record

_KNOWN_WITHIN_S = 0.003


class Readout(Record):
    """The time from the picture's top edge to its bottom, and from its left edge to its right.

    At most one is not zero. It is negative for a picture that was flipped, and `across_s` is for one that
    was turned on its side. Both are zero for a global shutter, and also until they have been learned: the
    default deviations then cover an ordinary webcam.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    down_s: float = 0.0
    across_s: float = 0.0
    down_sigma_s: float = 0.02
    across_sigma_s: float = 0.008

    @property
    def rolling(self) -> bool:
        return bool(self.down_s or self.across_s)

    @property
    def sigma_s(self) -> float:
        return float(np.hypot(self.down_sigma_s, self.across_sigma_s))

    @property
    def known(self) -> bool:
        return self.sigma_s < _KNOWN_WITHIN_S

    @property
    def direction(self) -> str | None:
        if self.down_s:
            return "down" if self.down_s > 0 else "up"
        if self.across_s:
            return "right" if self.across_s > 0 else "left"
        return None

    def gap_s(self, other: "Readout") -> float:
        return float(np.hypot(self.down_s - other.down_s, self.across_s - other.across_s))

    def delays(self, pixels: Points, size: ImageSize) -> Reals:
        """How long after the frame's stamp each pixel was exposed."""
        gradient = complex(self.across_s / size[0], -self.down_s / size[1])
        delays: Reals = ((pixels - _middle(size)) * gradient).real
        return delays

    def delay_variances(self, pixels: Points, size: ImageSize) -> Reals:
        offsets = pixels - _middle(size)
        across, down = self.across_sigma_s / size[0], self.down_sigma_s / size[1]
        variances: Reals = (offsets.real * across) ** 2 + (offsets.imag * down) ** 2
        return variances

    def unsheared(self, corners: Points, velocities: Points, size: ImageSize) -> Points:
        """N x 4 pixel corners, each moved at its velocity to the moment when its tag's middle was exposed."""
        gradient = complex(self.across_s / size[0], -self.down_s / size[1])
        moved: Points = corners - velocities * ((corners @ _FROM_MIDDLE) * gradient).real
        return moved


_FROM_MIDDLE = np.eye(4) - 0.25 + 0j


def _middle(size: ImageSize) -> complex:
    return complex(size[0] - 1, size[1] - 1) / 2

"""How far each input of the fit is trusted.

A belief is a usual standard deviation and a firmness: how many observations that guess is worth. The
fit re-estimates every deviation from its own residuals, so a loose belief gives way to the data. That
is how a lens term stays near zero until the markers call for it, and how a careful survey comes to
count for more than a rough one.

Some flaws cannot be measured from one view, such as the true size of a robot's tag. They are taken to
be as far below the usual as, on average, are those that can: the survey, and the markers' sizes and slopes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.evidence import PLUMB_LINE_SIGMA_CM, KnownPlace
from aprilcam.calibration.parameters import Optics
from aprilcam.geometry.plane import Reals

FIRM = 1e6


class Belief(NamedTuple):
    sigma: float
    firmness: float = FIRM
    shows_care: bool = False
    follows_care: bool = False


UNKNOWN = Belief(1e3)
ZERO = Belief(1e-6)
CORNER_PX = Belief(0.05, 2)
SURVEY_CM = Belief(0.1, 0.1, shows_care=True)
REFERENCE_CM = Belief(0.2)
MARKER_SIZE_SCATTER = Belief(0.002, 1, shows_care=True)
OTHER_SIZE_SCATTER = Belief(0.002, 2, follows_care=True)
MARKER_SLOPE = Belief(0.004, 0.5, shows_care=True)
OTHER_SLOPE = Belief(0.01, 1, follows_care=True)
DECLARED_SIZE = Belief(0.002, 4, follows_care=True)

_ANY_LENS = {
    term.FOCAL: Belief(0.4),
    term.ASPECT: Belief(3e-4, 2, follows_care=True),
    term.CENTRE_X: Belief(0.015, 4),
    term.CENTRE_Y: Belief(0.015, 4),
    term.K1: Belief(0.2),
    term.K2: Belief(0.02, 2),
    term.K3: Belief(0.005, 1, follows_care=True),
    term.P1: Belief(2e-4, 1, follows_care=True),
    term.P2: Belief(2e-4, 1, follows_care=True),
    term.EDGE_BIAS: Belief(0.03, 1),
    term.PRINT_SCALE: Belief(0.002, 2, follows_care=True),
    term.PRINT_STRETCH: Belief(0.0015, 8, follows_care=True),
}
_STRETCHED_PICTURE = Belief(0.2)
_NO_DISTORTION = dict.fromkeys((term.K1, term.K2, term.K3, term.P1, term.P2), ZERO)
# From stereographic (k1 0.08) to orthographic (k1 -0.17).
_FISHEYE = {term.K1: Belief(0.08), term.K2: Belief(0.01, 2), term.K3: Belief(0.002, 1)}
_KNOWN_LENS = {
    term.FOCAL: Belief(0.003, 4),
    term.CENTRE_X: Belief(0.002, 4),
    term.CENTRE_Y: Belief(0.002, 4),
}
# Real barrel lenses ease off toward the rim: their k2 lies between 0 and about k1 squared.
_BARREL_EASING = 0.6


@dataclass(frozen=True)
class CameraBeliefs:
    optics: Optics
    place: KnownPlace | None = None
    fit_distortion: bool = True
    square_pixels: bool = True

    def beliefs(self) -> list[Belief]:
        """One for each of `departures`."""
        lens = dict(_ANY_LENS)
        if self.optics.fisheye:
            lens |= _FISHEYE
        if self.optics.known_lens:
            lens |= _KNOWN_LENS
        if self.optics.known_lens or not self.fit_distortion:
            lens |= _NO_DISTORTION
        if not self.square_pixels:
            lens[term.ASPECT] = _STRETCHED_PICTURE
        beliefs = list(lens.values())
        if self.place and self.place.height_cm:
            beliefs.append(Belief(self.place.height_sigma_cm / self.place.height_cm))
        if self.place and self.place.nadir:
            beliefs += [Belief(PLUMB_LINE_SIGMA_CM, 2)] * 2
        return beliefs

    def departures(self, vectors: Reals) -> Reals:
        """How far each of B cameras lies from what is believed."""
        departures = vectors - self.optics.usual()
        if not self.optics.fisheye:
            departures[:, term.K2] -= _BARREL_EASING * np.minimum(vectors[:, term.K1], 0) ** 2
        columns: list[Reals] = [departures[:, list(_ANY_LENS)]]
        if self.place:
            _, positions = self.optics.pose(vectors)
            if self.place.height_cm:
                columns.append(np.log(positions[:, 2:] / self.place.height_cm))
            if self.place.nadir:
                columns.append(positions[:, :2] - self.place.nadir)
        return np.hstack(columns)

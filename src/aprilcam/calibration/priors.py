"""How far each input of the fit is trusted.

A prior is a usual standard deviation and a strength: how many observations that figure is worth. The fit
re-estimates every deviation from its own residuals, so the data override a weak prior. A lens term thus
stays near zero unless the markers show it, and a careful survey counts for more than a rough one.

Some errors cannot be measured from one view, such as the true size of a robot's tag. Their deviations are
scaled by the set-up's quality: the mean ratio, at most 1, of the measurable deviations to their usual values.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.inputs import PLUMB_LINE_SIGMA_CM, KnownPlace
from aprilcam.calibration.parameters import Optics
from aprilcam.geometry.plane import Reals

FIXED = 1e6  # a strength that no data override


class Prior(NamedTuple):
    sigma: float
    strength: float = FIXED
    sets_quality: bool = False  # measurable, and counted in the set-up's quality
    uses_quality: bool = False  # not measurable, and scaled by that quality


UNKNOWN = Prior(1e3)
ZERO = Prior(1e-6)
CORNER_PX = Prior(0.05, 2)
SURVEY_CM = Prior(0.1, 0.1, sets_quality=True)
REFERENCE_CM = Prior(0.2)
MARKER_SIZE_SCATTER = Prior(0.002, 1, sets_quality=True)
OTHER_SIZE_SCATTER = Prior(0.002, 2, uses_quality=True)
MARKER_SLOPE = Prior(0.004, 0.5, sets_quality=True)
OTHER_SLOPE = Prior(0.01, 1, uses_quality=True)
LEAN = Prior(0.03, 0.5, uses_quality=True)
TAG_STRETCH = Prior(0.001, 2, uses_quality=True)
DECLARED_SIZE = Prior(0.002, 4, uses_quality=True)

# A tag of unknown height is put this far up, as a share of the camera's height. Any figure fits the picture,
# but it decides which part of an uneven table the robot is taken to stand on.
USUAL_LIFT = 0.07

_ANY_LENS = {
    term.FOCAL: Prior(0.4),
    term.ASPECT: Prior(3e-4, 2, uses_quality=True),
    term.CENTRE_X: Prior(0.015, 4),
    term.CENTRE_Y: Prior(0.015, 4),
    term.K1: Prior(0.2),
    term.K2: Prior(0.02, 2),
    term.K3: Prior(0.005, 1, uses_quality=True),
    term.P1: Prior(2e-4, 1, uses_quality=True),
    term.P2: Prior(2e-4, 1, uses_quality=True),
    term.EDGE_BIAS: Prior(0.03, 1),
    term.PRINT_SCALE: Prior(0.002, 2, uses_quality=True),
    term.PRINT_STRETCH: Prior(0.0015, 8, uses_quality=True),
}
_STRETCHED_PICTURE = Prior(0.2)
_NO_DISTORTION = dict.fromkeys((term.K1, term.K2, term.K3, term.P1, term.P2), ZERO)
# From stereographic (k1 0.08) to orthographic (k1 -0.17).
_FISHEYE = {term.K1: Prior(0.08), term.K2: Prior(0.01, 2), term.K3: Prior(0.002, 1)}
_KNOWN_LENS = {term.FOCAL: Prior(0.003, 4), term.CENTRE_X: Prior(0.002, 4), term.CENTRE_Y: Prior(0.002, 4)}
# Barrel distortion grows more slowly toward the rim: their k2 lies between 0 and about k1 squared.
_BARREL_EASING = 0.6


@dataclass(frozen=True)
class CameraPriors:
    optics: Optics
    place: KnownPlace | None = None
    fit_distortion: bool = True
    square_pixels: bool = True

    def priors(self) -> list[Prior]:
        """One for each column of `residuals`."""
        lens = dict(_ANY_LENS)
        if self.optics.fisheye:
            lens |= _FISHEYE
        if self.optics.known_lens:
            lens |= _KNOWN_LENS
        if self.optics.known_lens or not self.fit_distortion:
            lens |= _NO_DISTORTION
        if not self.square_pixels:
            lens[term.ASPECT] = _STRETCHED_PICTURE
        priors = list(lens.values())
        if self.place and self.place.height_cm:
            priors.append(Prior(self.place.height_sigma_cm / self.place.height_cm))
        if self.place and self.place.nadir:
            priors += [Prior(PLUMB_LINE_SIGMA_CM, 2)] * 2
        return priors

    def residuals(self, vectors: Reals) -> Reals:
        """B x COUNT camera terms to B x len(priors()) differences from the priors' means."""
        residuals = vectors - self.optics.usual()
        if not self.optics.fisheye:
            residuals[:, term.K2] -= _BARREL_EASING * np.minimum(vectors[:, term.K1], 0) ** 2
        columns: list[Reals] = [residuals[:, list(_ANY_LENS)]]
        if self.place:
            _, positions = self.optics.pose(vectors)
            if self.place.height_cm:
                columns.append(np.log(positions[:, 2:] / self.place.height_cm))
            if self.place.nadir:
                columns.append(positions[:, :2] - self.place.nadir)
        return np.hstack(columns)

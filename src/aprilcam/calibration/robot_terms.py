"""What a bundle must find besides the camera before it can use robots' tags.

Each tag has a lean and a stretch that turn with it, and the shutter's readout is known only so well.
"""

from collections.abc import Sequence

import numpy as np

from aprilcam.calibration import priors
from aprilcam.calibration.inputs import corners_of
from aprilcam.calibration.priors import Prior
from aprilcam.calibration.readout import Readout
from aprilcam.calibration.squares import Square, lengthways
from aprilcam.geometry.plane import ImageSize, as_pairs, as_points

_LEAST_READOUT_SIGMA_S = 1e-4


class RobotTerms:
    """All are changes to what is known, and act linearly on N squares' corners and slopes."""

    def __init__(self, squares: Sequence[Square], readout: Readout, image_size: ImageSize) -> None:
        tags = list(dict.fromkeys(square.kind for square in squares if square.lean is not None))
        self.leans = as_pairs([square.lean or 0j for square in squares])
        self.priors = [priors.LEAN, priors.LEAN, priors.TAG_STRETCH, priors.TAG_STRETCH] * len(tags)
        corners = corners_of(tuple(square.sighting for square in squares))
        members = np.array([[square.kind == tag for tag in tags] for square in squares])[:, None, :, None]
        by_corner, by_slope = np.zeros((len(squares), 8, 1, 4)), np.eye(2, 4)[None, :, None]
        for column, axis in ((2, 1), (3, 1j)):
            by_corner[:, :, 0, column] = as_pairs(lengthways(corners, axis)).reshape(-1, 8)
        self.by_corners = (members * by_corner).reshape(len(squares), 8, -1)
        self.by_slopes = (members * -by_slope).reshape(len(squares), 2, -1)

        velocities = as_points([square.sighting.pixel_velocity for square in squares])
        if tags and velocities.any():
            shares = as_pairs(corners - corners.mean(axis=1, keepdims=True)) / image_size
            shears = as_pairs(velocities)[:, None, :, None] * shares[:, :, None]
            self.by_corners = np.dstack([self.by_corners, shears.reshape(-1, 8, 2)])
            self.by_slopes = np.dstack([self.by_slopes, np.zeros((len(squares), 2, 2))])
            sigmas = readout.across_sigma_s, readout.down_sigma_s
            self.priors += [Prior(max(sigma, _LEAST_READOUT_SIGMA_S)) for sigma in sigmas]

"""A tag as a square in the world, and the ways in which a detector or a printer distorts it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.inputs import Sighting
from aprilcam.calibration.priors import Prior
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, UNIT_SQUARE, Points, Reals, as_pairs, as_points

# A square's terms. Its size is a log, and its slopes are toward its own front and left.
X, Y, SIZE, SLOPE_X, SLOPE_Y, YAW = range(6)


@dataclass(frozen=True)
class Square:
    sighting: Sighting
    kind: Hashable  # squares of one kind have one size
    is_marker: bool
    place: complex | None
    size_cm: float | None = None  # the declared size, if the measured one agrees with it
    place_prior: Prior = priors.SURVEY_CM
    size_prior: Prior = priors.MARKER_SIZE_SCATTER
    slope_prior: Prior | None = None  # in place of the usual one
    lean: complex | None = None  # of a robot's tag, as far as it is known; the fit improves on it


def level_squares(corners: Points) -> Reals:
    """The terms of squares with these N x 4 corners."""
    centres, fronts, lefts = (corners @ CENTRE_FRONT_LEFT).T
    edges = (fronts - 1j * lefts) / 2
    own = np.zeros((len(corners), YAW + 1))
    own[:, :SIZE], own[:, SIZE], own[:, YAW] = as_pairs(centres), np.log(np.abs(edges)), np.angle(edges)
    return own


def level_corners(own: Reals) -> Points:
    corners: Points = as_points(own[..., :SIZE])[..., None] + _edges(own) * UNIT_SQUARE
    return corners


def world_corners(own: Reals, units: Reals, ground: Reals) -> Reals:
    """... x 4 x 3. `ground` holds the heights of a square that had no slope of its own."""
    sizes = np.exp(own[..., SIZE, None])
    own_slopes = as_points(own[..., SLOPE_X : SLOPE_Y + 1])[..., None] * units
    slopes = own_slopes + (ground @ UNIT_SQUARE)[..., None] / sizes
    # Seen from above, a square is shorter along its slope.
    flat = level_corners(own) - _edges(own) * (UNIT_SQUARE * slopes.conj()).real * slopes / 2
    heights = ground + sizes * (UNIT_SQUARE * own_slopes.conj()).real
    return np.stack([flat.real, flat.imag, heights], axis=-1)


def _edges(own: Reals) -> Points:
    edges: Points = np.exp(own[..., SIZE, None] + 1j * own[..., YAW, None])
    return edges


def slope_unit(focals: Reals) -> Reals:
    """The unit of a square's slope terms, which is proportional to the focal length.

    A slope moves corners more under a wide lens. With a fixed unit, the fit would shorten the focal length
    so that slopes could absorb corner noise. The unit levels off for long lenses to avoid the opposite bias.
    """
    ratios = np.exp(focals - term.USUAL_FOCAL)
    units: Reals = ratios / (1 + (ratios / 2) ** 4) ** 0.25
    return units


def lengthways(corners: Points, axis: complex = 1) -> Points:
    """How each corner moves as a tag grows longer and narrower: toward its front, or with 1j a corner."""
    moves = UNIT_SQUARE.conj() * axis
    _, fronts, lefts = (corners @ CENTRE_FRONT_LEFT).T[..., None]
    shifts: Points = (fronts * moves.real + lefts * moves.imag) / 2
    return shifts


def outward(corners: Points) -> Points:
    """How each corner moves when every edge moves out by a pixel."""
    onward = np.roll(corners, -1, axis=1) - corners
    onward /= np.abs(onward)
    back = -np.roll(onward, 1, axis=1)
    shifts: Points = -(onward + back) / np.abs((onward.conj() * back).imag)
    return shifts

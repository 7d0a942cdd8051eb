"""How far a calibration may misplace a tag, tabulated over the picture so that a frame only looks it up."""

from typing import NamedTuple

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.table_shape import TableShape
from aprilcam.geometry.plane import Points, Reals, as_pairs

_CELLS = 40
# A cell holds five covariances over x, y and yaw, which a tag weighs and adds up. `lift` is the tag's
# height over the camera's.
(
    ON_FLOOR,
    PER_LIFT,
    PER_LIFT_SQUARED,
    PER_SQUARE_PIXEL,
    NADIR,  # times lift squared, for a tag whose lift is read from its size and not from the camera's height
    PARTS,
) = range(6)


class Warp(NamedTuple):
    """What the lens's model leaves out, such as the ripples of a moulded lens, a print or a table.

    It is pinned at the markers and grows away from them. It shows both in markers that are out of square and
    in markers that miss their places. Either alone has other causes, so the smaller sign of it is believed.
    """

    markers: Points
    strain: float  # the markers' corner error over half their side
    left_out_cm: float

    def variances(self, places: Points) -> Reals:
        gaps = np.sort(np.abs(self.markers[:, None] - self.markers), axis=1)[:, 1]
        half_spacing = float(gaps.mean()) / 2
        strain = min(self.strain, self.left_out_cm / half_spacing)
        distances = np.abs(places[:, None] - self.markers).min(axis=1)
        variances: Reals = strain**2 * (distances**2 + (half_spacing / 2) ** 2) / 2
        return variances


class UncertaintyMap:
    def __init__(
        self, optics: Optics, vector: Reals, covariance: Reals, shape: TableShape | None, warp: Warp
    ) -> None:
        """`vector` holds the camera's terms, and `covariance` theirs."""
        width, height = optics.image_size
        self._cells_per_pixel = np.array([_CELLS / width, _CELLS / height])
        middles = (np.arange(_CELLS) + 0.5) / _CELLS
        pixels = (middles * width + 1j * middles[:, None] * height).ravel()
        with np.errstate(all="ignore"):
            table = _tabulate(optics, vector, covariance, shape, warp, pixels)
        # A cell that the lens only partly reaches takes the worst figures of those that it does.
        known = np.isfinite(table).all(axis=(1, 2))
        if known.any():  # a camera that looks across the room may see no floor
            table[~known] = table[known][table[known, ON_FLOOR, 0].argmax()]
        self._table = table

    def at(self, pixels: Points) -> Reals:
        """N x PARTS x 9."""
        cells = np.minimum(np.abs(as_pairs(pixels) * self._cells_per_pixel), _CELLS - 1).astype(np.intp)
        parts: Reals = self._table.take(cells[:, 1] * _CELLS + cells[:, 0], axis=0)
        return parts


def _tabulate(
    optics: Optics, vector: Reals, covariance: Reals, shape: TableShape | None, warp: Warp, pixels: Points
) -> Reals:
    camera, vectors = optics.camera(vector), term.perturbed(vector)
    nadir = term.derivatives(optics.pose(vectors)[1][:, :2])
    nadir_covariance = nadir @ covariance @ nadir.T
    if shape:
        rows = np.array(shape.covariance)
        covariance = np.vstack([np.hstack([covariance, rows[:, : term.COUNT].T]), rows])

    def errors(at: Points, lift: float) -> tuple[Reals, Reals]:
        """The world's movement for each camera term, and for each pixel coordinate."""
        height = lift * camera.height
        points = np.column_stack([as_pairs(camera.to_world(at, height)), np.full(len(at), height)])
        by_term = term.derivatives(as_pairs(optics.project(vectors, points)))
        steps = camera.to_world(at[:, None] + np.array([0, 0.01, 0.01j]), height)
        per_pixel = as_pairs((steps[:, 1:] - steps[:, :1]) * 100).transpose(0, 2, 1)
        moves = per_pixel @ by_term
        if shape:
            outward = as_pairs(camera.from_nadir(at))[..., None]
            moves = np.concatenate([moves, outward * shape.basis(steps[:, 0])[:, None]], axis=-1)
        return moves, per_pixel

    floor, per_pixel = errors(pixels, 0.0)
    rise = (errors(pixels, 0.1)[0] - floor) / 0.1
    gradient = np.stack([errors(pixels + step, 0.0)[0] - floor for step in (1, 1j)], axis=-1)
    across, down = (per_pixel[..., axis, None] for axis in (0, 1))
    area = across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]
    # Half the curl of the error field is the error in yaw.
    curl = ((gradient[..., 0] * down).sum(axis=1) - (gradient[..., 1] * across).sum(axis=1)) / (2 * area)
    table = np.zeros((len(pixels), PARTS, 3, 3))
    mixed = floor @ covariance @ rise.transpose(0, 2, 1)
    table[:, ON_FLOOR, :2, :2] = floor @ covariance @ floor.transpose(0, 2, 1)
    table[:, ON_FLOOR, 2, 2] = (curl @ covariance * curl).sum(axis=1)
    table[:, PER_LIFT, :2, :2] = mixed + mixed.transpose(0, 2, 1)
    table[:, PER_LIFT_SQUARED, :2, :2] = rise @ covariance @ rise.transpose(0, 2, 1)
    table[:, PER_SQUARE_PIXEL, :2, :2] = per_pixel @ per_pixel.transpose(0, 2, 1)
    table[:, NADIR, :2, :2] = nadir_covariance
    places = camera.to_world(pixels)
    table[:, ON_FLOOR, :2, :2] += warp.variances(places)[:, None, None] * np.eye(2)
    if shape:
        # A robot on a slope carries its tag downhill of its wheels.
        slopes = shape.slope_covariances(places) * camera.height**4
        table[:, PER_LIFT_SQUARED, :2, :2] += slopes
        table[:, NADIR, :2, :2] += slopes
    return table.reshape(-1, PARTS, 9)

"""How far a camera's uncertain terms may move a free body's pose, tabulated over the picture.

A cell is a covariance over nine terms on the world's axes: the error in position at the camera, its growth
for each centimetre of distance, and the error in rotation.
"""

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.inputs import corners_of, survey_of
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.priors import DECLARED_SIZE
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import Points, Reals, as_pairs, span

_CELLS = 16
_STEP_RAD = 0.02
_SAG_PER_RISE = 0.4
_LEAST_SIZE_SIGMA = 0.001  # one camera cannot check a tag's size, however well the markers agree with theirs
# Of a lens file, as shares of the focal length and of the picture's half diagonal.
_LENS_SIGMAS = {term.FOCAL: 0.003, term.CENTRE_X: 0.002, term.CENTRE_Y: 0.002, term.PRINT_SCALE: 0.002}


class CameraErrors:
    def __init__(self, table: Reals, lens: Lens) -> None:
        # A cell that the lens does not reach takes the worst figures of those that it does.
        known = np.isfinite(table).all(axis=(1, 2))
        table[~known] = table[known][np.trace(table[known], axis1=1, axis2=2).argmax()]
        self._table = table
        self._cells_per_pixel = np.array([_CELLS / lens.width, _CELLS / lens.height])

    @staticmethod
    def of_calibration(calibration: Calibration) -> "CameraErrors":
        vector, covariance = np.array(calibration.parameters), np.array(calibration.covariance)
        corners = corners_of(calibration.markers)
        side_px = float(np.median(np.abs(corners - np.roll(corners, 1, axis=1))))
        # A body's tag differs from its declared size about as much as the markers do from theirs.
        of_markers = covariance[term.PRINT_SCALE, term.PRINT_SCALE]
        own_size = np.clip(of_markers, _LEAST_SIZE_SIGMA**2, DECLARED_SIZE.sigma**2)
        slopes, sights = _slopes(calibration.optics, vector, side_px)
        table = slopes @ covariance @ slopes.transpose(0, 2, 1)
        table[:, 3:6, 3:6] += own_size * sights[:, :, None] * sights[:, None]
        # A table whose markers slope is not flat, so heights and tilts are from a plane that is a little off.
        slope = (
            calibration.marker_lift_cm
            * 10
            / np.median([each.measured_size_mm for each in calibration.markers])
        )
        table[:, 2, 2] += (slope * span(survey_of(calibration.markers)) * _SAG_PER_RISE) ** 2
        if calibration.table:
            lifts = calibration.table.lifts(survey_of(calibration.markers))
            table[:, 2, 2] += (np.ptp(lifts) * calibration.camera.height / 3) ** 2
        table[:, [6, 7], [6, 7]] += slope**2 / 2
        return CameraErrors(table, calibration.lens)

    @staticmethod
    def of_lens(lens: Lens) -> "CameraErrors":
        """In the optical frame."""
        optics = Optics((lens.width, lens.height), lens)
        vector, variances = optics.usual(), np.zeros(term.COUNT)
        variances[list(_LENS_SIGMAS)] = np.square(list(_LENS_SIGMAS.values()))
        slopes = np.kron(np.eye(3), optics.pose(vector)[0]) @ _slopes(optics, vector, np.inf)[0]
        slopes[:, :3] = 0
        return CameraErrors(slopes * variances @ slopes.transpose(0, 2, 1), lens)

    def at(self, pixels: Points) -> Reals:
        cells = np.minimum(np.abs(as_pairs(pixels) * self._cells_per_pixel), _CELLS - 1).astype(np.intp)
        errors: Reals = self._table.take(cells[:, 1] * _CELLS + cells[:, 0], axis=0)
        return errors


def _slopes(optics: Optics, vector: Reals, side_px: float) -> tuple[Reals, Reals]:
    """Each cell's nine errors for each of the camera's terms, and its line of sight.

    A small cross of rays is traced through each changed camera and read back through the calibrated one. How
    it has shifted, turned and grown is how a tag there would seem to have.
    """
    camera, vectors = optics.camera(vector), term.perturbed(vector)
    middles = (np.arange(_CELLS) + 0.5) / _CELLS
    pixels = (middles * optics.image_size[0] + 1j * middles[:, None] * optics.image_size[1]).ravel()

    def directions(at: Points) -> Reals:
        world = as_pairs(camera.lens.to_rays(at)) @ camera.rotation[:2] + camera.rotation[2]
        return np.asarray(world / np.linalg.norm(world, axis=-1, keepdims=True))

    with np.errstate(all="ignore"):
        sights = directions(pixels)
        across = np.cross(camera.rotation[1], sights)
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        down = np.cross(sights, across)
        rays = sights + _STEP_RAD * np.stack([across, -across, down, -down])
        positions = optics.pose(vectors)[1]
        seen = directions(optics.project(vectors, rays.reshape(-1, 3) + positions[:, None]))
        moves = term.derivatives(seen).reshape(4, len(pixels), 3, term.COUNT)
    shift = moves.mean(axis=0)
    by_across, by_down = (moves[0] - moves[1]) / (2 * _STEP_RAD), (moves[2] - moves[3]) / (2 * _STEP_RAD)
    across, down, outward = across[..., None], down[..., None], sights[..., None]
    growth = (by_across * across + by_down * down).sum(axis=1, keepdims=True) / 2
    twist = (by_across * down - by_down * across).sum(axis=1, keepdims=True) / 2
    growth[..., term.PRINT_SCALE] += 1
    growth[..., term.EDGE_BIAS] += 2 / side_px
    at_camera = np.broadcast_to(-term.derivatives(positions), shift.shape)
    turn = np.cross(outward, shift, axis=1) + outward * twist
    return np.concatenate([at_camera, shift - outward * growth, turn], axis=1), sights

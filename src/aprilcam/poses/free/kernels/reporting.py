"""A body's filter as its published pose, with the errors that no filter averages away."""

from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels.algebra import (
    Vector,
    dot,
    matrix,
    moved,
    put,
    put_matrix,
    scaled,
    turned_matrix,
    vector,
)
from aprilcam.poses.free.kernels.filtering import has_rate, is_still
from aprilcam.poses.free.kernels.sighting import area, camera_error, stretch_per_speed
from aprilcam.poses.free.state import MOTION_TERMS, READOUT, TURN, VELOCITY, Record

# The share of a corner's variance that lasts from frame to frame: its place on the pixels, and the print.
_LASTING_SHARE = 0.3
# Noise beyond this gain is the scene's, such as shadows' edges. It lasts too, and comes in bursts.
_PLAIN_NOISE_GAIN, _EXCESS_MARGIN = 1.3, 2.0
# A still tag repeats all of its errors, and its residuals are too few to show their size.
_STILL_SHARE = 1.0
_SHARED_BY_CAMERAS = 0.7


@kernel
def report(body: Record, fit: Record, seen: Record, camera: Record, result: Record, work: Record) -> None:
    """`seen` is the body's largest sighting, and `fit` the pose from this round alone."""
    rotation, position = matrix(body.rotation), vector(body.mean, 0)
    put_matrix(result.rotation, rotation)
    put(result.position, 0, position)
    result.has_twist = body.frames > 1
    for first in range(VELOCITY, VELOCITY + 6, 3):
        put(
            result.twist,
            first - VELOCITY,
            scaled(vector(body.mean, first), 1.0 if has_rate(body, first) else 0.0),
        )

    readout_squared = camera.readout_variance[1] + camera.readout[0] ** 2 + camera.readout[1] ** 2
    stretch = camera.stretch_variance + body.speed_variance * readout_squared * stretch_per_speed(
        seen, camera
    )
    excess = max(1.0 - _PLAIN_NOISE_GAIN / body.noise_gain, 0.0)
    lasting = _LASTING_SHARE + _EXCESS_MARGIN * excess + stretch * area(seen.rays) / (16 * seen.sigma**2)
    if is_still(body):
        lasting += _STILL_SHARE / min(body.noise_gain, 1.0)
    camera_error(seen, camera, rotation, position, work)
    # Where cameras are fused, most of the filter's covariance is theirs, and not the corners'.
    passing = 1.0 - _LASTING_SHARE if body.terms == MOTION_TERMS else 1.0
    for row in range(6):
        for column in range(6):
            variance = passing * body.covariance[row, column] + lasting * fit.normal[row, column]
            for axis in range(2):
                by_readout = fit.normal[row, READOUT + axis] * fit.normal[column, READOUT + axis]
                variance += by_readout * camera.readout_variance[axis]
            if body.terms == MOTION_TERMS:
                variance += work.block[row, column]
            result.covariance[row, column] = variance
            result.twist_covariance[row, column] = body.covariance[VELOCITY + row, VELOCITY + column]
    shared = min(seen.mount_variance, body.shift_variance)
    if body.terms > MOTION_TERMS:
        # The filter takes the cameras' errors as independent, but all were calibrated on one survey.
        shared += _SHARED_BY_CAMERAS * min(work.block[0, 0], work.block[1, 1], work.block[2, 2])
    for axis in range(3):
        result.covariance[axis, axis] += shared


@kernel
def hedge(result: Record, shift: Vector, turn: Vector, chance: float, least_stretch: float) -> None:
    """Moves the pose toward its mirror image by the chance that that is the true one, and covers both.

    Half way between them the tag faces the camera. That is covered too, if the foreshortening which says
    otherwise is not clearly above `least_stretch`.
    """
    foreshortening = dot(turn, turn) / 8
    doubt = chance * (1.0 - chance) + 0.25 / (1.0 + (foreshortening / (least_stretch + 1e-30)) ** 4)
    put(result.position, 0, moved(vector(result.position, 0), shift, chance))
    put_matrix(result.rotation, turned_matrix(matrix(result.rotation), scaled(turn, chance)))
    gap = shift + turn
    for row in range(TURN + 3):
        for column in range(TURN + 3):
            result.covariance[row, column] += doubt * gap[row] * gap[column]

"""A pose from one round's sightings alone, with the motion during the readout taken as known."""

from aprilcam.geometry.plane import Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels.algebra import (
    Matrix,
    Vector,
    dot,
    eliminate,
    moved,
    put,
    put_matrix,
    scaled,
    turned_matrix,
    vector,
)
from aprilcam.poses.free.kernels.sighting import linearise
from aprilcam.poses.free.state import COLUMNS, MOST_TERMS, RESIDUAL, Record, Records

_MOST_STEPS = 12
_LONGEST_TURN_RAD = 0.3
_SETTLED_COST = 0.3


@kernel
def fit_pose(
    fit: Record,
    sightings: Records,
    cameras: Records,
    rotation: Matrix,
    position: Vector,
    motion: Reals,
    stamp: float,
    work: Record,
) -> None:
    """Gauss-Newton from the given pose. Every term but the pose is held at its value in `motion`."""
    for term in range(MOST_TERMS):
        fit.mean[term] = motion[term]
    put(fit.mean, 3, (0.0, 0.0, 0.0))
    shift = turn = (0.0, 0.0, 0.0)
    normal, lowest = fit.normal, 1e300
    for _ in range(_MOST_STEPS):
        trial = turned_matrix(rotation, turn)
        put(fit.mean, 0, moved(position, shift, 1.0))
        cost = _normal_equations(fit, sightings, cameras, trial, stamp, work)
        eliminate(normal, 6)
        if not cost < lowest + _SETTLED_COST:
            # Facing the camera, tilt acts only in the second order, and a full step overshoots.
            shift, turn = scaled(shift, 0.3), scaled(turn, 0.3)
            continue
        rotation, position = trial, vector(fit.mean, 0)
        if lowest - cost < _SETTLED_COST or cost - normal[RESIDUAL, RESIDUAL] < _SETTLED_COST:
            lowest = min(lowest, cost)
            break
        lowest = cost
        turn = normal[3, RESIDUAL], normal[4, RESIDUAL], normal[5, RESIDUAL]
        share = min(1.0, _LONGEST_TURN_RAD / dot(turn, turn) ** 0.5)
        shift = scaled((normal[0, RESIDUAL], normal[1, RESIDUAL], normal[2, RESIDUAL]), share)
        turn = scaled(turn, share)
    put_matrix(fit.rotation, rotation)
    put(fit.mean, 0, position)
    fit.cost = lowest


@kernel
def _normal_equations(
    fit: Record, sightings: Records, cameras: Records, rotation: Matrix, stamp: float, work: Record
) -> float:
    normal, rows = fit.normal, work.rows
    for first in range(COLUMNS):
        for second in range(COLUMNS):
            normal[first, second] = 0.0
    for seen in sightings:
        linearise(seen, cameras[seen.camera], rotation, fit.mean, stamp, work)
        for row in range(8):
            for first in range(COLUMNS):
                for second in range(COLUMNS):
                    normal[first, second] += rows[row, first] * rows[row, second]
    return float(normal[RESIDUAL, RESIDUAL])

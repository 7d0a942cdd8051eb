"""Allows for a table that is not flat. `shape` is a TableShape's centre, half size, terms and mean lift."""

from aprilcam.calibration.table_shape import REACH
from aprilcam.geometry.plane import Indices, Points, Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.kernels.common import Records, centre_front_left, pose_kernel


@pose_kernel
def flatten(
    mountings: Records, slots: Indices, memories: Records, floor: Points, nadir: complex, height: float,
    shape: Reals,
) -> None:  # fmt: skip
    """Moves `floor` to where it would be over a flat table, and notes the slope that each robot stands on."""
    for row in range(len(slots)):
        mounting = mountings[row]
        lift = (
            memories[slots[row]]["lift"] if mounting["size"] > 0 else mounting["lift"] * mounting["applied"]
        )
        shrink = min(max(1 - lift, 0.05), 1.0)
        for corner in range(4):
            floor[row, corner] *= 1 - _lift(floor[row, corner] * shrink + nadir, shape) / shrink
        at = centre_front_left(floor, row)[0] * shrink + nadir
        east, north = (
            _lift(at + 0.5, shape) - _lift(at - 0.5, shape),
            _lift(at + 0.5j, shape) - _lift(at - 0.5j, shape),
        )
        mounting["downhill"] = -complex(east, north) * height**2


@kernel
def _lift(place: complex, shape: Reals) -> float:
    x = min(max((place.real - shape[0]) / shape[2], -REACH), REACH)
    y = min(max((place.imag - shape[1]) / shape[3], -REACH), REACH)
    along, across = x * x - 1 / 3, y * y - 1 / 3
    lift: float = along * (shape[4] + shape[7] * y + shape[9] * across) + shape[5] * x * y
    return lift + float(across * (shape[6] + shape[8] * x) - shape[10])

"""What the planar kernels share."""

import math
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from aprilcam.calibration import table_shape, uncertainty
from aprilcam.geometry.plane import Points
from aprilcam.model.compiling import Function, entry_kernel, kernel

Records = NDArray[Any]
# The rows of a 2 x N array of poses, rates or variances. A place is x + iy; a yaw is real.
PLACE, YAW = range(2)


def pose_kernel(function: Function) -> Function:
    """It keeps the interpreter's lock: a call is shorter than the wait to get that back."""
    return entry_kernel(
        function, also=[Path(each.__file__ or "") for each in (table_shape, uncertainty)], nogil=False
    )


@kernel
def squared(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel
def turn(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@kernel
def centre_front_left(squares: Points, row: int) -> tuple[complex, complex, complex]:
    """A tag's centre, its edge from back to front and its edge from right to left."""
    a, b, c, d = squares[row, 0], squares[row, 1], squares[row, 2], squares[row, 3]
    return (a + b + c + d) * 0.25, (a + b - c - d) * 0.5, (a - b - c + d) * 0.5


@kernel
def width_across_sight(centre: complex, front: complex, left: complex) -> float:
    """Along the line of sight, a tag that is not quite level is foreshortened."""
    outward = turn(-math.atan2(centre.imag, centre.real))
    return math.hypot((front * outward).imag, (left * outward).imag)

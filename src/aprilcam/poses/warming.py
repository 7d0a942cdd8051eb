"""Compiles the planar kernels, or loads them from the cache, before a frame needs them."""

from functools import cache

import numpy as np

from aprilcam.poses.kernels.corners import find_centres
from aprilcam.poses.kernels.lifting import RISE, USUAL_SIZE, compare_sizes
from aprilcam.poses.kernels.placing import MOUNTING, SIZE_MEMORY, place
from aprilcam.poses.kernels.shutter import carry, cover_timing
from aprilcam.poses.kernels.table import flatten
from aprilcam.poses.motion import Motion
from aprilcam.poses.shutter import CornerFlow


@cache
def warm_up() -> None:
    rows, flags, points, reals = (np.zeros(0, kind) for kind in (np.intp, bool, complex, float))
    corners, pairs, matrices = np.zeros((0, 4), complex), np.zeros((2, 0)), np.zeros((0, 3, 3))
    find_centres(corners, points, flags)
    CornerFlow().update(rows, corners, reals, 0)
    Motion().update(rows, corners, pairs, 0.0, reals, 0)
    place(
        np.zeros(0, MOUNTING), rows, np.zeros(0, SIZE_MEMORY), corners, corners, reals, matrices, 0j,
        0.0, 0.0, 0.0, corners, matrices, pairs, reals, flags,
    )  # fmt: skip
    flatten(np.zeros(0, MOUNTING), rows, np.zeros(0, SIZE_MEMORY), corners, 0j, 1.0, reals)
    compare_sizes(
        np.zeros(0, USUAL_SIZE), rows, rows, corners, pairs, reals, flags, flags, reals, 1.0, 0.0, False,
        np.zeros(0, RISE),
    )  # fmt: skip
    cover_timing(matrices, points, reals, reals, False)
    carry(corners, matrices, corners, points, reals, pairs, flags, corners, 1.0, reals, 0.0, corners)

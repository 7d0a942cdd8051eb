"""The records that kernels share.

A tag's own coordinates (u, v) run from -1 to 1 across its black square: u to the right, v to the back.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aprilcam.vision.simd import LANES

# Inside a kernel a record's fields are attributes, which no static type describes.
Record = Any
Records = Any
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int32]

MAX_SIDE = 9  # cells across the black square of a 7x7 dictionary
MAX_GRID = 96  # samples across a tag
PLANE = MAX_GRID * MAX_GRID

# What a fit solves for: the tag's shape first, then its appearance.
SHIFT_U, SHIFT_V, U_BY_U, U_BY_V, V_BY_U, V_BY_V, TILT_U, TILT_V, BEND_U, BEND_V = range(10)
BLUR_UU, BLUR_VV, BLUR_UV, TONE, SURROUND, BLACK, GAIN, SHADING = range(10, 18)
UNKNOWNS = SHADING + 4
ROW = 2 * LANES  # a row of the unknowns' matrix, padded to whole vectors

TRACK = np.dtype(
    [
        ("pose", "f8", 8),  # homography from (u, v) to pixels, row by row, without its final 1
        ("bend", "f8", 2),  # how far the middle lies from where the corners put it, negated
        ("blur", "f8", 3),  # covariance uu, vv, uv in square pixels: focus and motion together
        ("tone", "f8"),  # log-odds by which gamma and saturation favour white
        ("surround", "f8"),  # how much darker than the margin the world beyond it is
        ("black", "f8"),
        ("gain", "f8"),  # white less black
        ("shading", "f8", 4),  # slopes of black along u and v, then of the gain
        ("mean", "f8"),  # of the samples last fitted
        ("spread", "f8"),
        ("residual", "f8"),  # RMS where not masked, as a share of the gain
        ("misfit", "f8"),  # RMS everywhere, as a share of the blurred pattern's own contrast
        ("checked_misfit", "f8"),  # when its cells were last read one by one
        ("clean_misfit", "f8"),  # the least lately
        ("clean_pose", "f8", 8),  # the last one that fitted about as well as that
        ("blotches", "f8"),  # RMS of the residuals averaged over patches somewhat smaller than a cell
        ("sigma", "f8"),  # of the centre in pixels, if errors are as correlated as a fit assumes
        ("coarseness", "f8"),  # how much more, or less, they turned out to be
        ("twist", "f8", 3),  # along u, along v and turning, a second
        ("unseen_s", "f8"),
        ("solved_for", "f8", 6),  # the conditions under which `covariance` was computed
        ("variance", "f8"),  # of one independent sample; 0 when `covariance` is out of date
        ("covariance", "f4", UNKNOWNS * ROW),
        ("dark", "f4", MAX_SIDE * MAX_SIDE),
        ("edges", "i4"),  # between unlike cells
        ("has_twin", "i4"),
        ("book", "i4"),
        ("number", "i4"),
        ("side", "i4"),
        ("columns", "i4"),
        ("rows", "i4"),
        ("level", "i4"),  # how many times the picture is halved before sampling
        ("age", "i4"),  # frames in which it was found
        ("missed", "i4"),  # frames since then
    ],
    align=True,
)

# Scratch space for the one tag being worked on. Vector fields come first, to stay aligned.
WORK = np.dtype(
    [
        ("samples", "f4", PLANE),
        ("inside", "f4", PLANE),
        ("mask", "f4", PLANE),
        ("residuals", "f4", PLANE),
        ("drawing", "f4", 7 * PLANE),
        ("profiles", "f4", 2 * (MAX_SIDE + 1) * 3 * MAX_GRID),
        ("stripes", "f4", MAX_SIDE * 3 * MAX_GRID),
        ("products", "f4", (UNKNOWNS + 1) * UNKNOWNS * LANES),
        ("gradient", "f4", ROW),
        ("step", "f4", ROW),
        ("cells", "f4", (MAX_SIDE + 2) * LANES),
        ("bits", "f4", 4 * 64),
        ("grid", "f8", 4),  # first u, step in u, first v, step in v
        ("drawn_blur", "f8", 3),
        ("stiffness", "f8", UNKNOWNS),
        ("pull", "f8", UNKNOWNS),
        ("window", "i8", 4),  # left, top, width and height of the shrunken patch
        ("curvature", "f8", 2),  # in the middle of the picture, and its growth with the radius squared
        ("lens_sums", "f8", 5),  # the normal equations that give it
        ("columns", "i8"),
        ("rows", "i8"),
    ],
    align=True,
)


def aligned_record(dtype: np.dtype[Any]) -> Records:
    """An array of one zeroed record that starts on a cache line."""
    memory = np.zeros(dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + dtype.itemsize].view(dtype)

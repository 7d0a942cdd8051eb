"""The records that kernels share, and the names of their indices.

A tag's own coordinates (u, v) run from -1 to 1 across its black square: u to the right, v to the back.

Arguments of these names have the same shape in every kernel:

    pixels      (height * width,) grey levels, row by row; a `picture` is these with their width and height
    patch       (at least height * width,) scratch for a part of the picture
    pose        (8,) as in TRACK
    tracks      (capacity,) TRACK; the first `count` are in use, and the next three are scratch
    work        WORK; `workspace` is an array of one
    books       (layouts,) codebook.BOOK, with their flat `codes`
    candidates  (N,) candidates.CANDIDATE
    rejections  (REJECTIONS,) REJECTION, a ring
    regions     (N,) candidates.REGION
    tiles       (tile rows, tile columns) tiles.TILE_STATE
    memory      (tiles.size * changes.SAMPLES,) the pixels that each tile last showed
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
Bits = NDArray[np.int64]  # 64 flags an element
Raster = tuple[Bytes, int, int]  # pixels, width and height

MAX_SIDE = 11  # cells across a 7x7 dictionary with a two-cell border
MAX_LINES = 2 * MAX_SIDE - 1  # those cells, and strips between them into which ink may spread
MAX_BITS = 49
MAX_GRID = 96  # samples across a tag
PLANE = MAX_GRID * MAX_GRID
STRIP = (MAX_GRID + 1) * LANES  # the extra vector keeps strips from sharing cache sets
MAX_POINTS = (4 * MAX_SIDE + 1) * LANES
LAYERS = 7  # of a drawing; see drawing.py

X, Y, W_U, W_V = 2, 5, 6, 7  # in a pose: the centre in pixels, and the perspective terms
U, V, TURN = range(3)  # in a twist, and U and V in any pair
UU, VV, UV = range(3)  # in a blur

# What a fit solves for: the tag's shape first, then its appearance.
SHIFT_U, SHIFT_V, U_BY_U, U_BY_V, V_BY_U, V_BY_V, TILT_U, TILT_V, BEND_U, BEND_V = range(10)
BLUR_UU, BLUR_VV, BLUR_UV, TONE, SURROUND, BLACK, GAIN, SHADING = range(10, 18)
UNKNOWNS = SHADING + 4
ROW = 2 * LANES  # a row of the unknowns' matrix, padded to whole vectors

TRACK = np.dtype(
    [
        ("pose", "f8", 8),  # homography from (u, v) to pixels, row by row, without its final 1
        ("bend", "f8", 2),  # lens distortion along u and v: the corners' centre less the pattern's
        ("blur", "f8", 3),  # covariance uu, vv, uv in square pixels: focus and motion together
        ("tone", "f8"),  # log-odds by which gamma and saturation favour white
        ("surround", "f8"),  # how much darker than the margin the world beyond it is
        ("margin", "f8"),  # cells beyond the pattern that are sampled
        ("polarity", "f8"),  # -1 in a negative, where gamma and saturation favour the dark
        ("ink", "f8"),  # how far the dark has spread past each edge, in cells
        ("evenness", "f8"),  # in patchy light: the dimmest white's contrast over the brightest's
        ("inner_evenness", "f8"),  # likewise the dimmest white cell's over the dimmest part of the margin's
        ("glint", "f8"),  # its height, as a share of the gain
        ("glint_at", "f8", 2),
        ("glint_width", "f8"),  # its standard deviation
        ("glint_residual", "f8"),  # RMS under it
        ("spare_bits", "f8"),  # a random pattern is as likely a code with probability 2 ** -spare_bits
        ("caution", "f8"),  # as its book's
        ("black", "f8"),  # grey level
        ("gain", "f8"),  # white less black
        ("shading", "f8", 4),  # slopes of black along u and v, then of the gain
        ("mean", "f8"),  # of the samples last fitted
        ("spread", "f8"),  # their standard deviation
        ("residual", "f8"),  # RMS where not masked, as a share of the gain
        ("misfit", "f8"),  # RMS everywhere, as a share of the blurred pattern's own contrast
        ("checked_misfit", "f8"),  # the misfit when its cells were last verified
        ("clean_misfit", "f8"),  # the lowest recent misfit
        ("clean_pose", "f8", 8),  # the last pose with a misfit near `clean_misfit`
        ("local_residual", "f8"),  # RMS of the residuals averaged over patches somewhat smaller than a cell
        ("mismatch", "f8"),  # when last verified: under 1 is enough for a new tag
        ("sigma", "f8"),  # standard deviation of the centre in pixels, as the fit estimates it
        ("sigma_scale", "f8"),  # corrects `sigma` for the measured correlation of the residuals
        ("twist", "f8", 3),  # velocity along u and v, and turn rate
        ("last_twist", "f8", 3),  # as measured, whereas `twist` is as expected next
        ("unseen_s", "f8"),  # since it was last found
        ("solved_blur", "f8", 3),  # the blur, tone and half widths for which `covariance` was computed
        ("solved_tone", "f8"),
        ("solved_half", "f8", 2),
        ("variance", "f8"),  # of one independent sample; 0 when `covariance` is out of date
        ("age", "i8"),  # frames in which it was found
        ("covariance", "f4", UNKNOWNS * ROW),  # (UNKNOWNS, ROW)
        ("dark", "f4", MAX_SIDE * MAX_SIDE),  # (side, side): 1 for a black cell
        ("lighting", "i4"),  # see lighting.py
        ("edges", "i4"),  # how many lie between black and white cells
        ("has_duplicate", "i4"),  # another track has the same id
        ("book", "i4"),  # index of its book
        ("number", "i4"),  # of its pattern in the book
        ("side", "i4"),  # cells across the black square
        ("columns", "i4"),  # of the sampling grid
        ("rows", "i4"),
        ("level", "i4"),  # how many times the picture is halved before sampling
        ("missed", "i4"),  # frames since it was last found
    ],
    align=True,
)

REJECTIONS = 256
REJECTION = np.dtype(
    [
        ("frame", "i8"),
        ("guess", "i8"),
        *((name, "f8") for name in ("x", "y", "half", "doubt", "darkest_margin")),
    ]
)

# What a candidate's cells have in common; see reading.py.
READING = np.dtype(
    [
        ("black", "f8"),  # the border's grey level
        ("contrast", "f8"),  # the lightest cell less black
        ("paper", "f8"),  # the margin less black
        ("border", "f8"),  # the border cells' standard deviation, as a share of the contrast
        ("darkest_margin", "f8"),  # likewise a share
        ("roughness", "f8"),  # the deviation within cells over that between them
    ]
)

# Scratch space for the one tag being worked on. Vector fields come first, to stay aligned. Arrays are flat;
# the comments give the shapes in which they are read.
WORK = np.dtype(
    [
        ("samples", "f4", PLANE),  # (rows, columns) grey levels
        ("inside", "f4", PLANE),  # (rows, columns): 1 within the picture
        ("mask", "f4", PLANE),  # (rows, columns): 1 where a masked fit may look
        ("trust", "f4", PLANE),  # (rows, columns): in patchy light, near 0 along the edges of shadows
        ("residuals", "f4", PLANE),  # (rows, columns)
        ("drawing", "f4", LAYERS * PLANE),  # (rows, columns / LANES, LAYERS, LANES)
        ("profiles", "f4", 2 * (MAX_LINES + 1) * 3 * MAX_GRID),  # (axis, line or margin, derivative, sample)
        ("stripes", "f4", MAX_SIDE * MAX_GRID),  # partial sums for each row of cells
        ("places", "i4", PLANE),  # of the pixel up and left of each point to be read
        ("fractions", "f4", 2 * PLANE),  # (points / LANES, 2, LANES): how far right of and below it they lie
        ("points", "f4", 2 * MAX_POINTS),  # (points / LANES, 2, LANES): u and v of scattered points
        ("point_levels", "f4", MAX_POINTS),
        ("slopes", "f4", UNKNOWNS * STRIP),  # (UNKNOWNS, STRIP) of a strip of the grid one vector wide
        ("strip", "f4", 5 * STRIP),  # (rows, 5, LANES) what a comparison keeps of that strip
        ("row_terms", "f4", 3 * MAX_GRID),  # (rows, 3) each row's part of x, y and depth
        ("forces", "f4", UNKNOWNS * LANES),  # (UNKNOWNS, LANES) sums of slopes times residuals
        ("products", "f4", UNKNOWNS * ROW),  # (UNKNOWNS, ROW) sums of slopes times slopes
        ("light", "f4", 6 * PLANE),  # (6, rows, columns) scratch for uneven light
        ("line", "f4", MAX_GRID + 2 * LANES),  # one padded row of it
        ("levels", "f4", MAX_SIDE * LANES),  # (rows of cells, LANES) grey levels of a candidate
        ("gradient", "f4", ROW),
        ("step", "f4", ROW),
        ("cells", "f4", (MAX_SIDE + 2) * LANES),  # (rows of cells, LANES) lightness
        ("bits", "f4", 4 * MAX_BITS),  # (quarter turns, MAX_BITS) the cells that hold the code
        ("pattern", "f4", MAX_LINES * MAX_LINES),  # (lines, lines) darkness, as drawn
        ("reading", READING),
        ("followed", "i8"),  # how many tracks this frame began with
        ("planned", "i8"),  # how many regions its latest search had
        ("searches", "i8"),  # how many searches it has had
        ("combed", "i8"),  # whether its rows alternate
        ("rejected", "i8"),  # how many fits ever were
        ("grid_start", "f8", 2),  # u and v of the first sample
        ("grid_step", "f8", 2),
        ("drawn_blur", "f8", 3),  # the blur of `drawing`
        ("prior_weight", "f8", UNKNOWNS),  # inverse variance of each unknown's prior
        ("prior_offset", "f8", UNKNOWNS),  # the prior's mean less the current value
        ("curvature", "f8", 2),  # in the middle of the picture, and its growth with the radius squared
        ("lens_sums", "f8", 5),  # the normal equations that give it
        ("columns", "i8"),  # of the sampling grid
        ("rows", "i8"),
    ],
    align=True,
)


def aligned_record(dtype: np.dtype[Any]) -> Records:
    """An array of one zeroed record that starts on a cache line."""
    memory = np.zeros(dtype.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + dtype.itemsize].view(dtype)

"""The renderer's pixel loops. Arguments of these names have the same shape in every kernel:

slopes    (rows + 1, columns + 1, 2) from `ray_slopes`, for the picture or for one tile
eye       (3,) the camera's position
plate     (COLOUR + 3,) a flat shape, indexed by the names below
discs     (plates, 4) x, y, z and radius of a disc that holds each plate throughout the exposure
us, vs    (rows + 1, columns + 1) a tile's pixel corners, in the cells of one plate
shares    (rows, columns) how much of each pixel that plate covers
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from aprilcam.sim.camera import Floats

# Columns of a plate's row; see plates.Plate.
X, Y, Z, YAW, LENGTH, WIDTH, FEATHER, OPACITY, PATTERN, SIDE, COLOUR = range(11)
TILE = 16
LEVEL = 64  # steps of a stored picture in one grey level: dim light must not be rounded before the noise
_FARTHEST_SLOPE = 50.0

Singles = NDArray[np.float32]


@njit(cache=True, nogil=True)
def ray_slopes(
    width: int, height: int, matrix: Floats, rotation: Floats, ideal_over_distorted: Floats, widest: float
) -> Singles:
    """East and north travel for each centimetre of descent, of the ray through every pixel corner.

    `matrix` and `rotation` are (3, 3). `ideal_over_distorted` is (N,), by distorted radius up to `widest`.
    """
    slopes = np.empty((height + 1, width + 1, 2), np.float32)
    last = len(ideal_over_distorted) - 1
    for row in range(height + 1):
        for column in range(width + 1):
            x = (column - 0.5 - matrix[0, 2]) / matrix[0, 0]
            y = (row - 0.5 - matrix[1, 2]) / matrix[1, 1]
            place = math.sqrt(x * x + y * y) / widest * last
            index = min(int(place), last - 1)
            low, high = ideal_over_distorted[index], ideal_over_distorted[index + 1]
            factor = low + (high - low) * (place - index)
            x, y = x * factor, y * factor
            descent = -(rotation[0, 2] * x + rotation[1, 2] * y + rotation[2, 2])
            descent = max(descent, 1 / _FARTHEST_SLOPE)
            for axis in range(2):
                travel = rotation[0, axis] * x + rotation[1, axis] * y + rotation[2, axis]
                slopes[row, column, axis] = travel / descent
    return slopes


@njit(cache=True, inline="always", error_model="numpy")
def _clamped(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@njit(cache=True, inline="always", error_model="numpy")
def _swept(u0: float, v0: float, u1: float, v1: float) -> float:
    """Area of the unit cell left of one edge. Summed round a polygon, it is their exact overlap (Green)."""
    start, end = _clamped(v0), _clamped(v1)
    if start == end:
        return 0.0
    lean = (u1 - u0) / (v1 - v0)
    a, b = u0 + (start - v0) * lean, u0 + (end - v0) * lean
    if abs(b - a) < 1e-7:
        return float(_clamped(a) * (end - start))
    integral = (_clamped(b) ** 2 - _clamped(a) ** 2) / 2 + max(b, 1.0) - max(a, 1.0)
    return float(integral / (b - a) * (end - start))


@njit(cache=True, error_model="numpy")
def _inked_shares(us: Floats, vs: Floats, ink: NDArray[np.uint8], side: int, shares: Floats) -> None:
    """The exact share of each pixel, whose corners are given in cells, that `ink` (cells, cells) covers."""
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            u0, u1 = us[row, column], us[row, column + 1]
            u3, u2 = us[row + 1, column], us[row + 1, column + 1]
            v0, v1 = vs[row, column], vs[row, column + 1]
            v3, v2 = vs[row + 1, column], vs[row + 1, column + 1]
            left, right = math.floor(min(u0, u1, u2, u3)), math.floor(max(u0, u1, u2, u3))
            top, bottom = math.floor(min(v0, v1, v2, v3)), math.floor(max(v0, v1, v2, v3))
            inked = 0
            for j in range(max(top, 0), min(bottom + 1, side)):
                for i in range(max(left, 0), min(right + 1, side)):
                    inked += ink[j, i]
            if inked == 0 or inked == (right - left + 1) * (bottom - top + 1):
                shares[row, column] = inked > 0
                continue
            overlap = 0.0
            for j in range(max(top, 0), min(bottom + 1, side)):
                for i in range(max(left, 0), min(right + 1, side)):
                    if ink[j, i]:
                        overlap += _swept(u0 - i, v0 - j, u1 - i, v1 - j)
                        overlap += _swept(u1 - i, v1 - j, u2 - i, v2 - j)
                        overlap += _swept(u2 - i, v2 - j, u3 - i, v3 - j)
                        overlap += _swept(u3 - i, v3 - j, u0 - i, v0 - j)
            area = ((u2 - u0) * (v3 - v1) - (u3 - u1) * (v2 - v0)) / 2
            shares[row, column] = _clamped(overlap / area) if area != 0 else 0.0


@njit(cache=True, error_model="numpy", fastmath=True)
def _oval_shares(us: Floats, vs: Floats, feather_px: float, shares: Floats) -> None:
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            u0, v0 = us[row, column], vs[row, column]
            u, v = (u0 + us[row + 1, column + 1] - 1) / 2, (v0 + vs[row + 1, column + 1] - 1) / 2
            across = u * (us[row, column + 1] - u0) + v * (vs[row, column + 1] - v0)
            down = u * (us[row + 1, column] - u0) + v * (vs[row + 1, column] - v0)
            edge_width = 2 * feather_px * math.sqrt(across * across + down * down) + 1e-12
            shares[row, column] = _clamped(0.5 + (0.25 - u * u - v * v) / edge_width)


@njit(cache=True, error_model="numpy")
def _to_cells(slopes: Singles, eye: Floats, plate: Floats, us: Floats, vs: Floats) -> None:
    """Where each pixel corner's ray meets the plate. Row 0 of a pattern is its front, column 0 its left."""
    middle, drop = plate[SIDE] / 2, eye[2] - plate[Z]
    from_east, from_north = eye[0] - plate[X], eye[1] - plate[Y]
    cos, sin = math.cos(plate[YAW]), math.sin(plate[YAW])
    per_width, per_length = plate[SIDE] / plate[WIDTH], plate[SIDE] / plate[LENGTH]
    for row in range(us.shape[0]):
        for column in range(us.shape[1]):
            east = from_east + drop * slopes[row, column, 0]
            north = from_north + drop * slopes[row, column, 1]
            us[row, column] = middle + (east * sin - north * cos) * per_width
            vs[row, column] = middle - (east * cos + north * sin) * per_length


@njit(cache=True, error_model="numpy")
def _blend(layers: Singles, shares: Floats, plate: Floats) -> None:
    """Paints the plate on `layers`, which is (channels, rows * columns)."""
    flat, opacity = shares.ravel(), plate[OPACITY]
    for channel in range(len(layers)):
        layer, shade = layers[channel], plate[COLOUR + channel]
        for index in range(len(flat)):
            layer[index] += flat[index] * opacity * (shade - layer[index])


@njit(cache=True)
def _near(slopes: Singles, eye: Floats, discs: Floats, spare_px: float, found: NDArray[np.int64]) -> int:
    """Lists in `found`, (plates,), the discs that a tile may see, and counts them."""
    rows, columns = slopes.shape[0] - 1, slopes.shape[1] - 1
    east, north = slopes[rows // 2, columns // 2, 0], slopes[rows // 2, columns // 2, 1]
    spread = 0.0
    for row in (0, rows):
        for column in (0, columns):
            spread = max(spread, (slopes[row, column, 0] - east) ** 2 + (slopes[row, column, 1] - north) ** 2)
    spread = math.sqrt(spread) * (1.05 + 2 * spare_px / math.hypot(rows, columns))
    count = 0
    for index in range(len(discs)):
        drop = eye[2] - discs[index, 2]
        x, y = eye[0] + drop * east - discs[index, 0], eye[1] + drop * north - discs[index, 1]
        if drop > 0 and x * x + y * y < (discs[index, 3] + drop * spread) ** 2:
            found[count] = index
            count += 1
    return count


@njit(cache=True, nogil=True)
def touched_tiles(slopes: Singles, eye: Floats, discs: Floats, spare_px: float) -> NDArray[np.uint8]:
    """(tile rows, tile columns): 1 where a disc may come within `spare_px` of the tile."""
    height, width = slopes.shape[0] - 1, slopes.shape[1] - 1
    touched = np.zeros((-(-height // TILE), -(-width // TILE)), np.uint8)
    found = np.empty(len(discs), np.int64)
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            corners = slopes[top : top + TILE + 1, left : left + TILE + 1]
            touched[top // TILE, left // TILE] = _near(corners, eye, discs, spare_px, found) > 0
    return touched


@njit(cache=True, nogil=True)
def paint(
    canvas: Singles,
    slopes: Singles,
    eye: Floats,
    instants: Floats,
    discs: Floats,
    patterns: NDArray[np.uint8],
    origin: tuple[int, int],
) -> None:
    """Paints the plates, lowest first, averaged over the instants of the exposure.

    `canvas` is (height, width, channels), the part of the picture from (row, column) `origin`. `instants` is
    (instants, plates, COLOUR + 3) and `patterns` is (patterns, cells, cells).
    """
    height, width, channels = canvas.shape
    found = np.empty(len(discs), np.int64)
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            rows, columns = min(TILE, height - top), min(TILE, width - left)
            y, x = origin[0] + top, origin[1] + left
            corners = slopes[y : y + rows + 1, x : x + columns + 1]
            count = _near(corners, eye, discs, 0.0, found)
            if count == 0:
                continue
            corners = corners.copy()
            us, vs = np.empty((rows + 1, columns + 1)), np.empty((rows + 1, columns + 1))
            shares = np.empty((rows, columns))
            tile = canvas[top : top + rows, left : left + columns]
            bare = tile.transpose(2, 0, 1).copy().reshape(channels, -1)
            total = np.zeros_like(bare)
            for plates in instants:
                layers = bare.copy()
                for index in found[:count]:
                    plate = plates[index]
                    _to_cells(corners, eye, plate, us, vs)
                    if plate[FEATHER] > 0:
                        _oval_shares(us, vs, plate[FEATHER], shares)
                    else:
                        _inked_shares(us, vs, patterns[int(plate[PATTERN])], int(plate[SIDE]), shares)
                    _blend(layers, shares, plate)
                total += layers
            for row in range(rows):
                for column in range(columns):
                    for channel in range(channels):
                        tile[row, column, channel] = total[channel, row * columns + column] / len(instants)


@njit(cache=True, nogil=True, fastmath=True)
def expose(
    levels: NDArray[np.uint16], gain: float, noise: NDArray[np.int8], spread: float
) -> NDArray[np.uint8]:
    """All arrays are (N,). The noise is added before clipping, so saturated paper is flat white."""
    picture = np.empty(len(levels), np.uint8)
    scale, noise_scale = np.float32(gain / LEVEL), np.float32(spread)
    for index in range(len(levels)):
        value = scale * np.float32(levels[index]) + noise_scale * np.float32(noise[index]) + np.float32(0.5)
        picture[index] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return picture

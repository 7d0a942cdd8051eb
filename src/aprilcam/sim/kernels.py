"""The renderer's pixel loops. Arguments of these names have the same shape in every kernel:

lens      a Lens
rays      (2, rows + 1, columns + 1) x and y, at a depth of 1, of the rays through pixel corners
plate     (COLOUR + 3,) how a flat shape looks, indexed by the names below
view      (10,) three rows that take a ray to a plate's cells (u w, v w, w), then its plane's offset
cones     (..., 4) a unit vector in the optical frame, and an angle round it
us, vs    (rows + 1, columns + 1) a tile's pixel corners, in the cells of one plate
shares    (rows, columns) how much of each pixel that plate covers
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from aprilcam.sim.camera import Floats
from aprilcam.sim.coverage_kernels import inked_shares, oval_shares

# Columns of a plate's row; see plates.Plate.
FEATHER, OPACITY, PATTERN, SIDE, ONE_SIDED, COLOUR = range(6)
TILE = 16
LEVEL = 64  # steps of a stored picture in one grey level: dim light must not be rounded before the noise
_FARTHEST_SLOPE = 50.0
_COPLANAR = 1e-6  # plates whose depths differ by a smaller share are painted in their given order
_FAR_CELLS = 1e6

Singles = NDArray[np.float32]


class Lens(NamedTuple):
    focal_px: float
    centre_x: float
    centre_y: float
    widest: float
    ideal_over_distorted: Floats  # by distorted radius, up to `widest`


class Timing(NamedTuple):
    """In knots. The top-left corner's exposure is centred on `first`."""

    first: float
    per_column: float
    per_row: float
    exposure: float
    instants: int


@njit(cache=True, error_model="numpy")
def _ray(lens: Lens, column: float, row: float) -> tuple[float, float]:
    x, y = (column - lens.centre_x) / lens.focal_px, (row - lens.centre_y) / lens.focal_px
    table = lens.ideal_over_distorted
    place = math.sqrt(x * x + y * y) / lens.widest * (len(table) - 1)
    index = min(int(place), len(table) - 2)
    factor = table[index] + (table[index + 1] - table[index]) * (place - index)
    return x * factor, y * factor


@njit(cache=True, nogil=True, error_model="numpy")
def floor_points(width: int, height: int, lens: Lens, rotation: Floats, eye: Floats) -> Singles:
    """(height, width, 2): where each pixel meets the floor. Those above the horizon share one place."""
    points = np.empty((height, width, 2), np.float32)
    for row in range(height):
        for column in range(width):
            x, y = _ray(lens, float(column), float(row))
            descent = -(rotation[0, 2] * x + rotation[1, 2] * y + rotation[2, 2])
            for axis in range(2):
                travel = rotation[0, axis] * x + rotation[1, axis] * y + rotation[2, axis]
                slope = travel / descent if descent > 1 / _FARTHEST_SLOPE else _FARTHEST_SLOPE
                points[row, column, axis] = eye[axis] + eye[2] * slope
    return points


@njit(cache=True, nogil=True, error_model="numpy")
def tile_cones(width: int, height: int, lens: Lens) -> Floats:
    """(tile rows, tile columns, 4): a cone that holds each tile's rays."""
    cones = np.zeros((-(-height // TILE), -(-width // TILE), 4))
    for row in range(cones.shape[0]):
        for column in range(cones.shape[1]):
            left, top, cone = column * TILE - 0.5, row * TILE - 0.5, cones[row, column]
            x, y = _ray(lens, left + TILE / 2, top + TILE / 2)
            cone[2] = 1 / math.sqrt(x * x + y * y + 1)
            cone[0], cone[1] = x * cone[2], y * cone[2]
            for corner in range(4):
                x, y = _ray(lens, left + TILE * (corner % 2), top + TILE * (corner // 2))
                z = 1 / math.sqrt(x * x + y * y + 1)
                chord = math.sqrt((x * z - cone[0]) ** 2 + (y * z - cone[1]) ** 2 + (z - cone[2]) ** 2)
                cone[3] = max(cone[3], 1.05 * chord)
    return cones


@njit(cache=True, error_model="numpy")
def _view_at(views: Floats, knot: float, view: Floats) -> None:
    """`views` is (knots, 10)."""
    index = min(max(int(knot), 0), len(views) - 2)
    for item in range(len(view)):
        view[item] = views[index, item] + (views[index + 1, item] - views[index, item]) * (knot - index)


@njit(cache=True, error_model="numpy", fastmath=True)
def _to_cells(
    rays: Floats, lags: Floats, a: Floats, b: Floats, us: Floats, vs: Floats, nearness: Floats
) -> None:
    """Where each corner's ray meets a plate that moves from view `a` to `b` as its lag goes from 0 to 1.

    `nearness` is the inverse of the depth. Row 0 of a pattern is its front, column 0 its left.
    """
    xs, ys, late = rays[0].ravel(), rays[1].ravel(), lags.ravel()
    flat_us, flat_vs, flat_nearness = us.ravel(), vs.ravel(), nearness.ravel()
    a0, a1, a2, a3, a4, a5, a6, a7, a8, a9 = a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]
    b0, b1, b2, b3, b4, b5, b6, b7, b8, b9 = b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], b[8], b[9]
    for index in range(len(xs)):
        x, y, lag = xs[index], ys[index], late[index]
        u = (1 - lag) * (a0 * x + a1 * y + a2) + lag * (b0 * x + b1 * y + b2)
        v = (1 - lag) * (a3 * x + a4 * y + a5) + lag * (b3 * x + b4 * y + b5)
        w = (1 - lag) * (a6 * x + a7 * y + a8) + lag * (b6 * x + b7 * y + b8) + 1e-30
        flat_us[index] = min(max(u / w, -_FAR_CELLS), _FAR_CELLS)
        flat_vs[index] = min(max(v / w, -_FAR_CELLS), _FAR_CELLS)
        flat_nearness[index] = w / ((1 - lag) * a9 + lag * b9 + 1e-30)


@njit(cache=True, error_model="numpy", fastmath=True)
def _shares(us: Floats, vs: Floats, plate: Floats, patterns: NDArray[np.uint8], shares: Floats) -> bool:
    """False, with `shares` untouched, when the plate misses the tile."""
    left, right, top, bottom = _FAR_CELLS, -_FAR_CELLS, _FAR_CELLS, -_FAR_CELLS
    for row in range(us.shape[0]):
        for column in range(0, us.shape[1], 1 if row in (0, us.shape[0] - 1) else us.shape[1] - 1):
            left, right = min(left, us[row, column]), max(right, us[row, column])
            top, bottom = min(top, vs[row, column]), max(bottom, vs[row, column])
    spare = 0.15 if plate[FEATHER] > 0 else 0.0
    if min(right, bottom) < -spare or max(left, top) > plate[SIDE] + spare:
        return False
    if plate[FEATHER] > 0:
        oval_shares(us, vs, plate[FEATHER], shares)
    elif plate[SIDE] == 1 and min(left, top) >= 0 and max(right, bottom) <= 1:
        shares.fill(1.0)
    else:
        inked_shares(us, vs, patterns[int(plate[PATTERN])], int(plate[SIDE]), shares)
    return True


@njit(cache=True, error_model="numpy")
def _farthest_first(shares: Floats, nearness: Floats, order: NDArray[np.int64]) -> bool:
    """Fills `order`, (layers,), unless the plates cross or reach behind the camera within this tile.

    Nearness is all but linear across a tile, so an order that holds at its four corners holds throughout.
    """
    for layer in range(len(order)):
        place = layer
        while place > 0 and nearness[order[place - 1], 0, 0] > nearness[layer, 0, 0] * (1 + _COPLANAR):
            order[place] = order[place - 1]
            place -= 1
        order[place] = layer
    for row in (0, shares.shape[1]):
        for column in (0, shares.shape[2]):
            behind = 0.0
            for layer in order:
                if nearness[layer, row, column] * (1 + _COPLANAR) <= behind:
                    return False
                behind = nearness[layer, row, column]
    return True


@njit(cache=True, error_model="numpy", fastmath=True)
def _blend(layers: Floats, shares: Floats, plate: Floats) -> None:
    """Paints the plate on `layers`, which is (channels, rows * columns)."""
    flat, opacity = shares.ravel(), plate[OPACITY]
    for channel in range(len(layers)):
        layer, shade = layers[channel], plate[COLOUR + channel]
        for index in range(len(flat)):
            layer[index] += flat[index] * opacity * (shade - layer[index])


@njit(cache=True, error_model="numpy")
def _blend_by_depth(
    layers: Floats, plates: Floats, shown: NDArray[np.int64], shares: Floats, nearness: Floats
) -> None:
    """Paints the plates in each pixel's own order."""
    order, nears = np.empty(len(shown), np.int64), np.empty(len(shown))
    rows, columns = shares.shape[1:]
    for row in range(rows):
        for column in range(columns):
            count = 0
            for layer in range(len(shown)):
                if shares[layer, row, column] <= 0:
                    continue
                a, b = nearness[layer, row, column], nearness[layer, row + 1, column + 1]
                if min(a, b, nearness[layer, row + 1, column], nearness[layer, row, column + 1]) <= 0:
                    continue
                place = count
                while place > 0 and nears[place - 1] > (a + b) * (1 + _COPLANAR):
                    order[place], nears[place] = order[place - 1], nears[place - 1]
                    place -= 1
                order[place], nears[place] = layer, a + b
                count += 1
            for place in range(count):
                index, pixel = shown[order[place]], row * columns + column
                cover = shares[order[place], row, column] * plates[index, OPACITY]
                for channel in range(len(layers)):
                    layers[channel, pixel] += cover * (
                        plates[index, COLOUR + channel] - layers[channel, pixel]
                    )


@njit(cache=True)
def _near(tile: Floats, cones: Floats, spare_px: float, found: NDArray[np.int64]) -> int:
    """Lists in `found`, (plates,), the cones that meet a tile's, and counts them."""
    x, y, z, spread = tile[0], tile[1], tile[2], tile[3] * (1 + math.sqrt(2) * spare_px / TILE)
    count = 0
    for index in range(len(cones)):
        chord_squared = (x - cones[index, 0]) ** 2 + (y - cones[index, 1]) ** 2 + (z - cones[index, 2]) ** 2
        if chord_squared < (cones[index, 3] + spread) ** 2:
            found[count] = index
            count += 1
    return count


@njit(cache=True, nogil=True)
def touched_tiles(tiles: Floats, cones: Floats, spare_px: float) -> NDArray[np.uint8]:
    """(tile rows, tile columns): 1 where a cone may come within `spare_px` of the tile."""
    touched = np.zeros((tiles.shape[0], tiles.shape[1]), np.uint8)
    found = np.empty(len(cones), np.int64)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            touched[row, column] = _near(tiles[row, column], cones, spare_px, found) > 0
    return touched


@njit(cache=True, error_model="numpy")
def _paint_tile(
    tile: Singles,
    top: int,
    left: int,
    lens: Lens,
    timing: Timing,
    instants: int,
    found: NDArray[np.int64],
    views: Floats,
    plates: Floats,
    patterns: NDArray[np.uint8],
) -> None:
    rows, columns, channels = tile.shape
    rays, lags = np.empty((2, rows + 1, columns + 1)), np.empty((rows + 1, columns + 1))
    start = timing.first + top * timing.per_row + left * timing.per_column
    span = rows * timing.per_row + columns * timing.per_column
    for row in range(rows + 1):
        for column in range(columns + 1):
            rays[0, row, column], rays[1, row, column] = _ray(lens, left + column - 0.5, top + row - 0.5)
            lags[row, column] = (row * timing.per_row + column * timing.per_column) / span if span else 0.0
    us, vs = np.empty((rows + 1, columns + 1)), np.empty((rows + 1, columns + 1))
    shares, nearness = np.empty((len(found), rows, columns)), np.empty((len(found), rows + 1, columns + 1))
    shown, early, late = np.empty(len(found), np.int64), np.empty(10), np.empty(10)
    order, bare = np.empty(len(found), np.int64), np.empty((channels, rows * columns))
    for row in range(rows):
        for column in range(columns):
            for channel in range(channels):
                bare[channel, row * columns + column] = tile[row, column, channel]
    total = np.zeros_like(bare)
    for instant in range(instants):
        knot, count = start + timing.exposure * ((instant + 0.5) / instants - 0.5), 0
        for index in found:
            _view_at(views[index], knot, early)
            if plates[index, ONE_SIDED] and early[9] >= 0:
                continue
            _view_at(views[index], knot + span, late)
            _to_cells(rays, lags, early, late, us, vs, nearness[count])
            if _shares(us, vs, plates[index], patterns, shares[count]):
                shown[count] = index
                count += 1
        layers = bare.copy()
        if _farthest_first(shares, nearness, order[:count]):
            for layer in order[:count]:
                _blend(layers, shares[layer], plates[shown[layer]])
        else:
            _blend_by_depth(layers, plates, shown[:count], shares, nearness)
        total += layers
    for row in range(rows):
        for column in range(columns):
            for channel in range(channels):
                tile[row, column, channel] = total[channel, row * columns + column] / instants


@njit(cache=True, nogil=True)
def paint(
    canvas: Singles,
    origin: tuple[int, int],
    lens: Lens,
    tiles: Floats,
    timing: Timing,
    views: Floats,
    cones: Floats,
    moving: NDArray[np.bool_],
    plates: Floats,
    patterns: NDArray[np.uint8],
) -> None:
    """Paints the plates, each pixel averaged over the instants of its own exposure.

    `canvas` is (height, width, channels), the part of the picture from (row, column) `origin`. `views` is
    (plates, knots, 10), `moving` is (plates,) and `patterns` is (patterns, cells, cells).
    """
    y, x = origin
    bottom, right = y + canvas.shape[0], x + canvas.shape[1]
    found = np.empty(len(cones), np.int64)
    for row in range(y // TILE, -(-bottom // TILE)):
        for column in range(x // TILE, -(-right // TILE)):
            count = _near(tiles[row, column], cones, 0.0, found)
            if count == 0:
                continue
            instants = 1
            for index in found[:count]:
                if moving[index]:
                    instants = timing.instants
            top, left = max(row * TILE, y), max(column * TILE, x)
            tile = canvas[top - y : (row + 1) * TILE - y, left - x : (column + 1) * TILE - x]
            _paint_tile(tile, top, left, lens, timing, instants, found[:count], views, plates, patterns)


@njit(cache=True, nogil=True, fastmath=True)
def expose(
    levels: NDArray[np.uint16],
    row_gains: Singles,
    column_gains: Singles,
    noise: NDArray[np.int8],
    spread: float,
) -> NDArray[np.uint8]:
    """`levels` is (rows, columns) and `noise` flat. Noise comes before clipping, so glare is flat white."""
    picture = np.empty(levels.shape, np.uint8)
    noise_scale = np.float32(spread)
    for row in range(len(levels)):
        scale, draws = row_gains[row] / np.float32(LEVEL), noise[row * levels.shape[1] :]
        source, target = levels[row], picture[row]
        for index in range(len(source)):
            value = scale * column_gains[index] * np.float32(source[index])
            value += noise_scale * np.float32(draws[index]) + np.float32(0.5)
            target[index] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
    return picture

"""Reads a tag's part of the picture onto a square grid in the tag's own coordinates."""

import math

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.homography import axes, bounds, half_widths
from aprilcam.vision.pixels import locate, prefetch, surrounding
from aprilcam.vision.simd import (
    LANES,
    Vector,
    greater,
    is_below,
    lesser,
    load,
    load_one,
    ramp,
    store,
    total,
    zeros,
)
from aprilcam.vision.state import MAX_GRID, W_U, W_V, Bytes, Doubles, Floats, Raster, Record, U, V, X, Y

MARGIN_CELLS = 0.5  # the white margin that a tag must have
SPACING_PX = 1.25  # the widest gap between samples that still uses nearly every pixel

Place = tuple[np.float32, np.float32]

# Sixteen points round the unit square: their u, then their v.
_ALONG = np.array([-0.66, -0.22, 0.22, 0.66])
_SIDES = [*_ALONG, 1, 1, 1, 1, *-_ALONG, -1, -1, -1, -1]
_RING = np.array([*_SIDES, *np.roll(_SIDES, 4)], np.float32)


@kernel
def _last_place(picture: Raster) -> Place:
    _, width, height = picture
    return np.float32(width - 1.004), np.float32(height - 1.004)


@kernel
def _locate(width: int, last: Place, work: Record, at: int, x: Vector, y: Vector) -> Vector:
    """Takes the nearest points within the picture. Returns how far away they are, squared."""
    near_x, near_y = lesser(greater(x, 0.0), last[0]), lesser(greater(y, 0.0), last[1])
    right, down = locate(work.places, at, width, near_x, near_y)
    store(work.fractions, 2 * at, right)
    store(work.fractions, 2 * at + LANES, down)
    return (x - near_x) * (x - near_x) + (y - near_y) * (y - near_y)


@kernel
def _interpolate(picture: Raster, work: Record, count: int, levels: Floats) -> tuple[float, float]:
    """Sets `levels` at the first `count` points located. Returns their mean and deviation."""
    pixels, width, _ = picture
    sums = squares = zeros()
    for at in range(0, count, LANES):
        upper, upper_right, lower, lower_right = surrounding(pixels, width, work.places, at)
        right = load(work.fractions, 2 * at)
        upper += (upper_right - upper) * right
        lower += (lower_right - lower) * right
        level = upper + (lower - upper) * load(work.fractions, 2 * at + LANES)
        store(levels, at, level)
        sums += level
        squares += level * level
    mean = total(sums) / count
    return mean, math.sqrt(max(total(squares) / count - mean * mean, 0.01))


@kernel
def read_points(picture: Raster, pose: Doubles, work: Record, vectors: int) -> None:
    """Sets `work.point_levels` from the first vectors of `work.points`, in the tag's coordinates."""
    xu, xv, yu, yv = axes(pose)
    for at in range(0, vectors * LANES, LANES):
        u, v = load(work.points, 2 * at), load(work.points, 2 * at + LANES)
        depth = 1.0 / (u * pose[W_U] + v * pose[W_V] + 1.0)
        x, y = (u * xu + v * xv) * depth + pose[X], (u * yu + v * yv) * depth + pose[Y]
        _locate(picture[1], _last_place(picture), work, at, x, y)
    _interpolate(picture, work, vectors * LANES, work.point_levels)


@kernel
def set_points(work: Record, vector: int, u: Vector, v: Vector) -> None:
    store(work.points, 2 * vector * LANES, u)
    store(work.points, (2 * vector + 1) * LANES, v)


@kernel
def set_ring(work: Record, vector: int, reach: float) -> None:
    set_points(work, vector, load(_RING, 0) * reach, load(_RING, LANES) * reach)


@kernel
def prefetch_tag(picture: Raster, track: Record) -> None:
    """Called a tag ahead, since waiting for a new frame's pixels takes longer than interpolating them."""
    pixels, width, height = picture
    for at in range(0, len(track.covariance), LANES):
        prefetch(track.covariance, at)
    left, top, right, bottom = bounds(track.pose, 1.3)
    if track.level == 0 and 0.0 <= left < right < width and 0.0 <= top < bottom < height:
        for start in range(int(top) * width, int(bottom) * width, width):
            prefetch(pixels, start + int(left))
            prefetch(pixels, start + int(right))


@kernel
def halve(source: Bytes, start: int, stride: int, target: Bytes, width: int, height: int, pitch: int) -> None:
    """Averages 2 x 2 blocks of a flat picture. `target` is (height, pitch), flat, and may be `source`."""
    for y in range(height):
        upper = source[start + 2 * y * stride :]
        lower = source[start + (2 * y + 1) * stride :]
        row = target[y * pitch :]
        for x in range(width):
            row[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2


@kernel
def choose_grid(track: Record, finest: int) -> None:
    """About one sample a pixel, after halving a tag that would need more than `finest` across."""
    xu, xv, yu, yv = axes(track.pose)
    span = 2.0 * (1.0 + 2.0 * track.margin / track.side) / SPACING_PX
    columns, rows = span * math.sqrt(xu * xu + yu * yu), span * math.sqrt(xv * xv + yv * yv)
    # The nearest part of a tilted tag needs the densest samples.
    nearest = 1.0 / (1.0 - abs(track.pose[W_U]) - abs(track.pose[W_V])) ** 2
    narrowest = min(half_widths(track.pose))
    track.level = 0
    while max(columns, rows) > finest and narrowest > 2.5 * track.side:
        columns, rows, narrowest = columns / 2, rows / 2, narrowest / 2
        track.level += 1
    least = 2 * track.side + 2
    track.columns = min(
        MAX_GRID, LANES * math.ceil(max(columns * max(1.0, 0.9 * nearest), least - 2) / LANES)
    )
    track.rows = min(MAX_GRID, max(math.ceil(rows * nearest * 1.08), least))


@kernel
def set_grid(work: Record, columns: int, rows: int, step_u: float, step_v: float) -> None:
    work.columns, work.rows = columns, rows
    work.grid_start[U], work.grid_step[U] = -0.5 * (columns - 1) * step_u, step_u
    work.grid_start[V], work.grid_step[V] = -0.5 * (rows - 1) * step_v, step_v


@kernel
def set_track_grid(track: Record, work: Record) -> None:
    span = 2.0 + 4.0 * track.margin / track.side
    set_grid(work, track.columns, track.rows, span / track.columns, span / track.rows)


@kernel
def shrink(picture: Raster, track: Record, patch: Bytes) -> tuple[Raster, int, int]:
    """Fills `patch` with the tag's surroundings at its level. Returns them, and their left and top."""
    pixels, width, height = picture
    left, top, right, bottom = bounds(track.pose, 1.3)
    room = 4 << track.level
    x, y = max(0, int(left) - room), max(0, int(top) - room)
    across = max(0, min(width, int(right) + room) - x) >> 1
    down = max(0, min(height, int(bottom) + room) - y) >> 1
    halve(pixels, y * width + x, width, patch, across, down, across)
    for _ in range(1, track.level):
        halve(patch, 0, across, patch, across >> 1, down >> 1, across >> 1)
        across, down = across >> 1, down >> 1
    return (patch, max(across, 2), max(down, 2)), x, y


@kernel
def sample(
    picture: Raster, left: int, top: int, level: int, track: Record, work: Record
) -> tuple[float, float]:
    """Fills `samples` and `inside` from a picture that starts at (left, top). Returns mean and deviation."""
    width, pose, scale = picture[1], track.pose, 1.0 / (1 << level)
    xu, xv, yu, yv = axes(pose)
    xu, xv, yu, yv = xu * scale, xv * scale, yu * scale, yv * scale
    centre_x, centre_y = (pose[X] - left + 0.5) * scale - 0.5, (pose[Y] - top + 0.5) * scale - 0.5
    tilt_u, tilt_v, bend_u, bend_v = pose[W_U], pose[W_V], track.bend[U], track.bend[V]
    first_u, first_v = work.grid_start[U], work.grid_start[V]
    step_u, step_v = work.grid_step[U], work.grid_step[V]
    columns, rows = work.columns, work.rows
    # The homography's three sums are each a term of the column plus a term of the row.
    terms = work.row_terms
    for row in range(rows):
        along = first_v + row * step_v
        bulge = 0.5 * along * along - 1.0
        u, v = bulge * bend_u, bulge * bend_v + along
        depth = u * tilt_u + v * tilt_v + 1.0
        terms[3 * row], terms[3 * row + 1], terms[3 * row + 2] = u * xu + v * xv, u * yu + v * yv, depth
    centre, last = (np.float32(centre_x), np.float32(centre_y)), _last_place(picture)
    for column in range(0, columns, LANES):
        straight = (ramp() + column) * step_u + first_u
        us, vs = straight + straight * straight * (0.5 * bend_u), straight * straight * (0.5 * bend_v)
        xs, ys, depths = us * xu + vs * xv, us * yu + vs * yv, us * tilt_u + vs * tilt_v
        for row in range(rows):
            nearness = 1.0 / (depths + load_one(terms, 3 * row + 2))
            x = (xs + load_one(terms, 3 * row)) * nearness + centre[0]
            y = (ys + load_one(terms, 3 * row + 1)) * nearness + centre[1]
            beyond = _locate(width, last, work, row * columns + column, x, y)
            store(work.inside, row * columns + column, is_below(beyond, 0.25**2))
    return _interpolate(picture, work, columns * rows, work.samples)

"""Looks for a known pattern near where it was expected, when the prediction is too far off for a fit."""

import math
from itertools import product

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import draw
from aprilcam.vision.homography import half_widths, is_plausible, move
from aprilcam.vision.sampling import sample, set_grid
from aprilcam.vision.simd import LANES, greater, highest, is_below, load, load_one, ramp, store, zeros
from aprilcam.vision.state import LAYERS, Raster, Record, U, V

SHIFTS = 2 * LANES  # half a cell apart, along each axis
TURN_STEP = 0.16
TURNS = 9
COLUMNS = 4 * LANES
LIKELY, CERTAIN = 0.6, 0.88  # correlations
_LEAPS = np.array(sorted(product(range(-2, 3), repeat=2), key=lambda leap: math.hypot(*leap)))


@kernel
def _draw_cells(track: Record, work: Record) -> None:
    """Sets `work.cells` to the blurred pattern and its margin, one value a cell, with mean 0 and length 1."""
    size, cell = track.side + 2, 2.0 / track.side
    set_grid(work, LANES, size, cell, cell)
    work.grid_start[U] = work.grid_start[V]
    half_u, half_v = half_widths(track.pose)
    draw(track, work, half_u, half_v)
    sums = squares = 0.0
    for row in range(size):
        for column in range(size):
            dark = work.drawing[LAYERS * row * LANES + column]
            sums, squares = sums + dark, squares + dark * dark
    mean = sums / (size * size)
    scale = 1.0 / math.sqrt(squares - sums * mean)
    for row in range(size):
        for column in range(size):
            work.cells[row * LANES + column] = (mean - work.drawing[LAYERS * row * LANES + column]) * scale


@kernel
def _best_shift(work: Record, size: int, mean: float, faintest: float) -> tuple[float, int, int]:
    samples, row_sums = work.samples, work.light
    for at in range(0, work.rows * SHIFTS, LANES):
        sums = squares = zeros()
        for column in range(size):
            level = load(samples, at // SHIFTS * COLUMNS + at % SHIFTS + 2 * column) - mean
            sums, squares = sums + level, squares + level * level
        store(row_sums, 2 * at, sums)
        store(row_sums, 2 * at + LANES, squares)
    best, best_x, best_y = 0.0, 0, 0
    for y in range(SHIFTS):
        # The cells sum to 0, so the mean drops out of the products.
        left = right = zeros()
        for row in range(size):
            row_left = row_right = zeros()
            for column in range(size):
                at, cell = (y + 2 * row) * COLUMNS + 2 * column, load_one(work.cells, row * LANES + column)
                row_left += load(samples, at) * cell
                row_right += load(samples, at + LANES) * cell
            left, right = left + row_left, right + row_right
        for x in range(0, SHIFTS, LANES):
            products = right if x else left
            sums = squares = zeros()
            for row in range(size):
                at = 2 * ((y + 2 * row) * SHIFTS + x)
                sums, squares = sums + load(row_sums, at), squares + load(row_sums, at + LANES)
            energy = greater(squares - sums * sums * (1.0 / (size * size)), (faintest * size) ** 2)
            scores = greater(products, 0.0) * products / energy
            top = highest(scores)
            if top > best:
                best, best_x, best_y = top, x + int(highest((1.0 - is_below(scores, top)) * ramp())), y
    return math.sqrt(best), best_x, best_y


@kernel
def _prepare(track: Record, work: Record) -> tuple[int, float]:
    """Returns the cells across the pattern with its margin, and the step between shifts."""
    _draw_cells(track, work)
    size, step = track.side + 2, 1.0 / track.side
    set_grid(work, COLUMNS, SHIFTS + 2 * size - 2, step, step)
    work.grid_start[U] = work.grid_start[V] = -(SHIFTS // 2 + size - 1) * step
    return size, step


@kernel
def leap_to_best_match(picture: Raster, track: Record, work: Record) -> None:
    """Moves the track, without turning it, to the best match within forty cells."""
    if not is_plausible(track.pose, picture):
        return
    size, step = _prepare(track, work)
    best, best_u, best_v, u, v = LIKELY, 0.0, 0.0, 0.0, 0.0
    for window in range(len(_LEAPS)):
        next_u, next_v = _LEAPS[window, U] * SHIFTS * step, _LEAPS[window, V] * SHIFTS * step
        move(track.pose, next_u - u, next_v - v, 0.0)
        u, v = next_u, next_v
        mean, _ = sample(picture, 0, 0, 0, track, work)
        score, x, y = _best_shift(work, size, mean, 0.3 * track.spread)
        if score > best:
            best, best_u, best_v = score, u + (x - SHIFTS // 2) * step, v + (y - SHIFTS // 2) * step
        if best > CERTAIN:
            break
    move(track.pose, best_u - u, best_v - v, 0.0)


@kernel
def recover(picture: Raster, track: Record, work: Record, turns: int, turn_step: float) -> bool:
    """Moves the track to the best match within eight cells and some turns either way, if one is likely."""
    if not is_plausible(track.pose, picture):
        return False
    size, step = _prepare(track, work)
    best, best_x, best_y, best_angle, angle = LIKELY, -1, 0, 0.0, 0.0
    for turn in range(turns):
        wanted = (turn + 1) // 2 * (turn_step if turn % 2 else -turn_step)
        move(track.pose, 0.0, 0.0, wanted - angle)
        angle = wanted
        mean, _ = sample(picture, 0, 0, 0, track, work)
        score, x, y = _best_shift(work, size, mean, 0.3 * track.spread)
        if score > best:
            best, best_x, best_y, best_angle = score, x, y, angle
        if best > CERTAIN:
            break
    if best_x < 0:
        return False
    move(track.pose, 0.0, 0.0, best_angle - angle)
    move(track.pose, (best_x - SHIFTS // 2) * step, (best_y - SHIFTS // 2) * step, 0.0)
    return True

"""Takes one soft spot of reflected light out of a tag's samples."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.lighting import whiteness
from aprilcam.vision.simd import LANES, Vector, greater, is_below, load, ramp, store, total, zeros
from aprilcam.vision.state import Record, U, V

SATURATED = 247.0  # grey level
NARROWEST_GLINT, WIDEST_GLINT = 0.33, 1.6  # standard deviations in cells


@kernel
def _spot(track: Record, work: Record, row: int, column: int) -> tuple[Vector, Vector, float]:
    """The glint's shape, and the samples' place in its standard deviations."""
    u = ((ramp() + column) * work.grid_step[U] + (work.grid_start[U] - track.glint_at[U])) * (
        1.0 / track.glint_width
    )
    v = (work.grid_start[V] + row * work.grid_step[V] - track.glint_at[V]) / track.glint_width
    bell = greater(1.0 - (u * u + v * v) * (1 / 32), 0.0)
    for _ in range(4):
        bell *= bell
    return bell, u, v


@kernel
def _find_glint(track: Record, work: Record) -> None:
    """Starts it on the cell whose middle is lightest for its colour."""
    cell, track.glint = 2.0 / track.side, 0.0
    track.glint_width = 0.6 * cell
    for index in range(track.side * track.side):
        u, v = (index % track.side + 0.5) * cell - 1.0, (index // track.side + 0.5) * cell - 1.0
        column = min(max(int((u - work.grid_start[U]) / work.grid_step[U]), 0), work.columns - 2)
        row = min(max(int((v - work.grid_start[V]) / work.grid_step[V]), 0), work.rows - 2)
        excess = 0.0
        for corner in range(4):
            excess += 0.25 * work.light[(row + corner // 2) * work.columns + column + corner % 2]
        if excess > track.glint:
            track.glint, track.glint_at[U], track.glint_at[V] = excess, u, v


@kernel
def _step_glint(track: Record, work: Record) -> None:
    """Its four unknowns have nearly orthogonal slopes, so each takes a Newton step of its own."""
    height = across = down = width = errors = weights = zeros()
    for row in range(work.rows):
        for column in range(0, work.columns, LANES):
            here = row * work.columns + column
            bell, u, v = _spot(track, work, row, column)
            residual = load(work.light, here) - bell * track.glint
            clipped = is_below(SATURATED, load(work.samples, here)) * is_below(residual, 0.0)
            force = residual * bell * (1.0 - clipped)
            height += force
            across += force * u
            down += force * v
            width += force * (u * u + (v * v - 1.0))
            errors += force * residual
            weights += bell * bell
    energy, cell = total(weights) + 1e-6, 2.0 / track.side
    scale = 1.0 / (energy * max(track.glint, 0.3))
    growth = min(max(total(width) * scale, -0.3), 0.3)
    track.glint_at[U] += track.glint_width * min(max(2.0 * total(across) * scale, -0.6), 0.6)
    track.glint_at[V] += track.glint_width * min(max(2.0 * total(down) * scale, -0.6), 0.6)
    wanted = min(max(track.glint_width * (1.0 + growth), NARROWEST_GLINT * cell), WIDEST_GLINT * cell)
    track.glint = min(max(track.glint * track.glint_width / wanted + total(height) / energy, 0.0), 3.0)
    track.glint_width, track.glint_residual = wanted, math.sqrt(total(errors) / (2.0 * energy))


@kernel
def remove_glint(track: Record, work: Record, afresh: bool) -> None:
    """Fits a Gaussian spot to the light that the pattern leaves unexplained, and subtracts it."""
    odds = math.exp(track.tone)
    for here in range(0, work.rows * work.columns, LANES):
        seen = (load(work.samples, here) - track.black) * (1.0 / track.gain)
        store(work.light, here, seen - whiteness(work, here, odds))
    if afresh:
        _find_glint(track, work)
    for _ in range(4):
        _step_glint(track, work)
    for row in range(work.rows):
        for column in range(0, work.columns, LANES):
            here = row * work.columns + column
            level, lift = load(work.samples, here), _spot(track, work, row, column)[0] * track.glint
            # A saturated sample shows only the part of the glint that fitted under the limit.
            lift -= is_below(SATURATED, level) * greater(lift - load(work.light, here), 0.0)
            store(work.samples, here, level - lift * track.gain)

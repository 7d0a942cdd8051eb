"""Takes uneven light out of a tag's samples, so that the fit sees an evenly lit tag.

The fit's own light is a plane. PATCHY lets white take any level from place to place: shadows, stripes of sun,
a missing margin. GLINT is in glints.py. Both are held to what light can do, so that a wrong
cell still leaves a residual.
"""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import DARK
from aprilcam.vision.simd import (
    LANES,
    Vector,
    greater,
    is_below,
    lesser,
    load,
    lowest,
    ramp,
    store,
    total,
    zeros,
)
from aprilcam.vision.state import LAYERS, PLANE, UU, VV, Record, U, V

EVEN, PATCHY, GLINT = range(3)

# Shares of the contrast in full light.
DEEPEST_SHADE = 0.11  # white is never darker
LEAST_CONTRAST = 0.2  # against which light in a black cell is judged
UNEVEN = 0.65  # a lower `evenness` is more than a plane of light explains
FAINTLY_UNEVEN, EVEN_AGAIN = 0.85, 0.88  # the first may be a light shadow, or a plane
PATCHY_BLUR_CELLS = 0.45  # with more blur, no sample is purely white

DISTRUST = 45.0  # a sample counts half where the nearby whites' relative variance is the inverse of this

_TAPS = (1.0, 2.0, 2.0, 2.0, 1.0)


@kernel
def relight(track: Record, lighting: int) -> None:
    if lighting != track.lighting:
        track.lighting, track.variance, track.checked_misfit = lighting, 0.0, 0.0


@kernel
def light_is_even_again(track: Record) -> bool:
    """A thin margin looks even too, so patchy light is questioned only now and then."""
    if track.lighting == PATCHY:
        return bool(track.evenness > EVEN_AGAIN and track.age % 8 == 0)
    return bool(track.glint < 0.1)


@kernel
def whiteness(work: Record, here: int, odds: float) -> Vector:
    light = lesser(greater(1.0 - load(work.drawing, LAYERS * here + DARK), 0.0), 1.0)
    return light * odds / (light * (odds - 1.0) + 1.0)


@kernel
def _as_printed(track: Record, work: Record, here: int, odds: float) -> tuple[Vector, Vector]:
    """The pattern's whiteness and the picture's level, undoing a negative: shadows darken paper, not ink."""
    negative = 0.5 - 0.5 * track.polarity
    white, level = whiteness(work, here, odds), load(work.samples, here)
    return white * track.polarity + negative, level * track.polarity + 255.0 * negative


@kernel
def _purity(share: Vector) -> Vector:
    cube = share * share * share
    return cube * cube


@kernel
def _mean_levels(track: Record, work: Record, odds: float) -> tuple[float, float, float]:
    """Black, white, and white where the light is strong."""
    blacks = black_weights = whites = white_weights = squares = zeros()
    for here in range(0, work.rows * work.columns, LANES):
        white, level = _as_printed(track, work, here, odds)
        as_black, as_white = _purity(1.0 - white), _purity(white)
        blacks += as_black * level
        black_weights += as_black
        whites += as_white * level
        white_weights += as_white
        squares += as_white * level * level
    black, white = total(blacks) / total(black_weights), total(whites) / total(white_weights)
    deviation = math.sqrt(max(total(squares) / total(white_weights) - white * white, 0.0))
    return black, white, white + deviation


@kernel
def _smooth(work: Record, plane: int, across: int, down: int) -> None:
    """Blurs one of `work.light` into the next, with taps so many samples apart."""
    columns, rows, light, line = work.columns, work.rows, work.light, work.line
    store(line, 0, zeros())
    store(line, LANES + columns, zeros())
    for row in range(rows):
        for column in range(0, columns, LANES):
            sums = zeros()
            for tap in range(len(_TAPS)):
                if 0 <= row + (tap - 2) * down < rows:
                    sums += (
                        load(light, plane * PLANE + (row + (tap - 2) * down) * columns + column) * _TAPS[tap]
                    )
            store(line, LANES + column, sums)
        for column in range(0, columns, LANES):
            sums = zeros()
            for tap in range(len(_TAPS)):
                sums += load(line, LANES + column + (tap - 2) * across) * _TAPS[tap]
            store(light, (plane + 1) * PLANE + row * columns + column, sums)


@kernel
def _local_level(work: Record, plane: int, here: int, usual: float) -> Vector:
    weighted, weights = load(work.light, plane * PLANE + here), load(work.light, (plane + 1) * PLANE + here)
    return (weighted + 0.02 * usual) / (weights + 0.02)


@kernel
def _is_outside(work: Record, row: int, column: int) -> Vector:
    u = (ramp() + column) * work.grid_step[U] + work.grid_start[U]
    v = work.grid_start[V] + row * work.grid_step[V]
    return is_below(1.0, greater(u * u, v * v))


@kernel
def _dimmest_whites(
    track: Record, work: Record, odds: float, usual: float, bright: float
) -> tuple[float, float]:
    """Within the pattern, and in its margin."""
    inside = beyond = zeros() + bright
    for row in range(work.rows):
        for column in range(0, work.columns, LANES):
            here, outside = row * work.columns + column, _is_outside(work, row, column)
            impure = is_below(_as_printed(track, work, here, odds)[0], 0.85)
            level = _local_level(work, 1, here, usual) + impure * bright
            inside, beyond = (
                lesser(inside, level + outside * bright),
                lesser(beyond, level + (1.0 - outside) * bright),
            )
    return lowest(inside), lowest(beyond)


@kernel
def level_patches(track: Record, work: Record, half_u: float, half_v: float) -> None:
    """Measures each sample between the black and the white nearest to it. Sets `evenness` and `trust`."""
    odds, light, count = math.exp(track.tone), work.light, work.rows * work.columns
    black, usual, bright = _mean_levels(track, work, odds)
    contrast = max(bright - black, 1.0)
    floor = black + DEEPEST_SHADE * contrast
    for here in range(0, count, LANES):
        white, level = _as_printed(track, work, here, odds)
        as_white, as_black = _purity(white), _purity(1.0 - white)
        as_black *= as_black
        paper = greater((level - black) / greater(white, 0.1) + black, floor)
        store(light, here, as_white * paper)
        store(light, PLANE + here, as_white)
        store(light, 2 * PLANE + here, as_black * lesser(level, floor + 0.1 * contrast))
        store(light, 3 * PLANE + here, as_black)
        store(light, 4 * PLANE + here, as_white * (paper - black) * (paper - black))
    across = min(LANES // 2, int(1.0 + 0.9 * math.sqrt(track.blur[UU]) / (half_u * work.grid_step[U])))
    down = min(LANES // 2, int(1.0 + 0.9 * math.sqrt(track.blur[VV]) / (half_v * work.grid_step[V])))
    for plane in range(4, -1, -1):
        _smooth(work, plane, across, down)
    inside, beyond = _dimmest_whites(track, work, odds, usual, bright)
    dimmest = min(inside, beyond)
    ceiling = black + 0.45 * (dimmest - black)
    faintest = max(dimmest, ceiling + LEAST_CONTRAST * contrast)
    offset = 0.0 if track.polarity > 0.0 else 255.0
    for row in range(work.rows):
        for column in range(0, work.columns, LANES):
            here, outside = row * work.columns + column, _is_outside(work, row, column)
            white, level = _as_printed(track, work, here, odds)
            as_white, as_black = _purity(white * white), _purity(_purity(1.0 - white))
            high, low = (
                _local_level(work, 1, here, usual),
                lesser(_local_level(work, 3, here, black), ceiling),
            )
            # Where the whites nearby differ, an edge's place depends on which of them it borders.
            weights = load(light, 2 * PLANE + here)
            above = load(light, PLANE + here) - weights * black
            variance = load(light, 5 * PLANE + here) * weights / greater(above * above, 1e-6) - 1.0
            store(work.trust, here, 1.0 / (greater(variance, 0.0) * DISTRUST + 1.0))
            high += (greater(level, floor) - high) * as_white + (faintest - high) * as_black
            low += (lesser(level, ceiling) - low) * as_black
            seen = lesser(greater((level - low) / greater(high - low, 0.05 * contrast), -0.2), 1.2)
            # The margin may be thin, with anything beyond it.
            seen += (white - seen) * (as_white if track.polarity > 0.0 else as_black) * outside
            store(work.samples, here, (seen * (usual - black) + black) * track.polarity + offset)
    track.black = black if track.polarity > 0.0 else 255.0 - usual
    track.gain, track.surround = usual - black, 0.0
    track.evenness, track.inner_evenness = (dimmest - black) / contrast, (inside - black) / (beyond - black)
    for index in range(4):
        track.shading[index] = 0.0

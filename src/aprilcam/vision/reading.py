"""A quick reading of a candidate's cells, which says whether a fit is worth its cost and with which code."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.codebook import best_code, spare_bits
from aprilcam.vision.lighting import EVEN, GLINT, PATCHY
from aprilcam.vision.sampling import read_points, set_points, set_ring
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
from aprilcam.vision.state import Doubles, Floats, Raster, Record

OFFSET_CELLS = 0.2  # of each cell's four samples from its centre
LONG_CODE_BITS = 36  # so few shapes are near such a code that a wider gate costs few fits


@kernel
def survey(picture: Raster, pose: Doubles, book: Record, work: Record) -> None:
    """Sets `work.levels` to each cell's mean level, and `work.reading` to what they have in common."""
    side, cell, reading = book.side, 2.0 / book.side, work.reading
    columns, offset = (ramp() + 0.5) * cell - 1.0, OFFSET_CELLS * cell
    for row in range(side):
        for corner in range(4):
            v = zeros() + ((row + 0.5) * cell - 1.0 + (offset if corner > 1 else -offset))
            set_points(work, 4 * row + corner, columns + (offset if corner % 2 else -offset), v)
    set_ring(work, 4 * side, (book.across + 0.8) / side)
    read_points(picture, pose, work, 4 * side + 1)
    within = zeros()
    for row in range(side):
        sums = squares = zeros()
        for corner in range(4):
            level = load(work.point_levels, (4 * row + corner) * LANES)
            sums += level
            squares += level * level
        store(work.levels, row * LANES, sums * 0.25)
        within += (squares * 0.25 - sums * sums * 0.0625) * is_below(ramp(), side)
    blacks = black_squares = count = sums_of_all = squares_of_all = top = 0.0
    for row in range(side):
        for column in range(side):
            level, dark = work.levels[row * LANES + column], book.dark[row * side + column]
            blacks, black_squares, count = (
                blacks + dark * level,
                black_squares + dark * level * level,
                count + dark,
            )
            sums_of_all, squares_of_all, top = (
                sums_of_all + level,
                squares_of_all + level * level,
                max(top, level),
            )
    reading.black, reading.contrast = blacks / count, max(top - blacks / count, 1.0)
    between = squares_of_all - sums_of_all * sums_of_all / (side * side)
    reading.roughness = math.sqrt(max(total(within), 0.0) / max(between, 1.0))
    margin = load(work.point_levels, 4 * side * LANES)
    reading.paper = max(total(margin) / LANES - reading.black, 1.0)
    full = max(reading.contrast, reading.paper)
    reading.border = math.sqrt(max(black_squares / count - reading.black**2, 0.0)) / full
    reading.darkest_margin = (lowest(margin) - reading.black) / full


@kernel
def may_be_a_tag(work: Record, book: Record, lighting: int) -> bool:
    """After a survey, and whatever the code."""
    reading = work.reading
    if lighting == GLINT:
        return bool(book.polarity > 0.0 and reading.border < 0.12 and 0.05 < reading.roughness < 0.4)
    if lighting == PATCHY:
        # A shadow changes a white border far more than a black one.
        uneven_border = 0.6 if book.polarity < 0.0 else 0.3 if book.bits >= LONG_CODE_BITS else 0.2
        return bool(reading.border < uneven_border and reading.roughness < 0.9)
    return bool(reading.roughness + 0.5 * reading.border < 0.9)


@kernel
def _in_patchy_light(picture: Raster, pose: Doubles, book: Record, work: Record, row: int) -> Vector:
    """Anything as light as the margin's darkest part is paper. Cells' centres have the least stray light."""
    reading, cell = work.reading, 2.0 / book.side
    set_points(work, 0, (ramp() + 0.5) * cell - 1.0, zeros() + ((row + 0.5) * cell - 1.0))
    read_points(picture, pose, work, 1)
    level = load(work.point_levels, 0) - reading.black
    if book.polarity < 0.0:
        level = lesser(greater(reading.contrast - level, 0.0) * (3.0 / reading.contrast), 1.0)
        return 0.0 - level * level
    dimmest = min(max(0.9 * reading.darkest_margin, 0.12), 0.4) * max(reading.contrast, reading.paper)
    level = lesser(greater(level, 0.0) * (1.0 / min(dimmest, 0.8 * reading.contrast)), 1.0)
    return level * level


@kernel
def _untidiness(reading: Record, book: Record, lighting: int) -> float:
    untidiness = reading.roughness + 0.5 * reading.border
    if lighting == PATCHY and book.polarity < 0.0:
        untidiness = reading.roughness
    elif lighting == PATCHY and reading.darkest_margin < 0.3:
        untidiness *= 0.6  # a shadow's edge crosses cells
    elif lighting == EVEN and reading.contrast < 0.95 * reading.paper:
        untidiness *= 0.6  # so blurred that no cell is as white as the margin
    return float(untidiness)


@kernel
def _tolerance(spare: float) -> float:
    return 0.55 + 0.012 * spare


@kernel
def guess(
    picture: Raster,
    pose: Doubles,
    work: Record,
    book: Record,
    codes: Floats,
    lighting: int,
    most_doubt: float,
) -> tuple[int, int, float, float]:
    """After a survey: the likeliest number, its quarter turns, its correlation, and the doubt.

    A tag's doubt is seldom over 1. It grows with the cells that differ from the code, the more so for a short
    code, and with signs that the grid is not the picture's. The codes are not tried if the doubt must be
    over `most_doubt`.
    """
    untidiness = _untidiness(work.reading, book, lighting)
    if untidiness > most_doubt * _tolerance(spare_bits(book, 0)):
        return 0, 0, 0.0, math.inf
    reading = work.reading
    for row in range(book.side):
        level = greater(load(work.levels, row * LANES) - reading.black, 0.0)
        if lighting == PATCHY:
            level = _in_patchy_light(picture, pose, book, work, row)
        elif lighting == GLINT:  # anything well below the paper is ink
            level = lesser(level * (1.0 / min(reading.paper, reading.contrast)), 1.0)
            level *= level * level
        store(work.cells, row * LANES, level)
    number, turns, correlation = best_code(work, book, codes)
    spare = spare_bits(book, number)
    differing = max((_crispness(work, book.bits) - correlation) * book.bits / 2, 0.0)
    untidiness += 2.5 * differing / spare
    # Flat cells leave no excuse for one that differs.
    allowed = 0.15 * spare * min(1.0, 0.4 + 4.0 * reading.roughness)
    doubt = max(untidiness / _tolerance(spare), differing / allowed, (1.0 - correlation) / 0.3)
    return number, turns, correlation, doubt


@kernel
def _crispness(work: Record, count: int) -> float:
    """The correlation of `work.bits` with themselves rounded to black or white: about a code's best."""
    sums = squares = light = lights = 0.0
    low, high = math.inf, -math.inf
    for value in work.bits[:count]:
        sums, squares, low, high = sums + value, squares + value * value, min(low, value), max(high, value)
    middle = 0.5 * sums / count + 0.25 * (low + high)
    for value in work.bits[:count]:
        light, lights = light + value * (value > middle), lights + (value > middle)
    spreads = (squares - sums * sums / count) * (lights - lights * lights / count)
    return (light - sums * lights / count) / math.sqrt(max(spreads, 1e-12))

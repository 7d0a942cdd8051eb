"""Decides whether an aligned pattern is really what the picture shows."""

import math

from aprilcam.vision.alignment import sample_variance
from aprilcam.vision.compiling import kernel
from aprilcam.vision.drawing import CELL, V_AXIS, blur_axes, draw_profiles
from aprilcam.vision.homography import bounds, half_widths
from aprilcam.vision.occlusion import CLEAR, COVERED, UNSURE, second_opinion
from aprilcam.vision.simd import LANES, load, load_one, store, total, zeros
from aprilcam.vision.state import MAX_GRID, MAX_SIDE, Bytes, Record, Records

STRONG_CODE_BITS = 16.0
BENEFIT_OF_DOUBT = 1.9
PLAIN_EDGES = 12
SHAPELESS_BLUR_CELLS = 0.35


@kernel
def read_cells(track: Record, work: Record, side: int) -> tuple[float, float, int, float]:
    """Sets `work.cells` to each cell's lightness: the pattern's, corrected by the residuals over that cell.

    Returns how far cells lean toward the other colour (1 is all the way): RMS, the worst, and how many are
    past halfway. Last comes the variance that independent samples would need, to lean so far by chance.
    """
    columns, rows, profiles = work.columns, work.rows, work.profiles
    half_u, half_v = half_widths(track.pose)
    for axis in range(2):
        draw_profiles(work, side, axis, 0.0, math.sqrt(track.blur[axis]) / (half_v if axis else half_u), 0.0)
    middle, energy, energy_v = side // 2 * CELL, zeros(), 0.0
    for column in range(0, columns, LANES):
        energy += load(profiles, middle + column) * load(profiles, middle + column)
        for line in range(side):
            stripe = zeros()
            for row in range(rows):
                weight = load_one(profiles, V_AXIS + line * CELL + row)
                stripe += load(work.residuals, row * columns + column) * weight
            store(work.stripes, line * MAX_GRID + column, stripe)
    for row in range(rows):
        energy_v += profiles[V_AXIS + middle + row] ** 2
    scale = 1.0 / (total(energy) * energy_v)
    squares, worst, flipped = 0.0, 0.0, 0
    for line in range(side):
        for index in range(side):
            overlap = zeros()
            for column in range(0, columns, LANES):
                overlap += load(work.stripes, line * MAX_GRID + column) * load(
                    profiles, index * CELL + column
                )
            correction, dark = total(overlap) * scale, track.dark[line * side + index]
            work.cells[line * LANES + index] = 1.0 - dark + correction
            lean = correction if dark else -correction
            squares, worst, flipped = squares + lean * lean, max(worst, lean), flipped + (lean > 0.5)
    return math.sqrt(squares) / side, worst, flipped, squares / (side * side * scale)


@kernel
def is_in_view(track: Record, width: int, height: int) -> bool:
    left, top, right, bottom = bounds(track.pose, 1.0)
    return bool(left > -0.5 and top > -0.5 and right < width - 0.5 and bottom < height - 0.5)


@kernel
def _blur_cells(track: Record) -> float:
    focus, streak = blur_axes(track)
    return float((focus * (focus + streak)) ** 0.25 * track.side / sum(half_widths(track.pose)))


@kernel
def _doubt(track: Record) -> float:
    """Grows with the blotches left over, and with whatever would let a wrong pattern hide them.

    Blur hides detail, a pattern of few edges resembles many things, and no camera makes black spread.
    """
    hiding = math.sqrt(max(_blur_cells(track), 0.15)) * math.exp(-min(track.tone + 0.2, 0.0))
    return float((track.blotches + 0.01) * hiding * (20 / min(track.edges, 20)))


@kernel
def _is_vouched_for(track: Record, others: Records, count: int) -> bool:
    """By the same tag a moment ago, or by a tag of its size that this camera shows no more cleanly."""
    size = sum(half_widths(track.pose))
    for index in range(count):
        other = others[index]
        if other.book != track.book or not 0.75 < sum(half_widths(other.pose)) / size < 1.33:
            continue
        as_clean = track.blotches < 1.4 * other.blotches and abs(track.tone - other.tone) < 0.6
        if other.number == track.number:
            # A plain pattern has look-alikes, which must not inherit its place when it is covered.
            if other.missed and (as_clean or track.edges >= PLAIN_EDGES):
                return True
        elif as_clean:
            as_sharp = track.blur[0] + track.blur[1] < 1.5 * (other.blur[0] + other.blur[1])
            if as_sharp and other.missed == 0 and other.checked_misfit > 0.0:
                return True
    return False


@kernel
def is_convincing(track: Record, work: Record, book: Record, others: Records, count: int) -> bool:
    """Leaves the tag's cells in `work.cells`."""
    track.blotches, _, _, variance = read_cells(track, work, MAX_SIDE)
    half_u, half_v = half_widths(track.pose)
    track.coarseness = math.sqrt(variance / sample_variance(track, half_u, half_v))
    lean, worst, flipped, _ = read_cells(track, work, track.side)
    track.checked_misfit = track.misfit
    if book.spare_bits > STRONG_CODE_BITS:
        legible, limit = track.misfit < 0.55 and lean < 0.18 and flipped <= 1, 0.085
    else:
        legible, limit = track.misfit < 0.5 and lean < 0.14 and worst < 0.38, 0.07
    doubt = _doubt(track) / limit
    if not legible or doubt > BENEFIT_OF_DOUBT:
        return False
    if doubt < 1.0 or track.age > 0:
        return True
    # Blurred, a lone white square looks like any letter on a key, however well its neighbours read.
    if track.edges < PLAIN_EDGES and _blur_cells(track) > SHAPELESS_BLUR_CELLS:
        return False
    return _is_vouched_for(track, others, count)


@kernel
def confirm(
    pixels: Bytes,
    width: int,
    height: int,
    tracks: Records,
    index: int,
    work: Record,
    book: Record,
    patch: Bytes,
) -> bool:
    """Of a track just fitted finely, which may be corrected. The next one is used as scratch."""
    track, other = tracks[index], tracks[index + 1]
    as_clean_as_before = track.age < 2 or track.misfit < 1.5 * track.checked_misfit
    if not is_convincing(track, work, book, tracks, 0):
        return False
    tracks[index + 1] = track
    verdict = second_opinion(pixels, width, height, track, other, work, patch)
    if verdict != COVERED:
        return verdict == CLEAR or (verdict == UNSURE and as_clean_as_before)
    convincing = is_convincing(other, work, book, tracks, 0)
    other.checked_misfit = 0.0  # so that it is checked again in the next frame
    tracks[index] = other
    return convincing

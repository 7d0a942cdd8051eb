"""Decides whether an aligned pattern is really what the picture shows."""

import math

from aprilcam.vision.alignment import sample_variance
from aprilcam.vision.compiling import kernel
from aprilcam.vision.drawing import CELL, V_AXIS, blur_axes, draw_profiles
from aprilcam.vision.homography import bounds, half_widths
from aprilcam.vision.occlusion import CLEAR, COVERED, UNSURE, check_occlusion
from aprilcam.vision.simd import LANES, load, load_one, store, total, zeros
from aprilcam.vision.state import MAX_GRID, UU, VV, Bytes, Raster, Record, Records

STRONG_CODE_BITS = 16.0  # a dictionary with more spare bits is seldom matched by chance
KNOWN_TAG_ALLOWANCE = 1.9  # times the mismatch limit, for a tag that is tracked or corroborated
PLAIN_EDGES = 12  # a pattern with fewer edges resembles everyday shapes
SHAPELESS_BLUR_CELLS = 0.35
PATCHES = 9  # across a tag, for its local residual


@kernel
def read_cells(track: Record, work: Record, side: int) -> tuple[float, float, int, float]:
    """Sets `work.cells` to each cell's lightness: the pattern's, corrected by the residuals over that cell.

    A cell's error is 0 at its own colour and 1 at the other. Returns the errors' RMS, the worst, how many are
    over a half, and the variance of independent samples that would give that RMS.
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
            error = correction if dark else -correction
            squares, worst, flipped = squares + error * error, max(worst, error), flipped + (error > 0.5)
    return math.sqrt(squares) / side, worst, flipped, squares / (side * side * scale)


@kernel
def is_in_view(track: Record, picture: Raster) -> bool:
    _, width, height = picture
    left, top, right, bottom = bounds(track.pose, 1.0)
    return bool(left > -0.5 and top > -0.5 and right < width - 0.5 and bottom < height - 0.5)


@kernel
def _blur_cells(track: Record) -> float:
    focus, streak = blur_axes(track)
    return float((focus * (focus + streak)) ** 0.25 * track.side / sum(half_widths(track.pose)))


@kernel
def _mismatch(track: Record) -> float:
    """The local residual, weighted up where a wrong pattern could also leave a small one.

    That is so under heavy blur, with few edges, and with a negative tone, which real cameras do not give.
    """
    hiding = math.sqrt(max(_blur_cells(track), 0.15)) * math.exp(-min(track.polarity * track.tone + 0.2, 0.0))
    return float((track.local_residual + 0.01) * hiding * (20 / min(track.edges, 20)))


@kernel
def _is_corroborated(track: Record, others: Records, count: int) -> bool:
    """Whether this id was just tracked, or a verified tag of like size has residuals about as large."""
    size = sum(half_widths(track.pose))
    for index in range(count):
        other = others[index]
        if other.book != track.book or not 0.75 < sum(half_widths(other.pose)) / size < 1.33:
            continue
        as_clean = track.local_residual < 1.4 * other.local_residual and abs(track.tone - other.tone) < 0.6
        if other.number == track.number:
            # A plain pattern has look-alikes, which must not inherit its place when it is covered.
            if other.missed and (as_clean or track.edges >= PLAIN_EDGES):
                return True
        elif as_clean:
            as_sharp = track.blur[UU] + track.blur[VV] < 1.5 * (other.blur[UU] + other.blur[VV])
            if as_sharp and other.missed == 0 and other.checked_misfit > 0.0:
                return True
    return False


@kernel
def verify(track: Record, work: Record, book: Record, others: Records, count: int) -> bool:
    """Leaves the tag's cells in `work.cells`."""
    track.local_residual, _, _, variance = read_cells(track, work, PATCHES)
    half_u, half_v = half_widths(track.pose)
    track.sigma_scale = math.sqrt(variance / sample_variance(track, half_u, half_v))
    rms_error, worst, flipped, _ = read_cells(track, work, track.side)
    track.checked_misfit = track.misfit
    if book.spare_bits > STRONG_CODE_BITS:
        legible, limit = track.misfit < 0.55 and rms_error < 0.18 and flipped <= 1, 0.085
    else:
        legible, limit = track.misfit < 0.5 and rms_error < 0.14 and worst < 0.38, 0.07
    mismatch = _mismatch(track) / limit
    if not legible or mismatch > KNOWN_TAG_ALLOWANCE:
        return False
    if mismatch < 1.0 or track.age > 0:
        return True
    # A blurred plain pattern cannot be told from a keyboard's letter, so corroboration is not enough.
    if track.edges < PLAIN_EDGES and _blur_cells(track) > SHAPELESS_BLUR_CELLS:
        return False
    return _is_corroborated(track, others, count)


@kernel
def confirm(picture: Raster, tracks: Records, index: int, work: Record, book: Record, patch: Bytes) -> bool:
    """Verifies a finely fitted track, and corrects it if it is partly covered. Overwrites the next track."""
    track, other = tracks[index], tracks[index + 1]
    as_clean_as_before = track.age < 2 or track.misfit < 1.5 * track.checked_misfit
    if not verify(track, work, book, tracks, 0):
        return False
    tracks[index + 1] = track
    verdict = check_occlusion(picture, track, other, work, patch)
    if verdict != COVERED:
        return verdict == CLEAR or (verdict == UNSURE and as_clean_as_before)
    verified = verify(other, work, book, tracks, 0)
    other.checked_misfit = 0.0  # so that it is checked again in the next frame
    tracks[index] = other
    return verified

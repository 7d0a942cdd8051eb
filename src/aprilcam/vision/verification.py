"""Decides whether an aligned pattern is really what the picture shows."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.alignment import FINE, align, sample_variance
from aprilcam.vision.drawing import CELL, V_AXIS, blur_cells, draw_profiles
from aprilcam.vision.homography import bounds, half_widths
from aprilcam.vision.lighting import EVEN, FAINTLY_UNEVEN, GLINT, PATCHY, PATCHY_BLUR_CELLS, UNEVEN, relight
from aprilcam.vision.occlusion import CLEAR, COVERED, UNSURE, check_occlusion
from aprilcam.vision.sampling import set_track_grid
from aprilcam.vision.simd import LANES, load, load_one, store, total, zeros
from aprilcam.vision.state import MAX_GRID, Bytes, Raster, Record, Records

STRONG_CODE_BITS = 16.0  # a dictionary with more spare bits is seldom matched by chance
CLOSE_MISMATCH = 0.7
KNOWN_TAG_ALLOWANCE = 1.9  # times the mismatch limit, for a tag that is tracked or corroborated
SHADOWED_MISFIT, POOR_MISFIT = 0.25, 0.35
SHADOWED_RESIDUAL = 0.05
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
        draw_profiles(
            work, side, 0.0, axis, 0.0, math.sqrt(track.blur[axis]) / (half_v if axis else half_u), 0.0
        )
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
    # In patchy light an edge is measured against the margin beside it, so that must be in view too.
    reach = 1.0 + (1.5 * max(track.margin, 0.0) / track.side if track.lighting == PATCHY else 0.0)
    left, top, right, bottom = bounds(track.pose, reach)
    return bool(left > -0.5 and top > -0.5 and right < width - 0.5 and bottom < height - 0.5)


@kernel
def _mismatch(track: Record) -> float:
    """The local residual over a new tag's limit, which is lower where a wrong pattern could fit well.

    That is so under heavy blur, with few edges, and with a negative tone, which real cameras do not give.
    Uneven light and spread ink, too, explain away part of any difference.
    """
    hiding = math.sqrt(max(blur_cells(track), 0.12)) * math.exp(-min(track.polarity * track.tone + 0.2, 0.0))
    hiding *= (1.0 if track.lighting == EVEN else 1.4) * (1.0 + 2.0 * abs(track.ink))
    limit = min(0.03 + 0.005 * track.spare_bits, 0.055 + 0.0018 * track.spare_bits, 0.085)
    return float((track.local_residual + 0.01) * hiding * (20 / min(track.edges, 20)) / limit)


@kernel
def _is_legible(track: Record, rms_error: float, worst: float, flipped: int) -> bool:
    strong = track.spare_bits > STRONG_CODE_BITS
    if track.lighting == GLINT and track.glint_residual > (0.16 if strong else 0.09):
        return False  # the spot has a cell's corners
    if track.lighting == PATCHY and blur_cells(track) > PATCHY_BLUR_CELLS:
        return False
    if track.lighting != EVEN or abs(track.ink) > 0.05:
        slack = (1.3 if strong else 1.0) * (1.25 if track.age > 1 else 1.0)
        return bool(track.misfit < 0.28 * slack and rms_error < 0.08 * slack and worst < 0.26 * slack**2)
    if strong:
        return bool(track.misfit < 0.55 and rms_error < 0.18 and flipped <= 1)
    return bool(track.misfit < 0.5 and rms_error < 0.14 and worst < 0.38)


@kernel
def verify(track: Record, work: Record) -> bool:
    """Whether the residuals are small enough for a known tag. Leaves the tag's cells in `work.cells`."""
    track.local_residual, _, _, variance = read_cells(track, work, PATCHES)
    half_u, half_v = half_widths(track.pose)
    track.sigma_scale = math.sqrt(variance / sample_variance(track, half_u, half_v))
    rms_error, worst, flipped, _ = read_cells(track, work, track.side)
    track.checked_misfit = track.misfit
    track.mismatch = _mismatch(track) if _is_legible(track, rms_error, worst, flipped) else math.inf
    return bool(track.mismatch < KNOWN_TAG_ALLOWANCE)


@kernel
def _stands_out(track: Record, others: Records, count: int) -> bool:
    """Whether its local residual is large, and not just what this camera gives every tag."""
    if track.local_residual < SHADOWED_RESIDUAL:
        return False
    cleanest, alone = math.inf, True
    for other in others[:count]:
        if other.number != track.number and other.lighting == EVEN:
            cleanest, alone = min(cleanest, other.local_residual), False
    return bool(alone or track.local_residual > 1.7 * cleanest)


@kernel
def confirm(picture: Raster, tracks: Records, index: int, work: Record, patch: Bytes) -> bool:
    """Verifies a finely fitted track, and corrects it if it is partly covered. Overwrites the next track."""
    track, other = tracks[index], tracks[index + 1]
    as_clean_as_before = track.age < 2 or track.misfit < 1.5 * track.checked_misfit
    verified = verify(track, work)
    # A shadow's edge on the tag pulls an even fit aside well before it fails.
    shadowed = track.misfit > SHADOWED_MISFIT or _stands_out(track, tracks, index)
    if track.lighting == EVEN and shadowed and blur_cells(track) < PATCHY_BLUR_CELLS:
        tracks[index + 1] = track
        relight(other, PATCHY)
        # One step measures the evenness.
        poor = not verified or track.misfit > POOR_MISFIT
        fitted = poor or (align(picture, other, work, patch, 1, FINE) and other.evenness < FAINTLY_UNEVEN)
        fitted = fitted and align(picture, other, work, patch, 8, FINE) and verify(other, work)
        closer = other.misfit < 0.8 * track.misfit and other.evenness < FAINTLY_UNEVEN
        better = closer or other.evenness < UNEVEN or other.misfit < 0.5 * track.misfit
        if fitted and better and is_in_view(other, picture):
            tracks[index], verified = other, True
        elif verified:
            set_track_grid(track, work)
    if not verified:
        return False
    tracks[index + 1] = track
    verdict = check_occlusion(picture, track, other, work, patch)
    if verdict != COVERED:
        return verdict == CLEAR or (verdict == UNSURE and as_clean_as_before)
    # A new tag in patchy light that also seems covered has more likely been fitted to a shadow's edge,
    # unless it matches closely.
    verified = verify(other, work) and (
        other.lighting != PATCHY or other.age > 1 or other.mismatch < CLOSE_MISMATCH
    )
    other.checked_misfit = 0.0  # so that it is checked again in the next frame
    tracks[index] = other
    return verified

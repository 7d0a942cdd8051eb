"""Keeps a tag's corners true when something covers part of its outline.

A fit readily takes the edge of a hand or a robot for the tag's own, and warps to match. An occluder reaches
the outline before the inner edges, so these are fitted alone and the two fits compared.
"""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.alignment import INNER, MASKED, align
from aprilcam.vision.homography import corner, half_widths
from aprilcam.vision.state import UU, VV, Bytes, Doubles, Raster, Record, U, V, X, Y

AGREEMENT_PX = 0.3
OCCLUDER_RESIDUAL = 0.3  # a residual, as a share of the contrast, that the tag does not account for
MOST_HIDDEN = 0.3

# COVERED: partly, and fitted without that part. HIDDEN: too much of it to fit.
CLEAR, COVERED, HIDDEN, UNSURE = range(4)


@kernel
def _disagreement(track: Record, other: Record) -> float:
    """The largest gap between two fits' corners, as a share of what noise and printing explain."""
    worst = 0.0
    for index in range(4):
        (x, y), (other_x, other_y) = corner(track.pose, index, 1.0), corner(other.pose, index, 1.0)
        worst = max(worst, math.hypot(x - other_x, y - other_y))
    cell = sum(half_widths(track.pose)) / track.side
    return float(worst / max(AGREEMENT_PX, 0.04 * cell, 8.0 * other.sigma))


@kernel
def _mask_outline(track: Record, work: Record) -> None:
    reach = 1.0 - 1.1 / track.side
    for row in range(work.rows):
        inner_row = abs(work.grid_start[V] + row * work.grid_step[V]) < reach
        for column in range(work.columns):
            work.mask[row * work.columns + column] = (
                inner_row and abs(work.grid_start[U] + column * work.grid_step[U]) < reach
            )


@kernel
def _mask_occluder(track: Record, work: Record) -> float:
    """Masks large residuals, and the blurred rim round them. Returns the share that is masked."""
    rows, columns, limit = work.rows, work.columns, max(OCCLUDER_RESIDUAL, 4.0 * track.residual)
    rim, hidden = max(2, columns // 16), 0.0
    for index in range(rows * columns):
        work.mask[index] = 1.0
    for row in range(rows):
        for column in range(columns):
            if abs(work.residuals[row * columns + column]) > limit:
                for y in range(max(0, row - rim), min(rows, row + rim + 1)):
                    for x in range(max(0, column - rim), min(columns, column + rim + 1)):
                        hidden += work.mask[y * columns + x]
                        work.mask[y * columns + x] = 0.0
    return float(hidden / (rows * columns))


@kernel
def check_occlusion(picture: Raster, track: Record, other: Record, work: Record, patch: Bytes) -> int:
    """`other` starts as a copy of a track just fitted, and ends as the fit that ignores what covers it."""
    _mask_outline(track, work)
    for stage in range(3):
        if not align(picture, other, work, patch, 6 if stage else 1, INNER if stage < 2 else MASKED):
            return UNSURE
        if stage < 2 and _disagreement(track, other) < 1.0:
            return CLEAR
        if stage == 1 and _mask_occluder(other, work) > MOST_HIDDEN:
            return HIDDEN if other.residual < 0.5 * track.residual else UNSURE
    other.variance = 0.0
    return COVERED if other.residual < 0.8 * track.residual else CLEAR


@kernel
def _side_length(pose: Doubles, index: int) -> float:
    (x, y), (next_x, next_y) = corner(pose, index, 1.0), corner(pose, (index + 1) % 4, 1.0)
    return math.hypot(x - next_x, y - next_y)


@kernel
def note_clean_fit(track: Record) -> None:
    track.clean_misfit = (
        min(track.misfit, 1.05 * track.clean_misfit + 0.001) if track.age > 1 else track.misfit
    )
    for index in range(8):
        track.clean_pose[index] = track.pose[index]


@kernel
def keeps_its_shape(track: Record) -> bool:
    """A fit that has got worse is accepted only if the tag's sides have kept their lengths."""
    if track.misfit < 1.6 * track.clean_misfit + 0.03:
        note_clean_fit(track)
        return True
    track.clean_misfit *= 1.02
    now, before = track.pose, track.clean_pose
    travel = math.hypot(now[X] - before[X], now[Y] - before[Y])
    slack = 0.3 + 0.2 * math.sqrt(track.blur[UU] + track.blur[VV]) + 0.01 * (travel + sum(half_widths(now)))
    worst = 0.0
    for index in range(4):
        worst = max(worst, abs(_side_length(now, index) - _side_length(before, index)))
    return bool(worst < slack)

"""Finds, in regions of a picture, dark quadrilaterals with a light margin and something inside."""

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.blobs import (
    APRON,
    BAND,
    LIGHT,
    MIDDLE,
    NEAR_BLACK,
    find_blobs,
    find_extremes,
    pad_rows,
    pitch_of,
    set_thresholds,
)
from aprilcam.vision.homography import half_widths, is_plausible, set_from_corners
from aprilcam.vision.outlines import convex_hull, fit_quad
from aprilcam.vision.sampling import halve, read_points, set_ring
from aprilcam.vision.simd import LANES, greater, highest, is_below, load, lowest, total
from aprilcam.vision.state import Bits, Bytes, Doubles, Integers, Raster, Record, Records

# `kinds` are the thresholds to try, a bit for each: at full size, at half size, and at every smaller size.
REGION = np.dtype(
    [
        *((name, "i8") for name in ("left", "top", "right", "bottom", "contrast", "shade_step")),
        ("kinds", "i8", 3),
    ]
)
# `with_margin`: the outline is the white margin's. `failed`: it was not read.
CANDIDATE = np.dtype([("pose", "f8", 8), ("with_margin", "i8"), ("failed", "i8")])

# Lows, highs and thresholds as (3, bands * pitch), `runs`, `words`, `has_threshold` and `places`: see
# blobs.py. Then `spans`, `hull` and `quad`: see outlines.py.
SearchScratch = tuple[Bytes, Records, Records, Bits, Integers, Integers, Doubles, Doubles]

SMALLEST_LEVEL_PX = 20
SMALLEST_BLOB_ROWS = 6


@kernel
def _looks_like_a_tag(picture: Raster, pose: Doubles, work: Record, contrast: int, level: int) -> bool:
    levels, thin_margin = work.point_levels, 1.0 + 2.4 * (1 << level) / sum(half_widths(pose))
    for vector, reach in enumerate((0.86, 1.1, thin_margin)):
        set_ring(work, vector, reach)
    read_points(picture, pose, work, 3)
    border, margin = load(levels, 0), greater(load(levels, LANES), load(levels, 2 * LANES))
    black, white = total(border) / LANES, total(margin) / LANES
    if white - black < max(0.4 * contrast, 0.07 * min(white, 255.0 - black)):
        return False
    if total(is_below(border + 0.15 * (white - black), margin)) < 13:
        return False
    for vector, reach in enumerate((0.62, 0.4, 0.18)):
        set_ring(work, vector, reach)
    read_points(picture, pose, work, 3)
    inner = greater(greater(load(levels, 0), load(levels, LANES)), load(levels, 2 * LANES))
    return bool(highest(inner) > black + 0.45 * max(lowest(margin) - black, 0.35 * (white - black)))


@kernel
def _looks_like_a_margin(picture: Raster, pose: Doubles, work: Record, contrast: int) -> bool:
    set_ring(work, 0, 0.63)
    set_ring(work, 1, 0.84)
    read_points(picture, pose, work, 2)
    border, margin = load(work.point_levels, 0), load(work.point_levels, LANES)
    darker = total(margin - border) / LANES
    return bool(darker > max(contrast, 0.1 * total(margin) / LANES) and total(is_below(border, margin)) >= 11)


@kernel
def _read_blobs(
    picture: Raster,
    region: Record,
    level: int,
    kind: int,
    negative: bool,
    plane: Bytes,
    scratch: SearchScratch,
    candidates: Records,
    work: Record,
) -> int:
    bands, runs, words, has_threshold, places, spans, hull, quad = scratch
    across, down = (region.right - region.left) >> level, (region.bottom - region.top) >> level
    scale, contrast, found = 1 << level, max(3, region.contrast >> min(level, 1)), 0
    # A threshold off the middle has less room for noise.
    needed = contrast if kind == MIDDLE else min(255, contrast * 3 // 2)
    set_thresholds(
        bands, (down + BAND - 1) // BAND * pitch_of(across), needed, kind, region.shade_step, negative
    )
    for blob in range(
        find_blobs(plane, across, down, bands[2], kind == LIGHT, runs, words, has_threshold, places)
    ):
        if runs[blob].members < SMALLEST_BLOB_ROWS:
            continue
        rows = runs[runs[blob].last].line - runs[blob].line + 1
        # At a low threshold a border or a margin is hollow, so many of its rows have two runs.
        if rows < SMALLEST_BLOB_ROWS or (kind >= NEAR_BLACK and 5 * runs[blob].members < 6 * rows):
            continue
        if found == len(candidates) or not fit_quad(
            hull, convex_hull(runs, blob, spans, hull, across, down), quad
        ):
            continue
        for index in range(0, 8, 2):
            quad[index] = (quad[index] + 0.5) * scale - 0.5 + region.left
            quad[index + 1] = (quad[index + 1] + 0.5) * scale - 0.5 + region.top
        candidate = candidates[found]
        candidate.with_margin, candidate.failed = kind == LIGHT, 0
        set_from_corners(candidate.pose, quad)
        if not is_plausible(candidate.pose, picture):
            continue
        if kind == LIGHT:
            found += _looks_like_a_margin(picture, candidate.pose, work, contrast)
        else:
            found += _looks_like_a_tag(picture, candidate.pose, work, contrast, level)
    return found


@kernel
def find_candidates(
    picture: Raster,
    negative: bool,
    regions: Records,
    plane: Bytes,
    scratch: SearchScratch,
    candidates: Records,
    work: Record,
) -> int:
    """Halves each region again and again, for large soft tags.

    `plane` is flat scratch for one padded region. Returns how many candidates were set.
    """
    pixels, width, _ = picture
    found = 0
    for region in regions:
        across, down, level = region.right - region.left, region.bottom - region.top, 0
        for y in range(down):
            row, copy = (
                pixels[(region.top + y) * width + region.left :],
                plane[APRON + y * pitch_of(across) :],
            )
            for x in range(across):
                copy[x] = row[x]
        while True:
            kinds = region.kinds[min(level, 2)]
            if kinds:
                pad_rows(plane, across, down)
                find_extremes(plane, across, down, scratch[0][0], scratch[0][1])
                for kind in range(LIGHT + 1):
                    if kinds >> kind & 1:
                        rest = candidates[found:]
                        found += _read_blobs(
                            picture, region, level, kind, negative, plane, scratch, rest, work
                        )
            if not region.kinds[2] or min(across, down) < 2 * SMALLEST_LEVEL_PX:
                break
            halve(
                plane, APRON, pitch_of(across), plane[APRON:], across >> 1, down >> 1, pitch_of(across >> 1)
            )
            across, down, level = across >> 1, down >> 1, level + 1
    return found

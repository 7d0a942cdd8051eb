"""Finds, in regions of a picture, dark quadrilaterals with a light margin and something inside."""

import numpy as np

from aprilcam.model.compiling import entry_kernel, kernel
from aprilcam.vision.blobs import (
    APRON,
    BAND,
    LIGHT,
    MIDDLE,
    find_blobs,
    find_extremes,
    pad_rows,
    pitch_of,
    set_thresholds,
)
from aprilcam.vision.homography import axes, half_widths, is_plausible, set_from_corners
from aprilcam.vision.outlines import convex_hull, fit_quad
from aprilcam.vision.sampling import halve, interpolate
from aprilcam.vision.simd import LANES, Vector, greater, highest, is_below, load, lowest, total
from aprilcam.vision.state import W_U, W_V, Bytes, Doubles, Integers, Raster, Record, Records, X, Y

# `kinds` are the thresholds to try, a bit for each: at full size, at half size, and at every smaller size.
REGION = np.dtype(
    [*((name, "i8") for name in ("left", "top", "right", "bottom", "contrast")), ("kinds", "i8", 3)]
)
# `with_margin`: the outline is the white margin's. `failed`: it was not read.
CANDIDATE = np.dtype([("pose", "f8", 8), ("with_margin", "i8"), ("failed", "i8")])

# Lows, highs and thresholds as (3, bands * pitch), `runs`, `words` and `places`: see blobs.py. Then `spans`,
# `hull` and `quad`: see outlines.py.
SearchScratch = tuple[Bytes, Records, Records, Integers, Integers, Doubles, Doubles]

SMALLEST_LEVEL_PX = 20

# Sixteen points round the unit square: their u, then their v.
_ALONG = np.array([-0.66, -0.22, 0.22, 0.66])
_RING = np.array(
    [[*_ALONG, 1, 1, 1, 1, *-_ALONG, -1, -1, -1, -1], [-1, -1, -1, -1, *_ALONG, 1, 1, 1, 1, *-_ALONG]]
)
_RING_POINTS = _RING.astype(np.float32).ravel()


@kernel
def read_points(picture: Raster, pose: Doubles, u: Vector, v: Vector) -> Vector:
    xu, xv, yu, yv = axes(pose)
    depth = 1.0 / (u * pose[W_U] + v * pose[W_V] + 1.0)
    x, y = (u * xu + v * xv) * depth + pose[X], (u * yu + v * yv) * depth + pose[Y]
    return interpolate(picture, x, y)


@kernel
def read_ring(picture: Raster, pose: Doubles, reach: float) -> Vector:
    return read_points(picture, pose, load(_RING_POINTS, 0) * reach, load(_RING_POINTS, LANES) * reach)


@kernel
def _looks_like_a_tag(picture: Raster, pose: Doubles, contrast: int, level: int) -> bool:
    border, margin = read_ring(picture, pose, 0.86), read_ring(picture, pose, 1.1)
    # A thin margin lies just outside the outline.
    margin = greater(margin, read_ring(picture, pose, 1.0 + 2.4 * (1 << level) / sum(half_widths(pose))))
    black, white = total(border) / LANES, total(margin) / LANES
    if white - black < max(0.4 * contrast, 0.07 * min(white, 255.0 - black)):
        return False
    if total(is_below(border + 0.15 * (white - black), margin)) < 13:
        return False
    inner = border * 0.0
    for reach in (0.62, 0.4, 0.18):
        inner = greater(inner, read_ring(picture, pose, reach))
    return bool(highest(inner) > black + 0.45 * max(lowest(margin) - black, 0.35 * (white - black)))


@kernel
def _looks_like_a_margin(picture: Raster, pose: Doubles, contrast: int) -> bool:
    border, margin = read_ring(picture, pose, 0.63), read_ring(picture, pose, 0.84)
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
) -> int:
    bands, runs, words, places, spans, hull, quad = scratch
    across, down = (region.right - region.left) >> level, (region.bottom - region.top) >> level
    scale, contrast, found = 1 << level, max(3, region.contrast >> min(level, 1)), 0
    # A threshold off the middle has less room for noise.
    needed = contrast if kind == MIDDLE else min(255, contrast * 3 // 2)
    set_thresholds(bands, (down + BAND - 1) // BAND * pitch_of(across), needed, kind, negative)
    for blob in range(find_blobs(plane, across, down, bands[2], kind == LIGHT, runs, words, places)):
        if runs[runs[blob].last].line < runs[blob].line + 5:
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
            found += _looks_like_a_margin(picture, candidate.pose, contrast)
        else:
            found += _looks_like_a_tag(picture, candidate.pose, contrast, level)
    return found


@entry_kernel
def find_candidates(
    picture: Raster,
    negative: bool,
    regions: Records,
    plane: Bytes,
    scratch: SearchScratch,
    candidates: Records,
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
                        found += _read_blobs(picture, region, level, kind, negative, plane, scratch, rest)
            if not region.kinds[2] or min(across, down) < 2 * SMALLEST_LEVEL_PX:
                break
            halve(
                plane, APRON, pitch_of(across), plane[APRON:], across >> 1, down >> 1, pitch_of(across >> 1)
            )
            across, down, level = across >> 1, down >> 1, level + 1
    return found

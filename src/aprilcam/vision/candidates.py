"""Finds, in regions of a picture, dark quadrilaterals with a light margin and something inside."""

import numpy as np

from aprilcam.vision.blobs import (
    APRON,
    BAND,
    LAST,
    LIGHT,
    LINE,
    MIDDLE,
    PARENT,
    find_blobs,
    find_extremes,
    pad_rows,
    pitch_of,
    set_thresholds,
)
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.homography import axes, is_plausible, set_from_corners
from aprilcam.vision.outlines import convex_hull, fit_quad
from aprilcam.vision.sampling import halve, interpolate
from aprilcam.vision.simd import LANES, Vector, greater, highest, is_below, load, total
from aprilcam.vision.state import W_U, W_V, Bytes, Doubles, Integers, Raster, Record, Records, X, Y

REGION = np.dtype(
    [(name, "i8") for name in ("left", "top", "right", "bottom", "contrast", "first_level", "thorough")]
)
# `with_margin`: the outline is the white margin's. `routine`: from a quick search. `failed`: it was not read.
CANDIDATE = np.dtype([("pose", "f8", 8), ("with_margin", "i8"), ("routine", "i8"), ("failed", "i8")])

# Lows, highs and thresholds as (3, bands * pitch), and `runs`: see blobs.py. Then `spans`, `hull` and `quad`:
# see outlines.py.
SearchScratch = tuple[Bytes, Integers, Integers, Doubles, Doubles]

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
def _looks_like_a_tag(picture: Raster, pose: Doubles, contrast: int) -> bool:
    u, v = load(_RING_POINTS, 0), load(_RING_POINTS, LANES)
    border = read_points(picture, pose, u * 0.86, v * 0.86)
    margin = read_points(picture, pose, u * 1.1, v * 1.1)
    black, white = total(border) / LANES, total(margin) / LANES
    if white - black < max(0.4 * contrast, 0.07 * white):
        return False
    if total(is_below(border + 0.2 * (white - black), margin)) < 13:
        return False
    inner = border * 0.0
    for reach in (0.62, 0.4, 0.18):
        inner = greater(inner, read_points(picture, pose, u * reach, v * reach))
    return bool(highest(inner) > black + 0.45 * (white - black))


@kernel
def _looks_like_a_margin(picture: Raster, pose: Doubles, contrast: int) -> bool:
    u, v = load(_RING_POINTS, 0), load(_RING_POINTS, LANES)
    border = read_points(picture, pose, u * 0.63, v * 0.63)
    margin = read_points(picture, pose, u * 0.84, v * 0.84)
    darker = total(margin - border) / LANES
    return bool(darker > max(contrast, 0.1 * total(margin) / LANES) and total(is_below(border, margin)) >= 11)


@kernel
def _read_blobs(
    picture: Raster,
    region: Record,
    level: int,
    kind: int,
    plane: Bytes,
    scratch: SearchScratch,
    candidates: Records,
) -> int:
    bands, runs, spans, hull, quad = scratch
    across, down = (region.right - region.left) >> level, (region.bottom - region.top) >> level
    scale, contrast, found = 1 << level, max(3, region.contrast >> min(level, 1)), 0
    # A threshold off the middle has less room for noise.
    needed = contrast if kind == MIDDLE else min(255, contrast * 3 // 2)
    set_thresholds(bands[0], bands[1], (down + BAND - 1) // BAND * pitch_of(across), needed, kind, bands[2])
    for blob in range(find_blobs(plane, across, down, bands[2], kind == LIGHT, runs)):
        if runs[blob, PARENT] != blob or runs[runs[blob, LAST], LINE] - runs[blob, LINE] < 5:
            continue
        if found == len(candidates) or not fit_quad(
            hull, convex_hull(runs, blob, spans, hull, across, down), quad
        ):
            continue
        for index in range(0, 8, 2):
            quad[index] = (quad[index] + 0.5) * scale - 0.5 + region.left
            quad[index + 1] = (quad[index + 1] + 0.5) * scale - 0.5 + region.top
        candidate = candidates[found]
        candidate.with_margin, candidate.routine, candidate.failed = kind == LIGHT, not region.thorough, 0
        set_from_corners(candidate.pose, quad)
        if not is_plausible(candidate.pose, picture):
            continue
        if kind == LIGHT:
            found += _looks_like_a_margin(picture, candidate.pose, contrast)
        else:
            found += _looks_like_a_tag(picture, candidate.pose, contrast)
    return found


@entry_kernel
def find_candidates(
    picture: Raster, regions: Records, plane: Bytes, scratch: SearchScratch, candidates: Records
) -> int:
    """A thorough search tries every threshold, and halves the region again and again for large soft tags.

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
            if level >= region.first_level:
                pad_rows(plane, across, down)
                find_extremes(plane, across, down, scratch[0][0], scratch[0][1])
                for kind in range((LIGHT + 1 if level else LIGHT) if region.thorough else 1):
                    rest = candidates[found:]
                    found += _read_blobs(picture, region, level, kind, plane, scratch, rest)
            if not region.thorough or min(across, down) < 2 * SMALLEST_LEVEL_PX:
                break
            halve(
                plane, APRON, pitch_of(across), plane[APRON:], across >> 1, down >> 1, pitch_of(across >> 1)
            )
            across, down, level = across >> 1, down >> 1, level + 1
    return found

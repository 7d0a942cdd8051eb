"""Finds, in regions of a picture, dark quadrilaterals with a light margin and something inside."""

import numpy as np

from aprilcam.vision.blobs import (
    APRON,
    BAND,
    LAST,
    LINE,
    PARENT,
    find_blobs,
    find_extremes,
    pad_rows,
    pitch_of,
    set_thresholds,
)
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.homography import axes, is_plausible, set_from_corners
from aprilcam.vision.lanes import LANES, Lanes, greater, highest, is_below, load, total
from aprilcam.vision.outlines import convex_hull, fit_quad
from aprilcam.vision.sampling import halve, interpolate
from aprilcam.vision.state import Bytes, Doubles, Integers, Records

REGION = np.dtype(
    [(name, "i8") for name in ("left", "top", "right", "bottom", "contrast", "first_level", "thorough")]
)
CANDIDATE = np.dtype([("pose", "f8", 8), ("routine", "i8"), ("failed", "i8")])

# Extremes and thresholds by band; a blob's runs, its rows' spans, its hull and its corners.
SearchScratch = tuple[Bytes, Integers, Integers, Doubles, Doubles]

SMALLEST_LEVEL_PX = 24

# Sixteen points round the unit square: their u, then their v.
_ALONG = np.array([-0.66, -0.22, 0.22, 0.66])
_RING = np.array(
    [[*_ALONG, 1, 1, 1, 1, *-_ALONG, -1, -1, -1, -1], [-1, -1, -1, -1, *_ALONG, 1, 1, 1, 1, *-_ALONG]]
)
_RING_POINTS = _RING.astype(np.float32).ravel()


@kernel
def read_points(pixels: Bytes, width: int, height: int, pose: Doubles, u: Lanes, v: Lanes) -> Lanes:
    xu, xv, yu, yv = axes(pose)
    depth = 1.0 / (u * pose[6] + v * pose[7] + 1.0)
    x, y = (u * xu + v * xv) * depth + pose[2], (u * yu + v * yv) * depth + pose[5]
    return interpolate(pixels, width, height, x, y)


@kernel
def _looks_like_a_tag(pixels: Bytes, width: int, height: int, pose: Doubles, contrast: int) -> bool:
    u, v = load(_RING_POINTS, 0), load(_RING_POINTS, LANES)
    border = read_points(pixels, width, height, pose, u * 0.86, v * 0.86)
    margin = read_points(pixels, width, height, pose, u * 1.1, v * 1.1)
    black, white = total(border) / LANES, total(margin) / LANES
    if white - black < max(0.4 * contrast, 0.07 * white):
        return False
    if total(is_below(border + 0.2 * (white - black), margin)) < 13:
        return False
    inner = border * 0.0
    for reach in (0.62, 0.4, 0.18):
        inner = greater(inner, read_points(pixels, width, height, pose, u * reach, v * reach))
    return bool(highest(inner) > black + 0.45 * (white - black))


@entry_kernel
def find_candidates(
    pixels: Bytes,
    width: int,
    height: int,
    regions: Records,
    plane: Bytes,
    scratch: SearchScratch,
    candidates: Records,
) -> int:
    bands, runs, spans, hull, quad = scratch
    found = 0
    lows, highs, thresholds = bands[0], bands[1], bands[2]
    for region in regions:
        across, down, level = region.right - region.left, region.bottom - region.top, 0
        source, start, stride = pixels, region.top * width + region.left, width
        while level == 0 or (region.thorough and min(across, down) >= 2 * SMALLEST_LEVEL_PX):
            if level:
                across, down = across >> 1, down >> 1
                halve(source, start, stride, plane[APRON:], across, down, pitch_of(across))
                source, start, stride = plane, APRON, pitch_of(across)
            elif region.first_level == 0:
                for y in range(down):
                    row, copy = pixels[start + y * stride :], plane[APRON + y * pitch_of(across) :]
                    for x in range(across):
                        copy[x] = row[x]
            scale, contrast = 1 << level, max(3, region.contrast >> min(level, 1))
            level += 1
            if level <= region.first_level:
                continue
            pad_rows(plane, across, down)
            find_extremes(plane, across, down, lows, highs)
            for kind in range(3 if region.thorough else 1):
                size = (down + BAND - 1) // BAND * pitch_of(across)
                set_thresholds(lows, highs, size, contrast, kind, thresholds)
                for blob in range(find_blobs(plane, across, down, thresholds, runs)):
                    if runs[blob, PARENT] != blob or runs[runs[blob, LAST], LINE] - runs[blob, LINE] < 5:
                        continue
                    if not fit_quad(hull, convex_hull(runs, blob, spans, hull, across, down), quad):
                        continue
                    for index in range(0, 8, 2):
                        quad[index] = (quad[index] + 0.5) * scale - 0.5 + region.left
                        quad[index + 1] = (quad[index + 1] + 0.5) * scale - 0.5 + region.top
                    candidate = candidates[found]
                    candidate.routine, candidate.failed = not region.thorough, 0
                    set_from_corners(candidate.pose, quad)
                    if is_plausible(candidate.pose, width, height) and found + 1 < len(candidates):
                        found += _looks_like_a_tag(pixels, width, height, candidate.pose, contrast)
    return found

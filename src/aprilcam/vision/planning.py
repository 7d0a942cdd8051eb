"""Chooses where to look for new tags in this frame.

A changed tile that known tags do not explain is a seed. Seeds grow over neighbours of like contrast, so that a
tag is searched whole when only its last corner was uncovered. No budget can starve a seed: at worst its tile
rests for two frames after a search.
"""

import numpy as np

from aprilcam.vision.changes import (
    TILE,
    brightening,
    difference,
    estimate_noise,
    extremes,
    remember,
    tile_start,
)
from aprilcam.vision.compiling import entry_kernel, kernel
from aprilcam.vision.homography import bounds, half_widths, to_tag
from aprilcam.vision.state import Bytes, Integers, Record, Records

TILE_STATE = np.dtype(
    [
        ("rested_at", "i8"),  # the first frame in which it may be a seed again
        ("marked_at", "i8"),  # the frame that `neighbour` and `covered` describe
        ("queued_at", "i8"),
        ("neighbour", "i4"),  # a track close enough for its robot to be what changed here
        ("covered", "i2"),
        ("depth", "i2"),
    ]
)

REST_FRAMES = 3
SWEEP_FRAMES = 240
SWEEP_BANDS = 12
ROBOT_REACH = 4.5  # in half tags from the centre


@kernel
def _mark_known(tracks: Records, count: int, tiles: Records, frame: int) -> tuple[float, int, int]:
    """Returns the faintest tag's contrast, the largest one's size in tiles, and how many were just lost."""
    faintest, largest, lost = 255.0, 0.0, 0
    for index in range(count):
        track = tracks[index]
        pose = track.pose
        half_u, half_v = half_widths(pose)
        faintest, largest = min(faintest, track.gain), max(largest, half_u, half_v)
        lost += track.missed == 1
        if track.missed:
            continue
        (u_by_x, v_by_x), (u_by_y, v_by_y) = to_tag(pose, 1.0, 0.0), to_tag(pose, 0.0, 1.0)
        margin = 1.0 + 2.0 / track.side
        reach_u = margin + 0.5 * TILE * (abs(u_by_x) + abs(u_by_y))
        reach_v = margin + 0.5 * TILE * (abs(v_by_x) + abs(v_by_y))
        moving = track.twist[0] != 0.0 or track.twist[2] != 0.0
        reach = (ROBOT_REACH if moving else 1.8) * max(half_u, half_v)
        rows = max(0, int((pose[5] - reach) / TILE)), min(tiles.shape[0], int((pose[5] + reach) / TILE) + 1)
        columns = (
            max(0, int((pose[2] - reach) / TILE)),
            min(tiles.shape[1], int((pose[2] + reach) / TILE) + 1),
        )
        for row in range(rows[0], rows[1]):
            for column in range(columns[0], columns[1]):
                tile = tiles[row, column]
                x, y = (column + 0.5) * TILE - pose[2], (row + 0.5) * TILE - pose[5]
                covered = abs(u_by_x * x + u_by_y * y) < reach_u and abs(v_by_x * x + v_by_y * y) < reach_v
                tile.covered = covered or (tile.marked_at == frame and tile.covered != 0)
                tile.marked_at, tile.neighbour = frame, index
    return faintest if count else 0.0, int(3.0 * largest / TILE), lost


@kernel
def _set_region(region: Record, box: tuple[int, int, int, int], contrast: float, thorough: bool) -> None:
    region.left, region.top, region.right, region.bottom = box
    region.contrast, region.first_level, region.thorough = int(contrast), 0, thorough


@kernel
def _grow(
    pixels: Bytes,
    width: int,
    height: int,
    tiles: Records,
    queue: Integers,
    frame: int,
    depth: int,
    floor: float,
) -> tuple[int, int, int, int]:
    """From the tile first in the queue. Other seeds, which have depth 0, are absorbed. Returns a pixel box."""
    rows, columns = tiles.shape
    left, top, right, bottom = columns, rows, 0, 0
    head, tail = 0, 1
    while head < tail:
        row, column = divmod(queue[head], columns)
        head += 1
        left, top, right, bottom = min(left, column), min(top, row), max(right, column), max(bottom, row)
        tiles[row, column].rested_at = frame + REST_FRAMES
        for y in range(max(0, row - 1), min(rows, row + 2)):
            for x in range(max(0, column - 1), min(columns, column + 2)):
                tile = tiles[y, x]
                if tile.queued_at == frame:
                    continue
                if tile.queued_at != -frame:
                    if tiles[row, column].depth >= depth:
                        continue
                    low, high = extremes(pixels, tile_start(width, height, x, y), width)
                    if high - low < floor:
                        continue
                    known = tile.marked_at == frame and tile.covered
                    tile.depth = (
                        max(depth - 1, tiles[row, column].depth + 1)
                        if known
                        else tiles[row, column].depth + 1
                    )
                tile.queued_at = frame
                queue[tail] = y * columns + x
                tail += 1
    pad = TILE * 3 // 4
    return (
        max(0, left * TILE - pad),
        max(0, top * TILE - pad),
        min(width, (right + 1) * TILE + pad),
        min(height, (bottom + 1) * TILE + pad),
    )


@entry_kernel
def plan_search(
    pixels: Bytes,
    width: int,
    height: int,
    frame: int,
    tracks: Records,
    count: int,
    tiles: Records,
    memory: Bytes,
    queues: Integers,
    regions: Records,
) -> int:
    """`frame` counts from 1. Returns how many regions were set."""
    rows, columns = tiles.shape
    seeds, queue = queues[0], queues[1]
    noise = estimate_noise(pixels, width, height, queue[:64])
    least_contrast = 3.0 + 3.5 * noise
    if min(width, height) < 4 * TILE:
        _set_region(regions[0], (0, 0, width, height), 4.0, True)
        return 1
    faintest, largest, lost = _mark_known(tracks, count, tiles, frame)
    quiet, found, changed, strangers = 1.0 + 1.7 * noise, 0, 0, 0
    for row in range(rows):
        for column in range(columns):
            index, start = row * columns + column, tile_start(width, height, column, row)
            if difference(pixels, start, width, memory, index, 1.0) < quiet and frame > 1:
                continue
            tile = tiles[row, column]
            near = tile.marked_at == frame
            if near and tile.covered:
                continue
            low, high = extremes(pixels, start, width)
            gain = brightening(pixels, start, width, memory, index)
            change = difference(pixels, start, width, memory, index, gain)
            if 0.6 < gain < 1.6 and change < quiet + 0.04 * (high - low) and frame > 1:
                continue
            changed += not near
            could_be_a_tag = high - low > max(least_contrast, min(0.3 * faintest, 0.45 * high))
            if near:
                # It would be lit much as its neighbour is.
                known = tracks[tile.neighbour]
                could_be_a_tag = (
                    could_be_a_tag
                    and high > known.mean + 0.7 * known.spread
                    and high - low > 1.9 * known.spread
                )
            if could_be_a_tag:
                if tile.rested_at > frame and not lost:
                    continue
                tile.queued_at, tile.depth, seeds[found] = -frame, 0, index
                found += 1
            remember(pixels, start, width, memory, index)

    planned, area = 0, 0
    for seed in range(found):
        row, column = divmod(seeds[seed], columns)
        if tiles[row, column].queued_at == frame:
            continue
        low, high = extremes(pixels, tile_start(width, height, column, row), width)
        tiles[row, column].queued_at, queue[0] = frame, seeds[seed]
        floor = max(least_contrast, 0.5 * (high - low))
        box = _grow(pixels, width, height, tiles, queue, frame, max(4, largest), floor)
        routine = not lost
        for other in range(seed, found):
            tile = tiles[seeds[other] // columns, seeds[other] % columns]
            if tile.queued_at == frame and tile.depth == 0:
                routine, tile.depth = routine and tile.marked_at == frame, 1
        _set_region(
            regions[planned],
            box,
            max(least_contrast, 0.3 * faintest) if routine else least_contrast,
            not routine,
        )
        strangers += not routine
        planned, area = planned + 1, area + (box[2] - box[0]) * (box[3] - box[1])
    for index in range(count):
        if tracks[index].missed == 1 and planned + 2 < len(regions):
            left, top, right, bottom = bounds(tracks[index].pose, 1.3)
            box = (
                max(0, int(left) - TILE),
                max(0, int(top) - TILE),
                min(width, int(right) + TILE),
                min(height, int(bottom) + TILE),
            )
            _set_region(regions[planned], box, least_contrast, True)
            planned, area = planned + 1, area + (box[2] - box[0]) * (box[3] - box[1])
    if (
        frame == 1
        or area > 0.7 * width * height
        or (lost and 2 * lost >= count)
        or (4 * changed > rows * columns and planned)
    ):
        thorough = frame == 1 or lost > 0 or strangers > 0
        _set_region(
            regions[0], (0, 0, width, height), least_contrast if thorough else regions[0].contrast, thorough
        )
        return 1
    if frame % (SWEEP_FRAMES // SWEEP_BANDS) == 0:
        band = frame // (SWEEP_FRAMES // SWEEP_BANDS) % SWEEP_BANDS
        step = height // (SWEEP_BANDS - 1) + 1
        if band:
            box = (0, max(0, (band - 1) * step - 2 * TILE), width, min(height, band * step + 2 * TILE))
            _set_region(regions[planned], box, least_contrast, True)
        else:
            _set_region(regions[planned], (0, 0, width, height), least_contrast, True)
            regions[planned].first_level = 2
        planned += 1
    return planned

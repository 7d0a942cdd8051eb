"""What is known about each tile of the picture, and how a changed tile grows into a region to search."""

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.changes import TILE, extremes, tile_start
from aprilcam.vision.homography import half_widths, to_tag
from aprilcam.vision.state import TURN, Integers, Raster, Record, Records, U, X, Y

TILE_STATE = np.dtype(
    [
        ("skipped_until", "i8"),  # the first frame in which it may be a seed again
        ("marked_at", "i8"),  # the frame that `neighbour` and `covered` describe
        ("grown_at", "i8"),  # the frame in which it last joined a region; negated while it waits as a seed
        ("neighbour", "i4"),  # a track close enough for its robot to be what changed here
        ("repeats", "i1"),  # searches since its pixels were last remembered
        ("covered", "i1"),  # by a tag or its margin
        ("depth", "i2"),  # tiles from a seed
    ]
)

Box = tuple[int, int, int, int]

SKIPPED_FRAMES = 3
ROBOT_REACH = 4.5  # in half tags from the centre


@kernel
def mark_tag(track: Record, index: int, tiles: Records, frame: int) -> None:
    pose = track.pose
    (u_by_x, v_by_x), (u_by_y, v_by_y) = to_tag(pose, 1.0, 0.0), to_tag(pose, 0.0, 1.0)
    margin = 1.0 + 2.0 / track.side
    reach_u = margin + 0.5 * TILE * (abs(u_by_x) + abs(u_by_y))
    reach_v = margin + 0.5 * TILE * (abs(v_by_x) + abs(v_by_y))
    moving = track.twist[U] != 0.0 or track.twist[TURN] != 0.0
    reach = (ROBOT_REACH if moving else 1.8) * max(half_widths(pose))
    top, bottom = int((pose[Y] - reach) / TILE), int((pose[Y] + reach) / TILE)
    left, right = int((pose[X] - reach) / TILE), int((pose[X] + reach) / TILE)
    for row in range(max(0, top), min(tiles.shape[0], bottom + 1)):
        for column in range(max(0, left), min(tiles.shape[1], right + 1)):
            tile = tiles[row, column]
            x, y = (column + 0.5) * TILE - pose[X], (row + 0.5) * TILE - pose[Y]
            covered = (abs(u_by_x * x + u_by_y * y) < reach_u) & (abs(v_by_x * x + v_by_y * y) < reach_v)
            tile.covered = covered | ((tile.marked_at == frame) & (tile.covered != 0))
            tile.marked_at, tile.neighbour = frame, index


@kernel
def padded_box(left: float, top: float, right: float, bottom: float, width: int, height: int) -> Box:
    pad = TILE * 3 // 4
    return (
        max(0, int(left) - pad),
        max(0, int(top) - pad),
        min(width, int(right) + pad),
        min(height, int(bottom) + pad),
    )


@kernel
def grow(
    picture: Raster, tiles: Records, queue: Integers, frame: int, reach: int, contrast: float
) -> tuple[Box, bool]:
    """Flood-fills from the seed at `queue[0]` over seeds and tiles of enough contrast, and gives the box.

    Also returns whether every seed that it took in lies by a known tag.
    """
    pixels, width, height = picture
    rows, columns = tiles.shape
    left, top, right, bottom = columns, rows, 0, 0
    head, tail, by_known_tag = 0, 1, True
    tiles[queue[0] // columns, queue[0] % columns].grown_at = frame
    while head < tail:
        row, column = divmod(queue[head], columns)
        here = tiles[row, column]
        head += 1
        left, top, right, bottom = min(left, column), min(top, row), max(right, column), max(bottom, row)
        here.skipped_until = frame + SKIPPED_FRAMES
        by_known_tag = by_known_tag and (here.depth > 0 or here.marked_at == frame)
        for y in range(max(0, row - 1), min(rows, row + 2)):
            for x in range(max(0, column - 1), min(columns, column + 2)):
                tile = tiles[y, x]
                if tile.grown_at == frame:
                    continue
                if tile.grown_at != -frame:
                    if here.depth >= reach:
                        continue
                    low, high = extremes(pixels, tile_start(width, height, x, y), width)
                    if high - low < contrast:
                        continue
                    # A new tag can share a tile with a known one, but reaches no further under it.
                    tile.depth = reach if tile.marked_at == frame and tile.covered else here.depth + 1
                tile.grown_at = frame
                queue[tail] = y * columns + x
                tail += 1
    return padded_box(
        left * TILE, top * TILE, (right + 1) * TILE, (bottom + 1) * TILE, width, height
    ), by_known_tag

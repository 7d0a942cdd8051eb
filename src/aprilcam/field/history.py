"""Which frames of a tag history to give: the newest that fit, or a few that show what happened."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from aprilcam.model.tags import TagId
from aprilcam.poses.frames import PlacedFrame

COMPACT_RECORDS = 9  # about 8 kB of JSON
_MOVED_PX = 1.0


class PastFrame(NamedTuple):
    placed: PlacedFrame
    rows: list[int]  # of the tags that were asked for


def newest_frames(frames: Sequence[PlacedFrame], only: TagId | None, most_records: int) -> list[PastFrame]:
    """Oldest first. The frame that reaches `most_records` is kept whole."""
    kept: list[PastFrame] = []
    rows: list[int] = []
    lineup, records = None, 0
    for placed in reversed(frames):
        if placed.lineup is not lineup:
            lineup = placed.lineup
            rows = [row for row, tag in enumerate(lineup.tags) if only in (None, tag)]
        kept.append(PastFrame(placed, rows))
        if (records := records + len(rows)) >= most_records:
            break
    return kept[::-1]


def compacted(frames: list[PastFrame]) -> list[PastFrame]:
    """The first and last frames, those where a tag comes or goes, and an even choice of those that differ."""
    if len(frames) <= 2:
        return frames
    room = COMPACT_RECORDS // max(1, *(len(frame.rows) for frame in frames)) - 2
    if room <= 0:
        return [frames[0], frames[-1]]
    tags = [[placed.lineup.tags[row] for row in rows] for placed, rows in frames]
    corners = [
        [corner for row in rows for corner in placed.detections.corners[row].tolist()]
        for placed, rows in frames
    ]
    last, moves, comings = len(frames) - 1, [0], []
    for index in range(1, last):
        if tags[index] != tags[index - 1]:
            comings.append(index)
        moved_px = max(map(math.dist, corners[index], corners[moves[-1]]), default=0.0)
        if tags[index] != tags[moves[-1]] or moved_px > _MOVED_PX:
            moves.append(index)
    comings = _evenly(comings, room)
    return [frames[index] for index in sorted({0, *comings, *_evenly(moves[1:], room - len(comings)), last})]


def _evenly(items: list[int], count: int) -> list[int]:
    if len(items) <= count:
        return items
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]

"""A tag history that is short enough to read, for an agent that did not say how many frames it wants."""

import math
from typing import Any

from pydantic_core import to_json

COMPACT_BYTES = 8_000
_MOVED_PX = 1.0

Frame = dict[str, Any]


def compact_history(frames: list[Frame]) -> list[Frame]:
    """The first and last frames, those where a tag comes or goes, and an even choice of those that differ."""
    if len(frames) <= 2:
        return frames
    last, moves, comings = len(frames) - 1, [0], []
    for index in range(1, last):
        if _ids(frames[index]) != _ids(frames[index - 1]):
            comings.append(index)
        if _has_changed(frames[moves[-1]], frames[index]):
            moves.append(index)
    room = max(COMPACT_BYTES // max(len(to_json(frame)) for frame in frames) - 2, 0)
    comings = _evenly(comings, room)
    kept = sorted({0, *comings, *_evenly(moves[1:], room - len(comings)), last})
    if len(kept) == len(frames):
        return frames
    note = (
        f"{len(kept)} of {len(frames)} frames are shown; give `frames` for the newest ones with none skipped"
    )
    return [frames[0] | {"cut": note}, *(frames[index] for index in kept[1:])]


def _ids(frame: Frame) -> list[Any]:
    return [tag["tag"] for tag in frame["tags"]]


def _has_changed(before: Frame, after: Frame) -> bool:
    return _ids(before) != _ids(after) or any(
        math.dist(old.values(), new.values()) > _MOVED_PX
        for was, now in zip(before["tags"], after["tags"], strict=True)
        for old, new in zip(was["pixel_corners"], now["pixel_corners"], strict=True)
    )


def _evenly(items: list[int], count: int) -> list[int]:
    if len(items) <= count:
        return items
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]

"""Writing a clip with its sidecars: whole, or not at all."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aprilcam.errors import StorageFailed
from aprilcam.journal.clip_files import FORMAT_VERSION, SIDECARS, sidecar
from aprilcam.journal.encoder import encode
from aprilcam.journal.records import Clip, DriveGraph, Event
from aprilcam.journal.state_frames import STATE_COLUMNS, StateFrame
from aprilcam.model.disk_room import require_room
from aprilcam.model.frame_ring import RingFrame
from aprilcam.model.storage import write_atomically


class Input(NamedTuple):
    """A `cmd_vel` or `joy` message. The robot is None for a stick that belongs to none."""

    received: float
    robot: str | None
    topic: str
    values: dict[str, Any]


@dataclass(frozen=True)
class ClipContents:
    camera: str
    playfield: str | None
    frames: Sequence[RingFrame]
    inputs: Sequence[Input]
    poses: Sequence[StateFrame]


EventLookup = Callable[[ClipContents], tuple[list[Event], list[DriveGraph]]]


def write_clip(folder: Path, contents: ClipContents, find_events: EventLookup) -> Clip:
    """Events are looked up after encoding, by when the last ones have passed their debounce."""
    path = _free_name(folder, contents.camera)
    partial = path.with_name(f".{path.stem}.partial")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in folder.glob(".*.partial"):
            abandoned.unlink()
        # H.264 at this quality is no larger than the JPEGs that it is made from.
        require_room(folder, sum(len(frame.jpeg) for frame in contents.frames))
        stamps = encode(contents.frames, partial)
        start, end = stamps[0], stamps[-1]
        duration_s = (end - start) * len(stamps) / max(1, len(stamps) - 1)
        clip = Clip(path=str(path), frames=len(stamps), duration_s=duration_s)
        shared = {"format": FORMAT_VERSION, "clip": path.name, "started_at": start}
        sidecars = {
            "chapters": _chapters(clip, contents, start, *find_events(contents)),
            "buttons": {"inputs": _inputs(contents, start, end)},
            "poses": {"columns": STATE_COLUMNS, "frames": _poses(contents, start, end)},
        }
        for kind in SIDECARS:
            write_atomically(sidecar(path, kind), json.dumps(shared | sidecars[kind]).encode())
        partial.replace(path)
    except OSError as error:
        raise StorageFailed(f"cannot write a clip in {folder}: {error.strerror}") from error
    finally:
        if not path.exists():
            for leftover in filter(Path.exists, (partial, *(sidecar(path, kind) for kind in SIDECARS))):
                leftover.unlink()
    return clip


def _free_name(folder: Path, camera: str) -> Path:
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{camera}"
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}.mp4" for number in count(1))
    return next(path for path in names if not any(folder.glob(f"{path.stem}.*")))


def _chapters(
    clip: Clip, contents: ClipContents, start: float, events: list[Event], drives: list[DriveGraph]
) -> dict[str, Any]:
    def chapter(kind: str, seq: int, clock_ns: int, stamp: float, payload: dict[str, Any]) -> dict[str, Any]:
        head = {"t_s": round(stamp - start, 3), "kind": kind, "label": payload["label"], "seq": seq}
        return head | {
            "drive_id": payload.get("drive_id"),
            "clock_ns": clock_ns,
            "timestamp": stamp,
            "payload": payload,
        }

    within = [event for event in events if 0 <= event.timestamp - start <= clip.duration_s]
    chapters = [chapter(each.type, each.seq, each.clock_ns, each.timestamp, each.payload) for each in within]
    # A clip in which nothing happened can be found too, by its camera or the robots in view.
    opening = {"label": f"{clip.duration_s:.0f} s clip of {contents.camera}", "camera": contents.camera}
    opening_tags = {"tags": sorted({name for frame in contents.poses for name in frame.names})}
    chapters.append(
        chapter("clip", 0, round(contents.frames[-1].received * 1e9), start, opening | opening_tags)
    )
    return {
        "camera": contents.camera,
        "playfield": contents.playfield,
        "duration_s": round(clip.duration_s, 3),
        "frames": clip.frames,
        "chapters": sorted(chapters, key=lambda each: each["t_s"]),
        "drives": [
            drive.model_dump(mode="json", exclude={"nodes", "edges", "nodes_cut"}) for drive in drives
        ],
    }


def _inputs(contents: ClipContents, start: float, end: float) -> list[dict[str, Any]]:
    """Inputs carry no stamps, so they are placed among the frames by when both arrived."""
    arrivals, stamps = (
        [frame.received for frame in contents.frames],
        [frame.stamp for frame in contents.frames],
    )
    placed = np.interp(
        [each.received for each in contents.inputs], arrivals, stamps, -np.inf, np.inf
    ).tolist()
    return [
        {"t_s": round(stamp - start, 3), "robot": each.robot, "topic": each.topic, **each.values}
        for each, stamp in zip(contents.inputs, placed, strict=True)
        if start <= stamp <= end
    ]


def _poses(contents: ClipContents, start: float, end: float) -> list[dict[str, Any]]:
    return [
        {"t_s": round(stamp - start, 4), "robots": dict(zip(names, table.round(3).tolist(), strict=True))}
        for stamp, names, table, *_ in contents.poses
        if start <= stamp <= end
    ]

"""A take, opened for reading."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat, TypeAdapter

from aprilcam.errors import UnreadableSource, first_line
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.tags import Family, TagId
from aprilcam.takes.bag_reader import BagReader
from aprilcam.takes.bag_writer import BagTopic
from aprilcam.takes.folders import find_take, read_summary
from aprilcam.takes.messages import FIELD, POSE_TABLE, from_ns, to_ns
from aprilcam.takes.pose_rows import COLUMNS, Floats
from aprilcam.takes.records import TakePoses, TakeTrack

Columns = dict[str, Floats]

PLAYED_COLUMNS = ["t_s", "x_cm", "y_cm", "yaw_rad", "z_cm", "roll_rad", "pitch_rad", "gap_s"]
_ROBOTS = TypeAdapter(list[tuple[str, str]])
_LATEST_WRITE_S = 5.0  # how long after its stamp a pose may have been written


class TakeField(FieldSnapshot):
    printed_sizes: list[tuple[Family, int, PositiveFloat]] = []  # in cm, by the daemon's host

    @classmethod
    def of(cls, field: FieldSnapshot, printed: Mapping[TagId, float]) -> "TakeField":
        given = {key: getattr(field, key) for key in field.model_fields_set}
        return cls(**given, printed_sizes=[(*tag, size) for tag, size in printed.items()])


class Take:
    def __init__(self, reference: str | Path) -> None:
        self.folder = find_take(reference)
        self.summary = read_summary(self.folder)
        self.bag = BagReader(self.folder)
        self.robots: list[tuple[str, str]] = []  # name and playfield, of the rows read so far

    def read(self, kind: str, ending: str = "") -> Iterator[tuple[BagTopic, float, Any]]:
        """The messages of one type on topics whose names end so, each with the time when it arrived."""
        for message in self.bag.messages(lambda topic: topic.type == kind and topic.name.endswith(ending)):
            yield message.topic, from_ns(message.time_ns), self.bag.decode(message)

    def pose_blocks(self, start: float = 0.0, end: float = 2.0**33) -> Iterator[Columns]:
        """The poses as they were written, about half a second of them at a time."""
        label = ""
        for message in self.bag.messages(lambda it: it.name.endswith(POSE_TABLE), to_ns(start), to_ns(end)):
            table = self.bag.decode(message)
            try:
                robots, columns = table.layout.dim
                if len(robots.label) > len(label):  # the list only grows
                    label = robots.label
                    self.robots = max(self.robots, _ROBOTS.validate_json(label), key=len)
                block = dict(
                    zip(json.loads(columns.label), table.data.reshape(-1, columns.size).T, strict=True)
                )
                if not block.keys() >= set(COLUMNS) or not np.isfinite(table.data).all():
                    raise ValueError("a column or a number is missing")
                if not 0 <= block["robot"].min() <= block["robot"].max() < len(self.robots):
                    raise ValueError("a robot has no name")
            except (ValueError, TypeError, AttributeError) as error:
                raise UnreadableSource(
                    f"{self.folder} holds poses that cannot be read: {first_line(error)}"
                ) from None
            yield block

    def poses_for_playing(self, start_s: float, seconds: float, rate_hz: float) -> TakePoses:
        start = self.summary.started_at + start_s
        tracks: dict[str, TakeTrack] = {}
        ticks: dict[str, int] = {}
        for block in self.pose_blocks(start - _LATEST_WRITE_S, start + seconds + _LATEST_WRITE_S):
            block["t_s"] = block["timestamp"] - self.summary.started_at
            within = (block["t_s"] >= start_s) & (block["t_s"] < start_s + seconds)
            rows = np.column_stack([block[key] for key in PLAYED_COLUMNS])[within].round(3).tolist()
            for number, row in zip(block["robot"][within].astype(int).tolist(), rows, strict=True):
                name, playfield = self.robots[number]
                if name not in tracks:
                    tracks[name] = TakeTrack(playfield=playfield, rows=[])
                if (tick := int(row[0] * rate_hz)) != ticks.get(name) or row[-1]:
                    ticks[name] = tick
                    tracks[name].rows.append(row)
        return TakePoses(columns=PLAYED_COLUMNS, robots=tracks)

    @cached_property
    def field(self) -> TakeField:
        """The documents and calibrations at the start."""
        for _, _, text in self.read("std_msgs/msg/String", FIELD):
            try:
                return TakeField.model_validate_json(text.data)
            except ValueError as error:
                raise UnreadableSource(
                    f"{self.folder} holds documents that cannot be read: {error}"
                ) from None
        raise UnreadableSource(f"{self.folder} ended before the field's documents were written to it")

    @property
    def namespace(self) -> str:
        names = (topic.name for topic in self.bag.topics.values() if topic.name.endswith(FIELD))
        return next(names, FIELD).removesuffix(FIELD).rstrip("/")

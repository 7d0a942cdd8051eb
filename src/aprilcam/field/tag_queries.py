"""Questions about the tags that a camera sees and saw."""

import time
from dataclasses import dataclass
from typing import Annotated

import pydantic
from pydantic_core import to_json

from aprilcam.errors import InvalidArgument
from aprilcam.field.camera import HISTORY_S
from aprilcam.field.field import Field
from aprilcam.field.history import PastFrame, compacted, newest_frames
from aprilcam.model.documents.base import AnyCase, TagNumber
from aprilcam.model.records import Record, TagFrame, TagRecord
from aprilcam.model.tags import Family, TagId

MAX_HISTORY_RECORDS = 3000
DEFAULT_HISTORY_RECORDS = 400  # one tag's whole history, or a glance at all of them

AnyCaseFamily = Annotated[Family, AnyCase]
FrameCount = Annotated[int, pydantic.Field(ge=1)]


class History(Record):
    frames: list[TagFrame]
    earlier_frames_cut: int


@dataclass(frozen=True)
class TagQueries:
    field: Field

    def get_tags(self, camera: str) -> TagFrame:
        return self.field.live_camera(camera).latest_frame().to_record(self.field.clock())

    def get_tag(self, camera: str, family: AnyCaseFamily, number: TagNumber) -> TagRecord | None:
        placed = self.field.live_camera(camera).latest_frame()
        return next(iter(placed.to_record(self.field.clock(), only=TagId(family, number)).tags), None)

    def get_tag_history(
        self, camera: str, family: AnyCaseFamily | None, number: TagNumber | None, frames: FrameCount | None
    ) -> History:
        only = _tag_of(family, number)
        kept, cut = self._past(camera, only, frames)
        now = self.field.clock()
        return History(
            frames=[each.placed.to_record(now, only=only) for each in kept], earlier_frames_cut=cut
        )

    def get_tags_json(self, camera: str) -> str:
        placed = self.field.live_camera(camera).latest_frame()
        return _frame_json(PastFrame(placed, list(range(len(placed.lineup.tags)))), self.field.clock())

    def get_tag_history_json(
        self,
        camera: str,
        family: AnyCaseFamily | None,
        number: TagNumber | None,
        frames: FrameCount | None,
        compact: bool,
    ) -> str:
        """A list of PastTagFrame."""
        kept, cut = self._past(camera, _tag_of(family, number), frames)
        now, texts = self.field.clock(), list[str]()
        for frame in compacted(kept) if compact else kept:
            texts.append(_frame_json(frame, now, earlier_frames_cut=0 if texts else cut))
            time.sleep(0)  # lets the thread that publishes poses have the interpreter at once
        return f"[{','.join(texts)}]"

    def _past(self, camera: str, only: TagId | None, frames: int | None) -> tuple[list[PastFrame], int]:
        """With how many earlier frames did not fit."""
        recent = self.field.live_camera(camera).frames_since(self.field.monotonic() - HISTORY_S)
        wanted = recent[-frames:] if frames else recent
        kept = newest_frames(wanted, only, MAX_HISTORY_RECORDS if frames else DEFAULT_HISTORY_RECORDS)
        return kept, len(wanted) - len(kept)


def _tag_of(family: Family | None, number: int | None) -> TagId | None:
    if (family is None) != (number is None):
        raise InvalidArgument("give family and number together, or neither")
    return None if family is None or number is None else TagId(family, number)


def _frame_json(frame: PastFrame, now: float, **more: int) -> str:
    """No record is built here: the reader's process checks the fields, so this one gets back to its poses."""
    placed = frame.placed
    times = {"timestamp": placed.stamp, "age_s": max(now - placed.stamp, 0.0)}
    tags = [tag | times for tag in placed.tag_fields(frame.rows)]
    fields = {"tags": tags, "timestamp": placed.stamp, "frame_index": placed.frame_index}
    return to_json(fields | {"calibration_stale": placed.calibration_stale} | more).decode()

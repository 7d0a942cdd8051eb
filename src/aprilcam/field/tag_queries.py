"""Questions about the tags that a camera sees and saw."""

from dataclasses import dataclass
from typing import Annotated

import pydantic

from aprilcam.errors import InvalidArgument
from aprilcam.field.camera import HISTORY_S
from aprilcam.field.field import Field
from aprilcam.model.documents.base import AnyCase, TagNumber
from aprilcam.model.records import Record, TagFrame, TagRecord
from aprilcam.model.tags import Family, TagId

MAX_HISTORY_RECORDS = 3000
DEFAULT_HISTORY_RECORDS = 400  # one tag's whole history, or a glance at all of them

AnyCaseFamily = Annotated[Family, AnyCase]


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
        self,
        camera: str,
        family: AnyCaseFamily | None,
        number: TagNumber | None,
        frames: Annotated[int, pydantic.Field(ge=1)] | None,
    ) -> History:
        if (family is None) != (number is None):
            raise InvalidArgument("give family and number together, or neither")
        only = None if family is None or number is None else TagId(family, number)
        recent = self.field.live_camera(camera).frames_since(self.field.monotonic() - HISTORY_S)
        wanted = recent[-frames:] if frames else recent
        now, records, kept = self.field.clock(), 0, []
        for placed in reversed(wanted):
            kept.append(placed.to_record(now, only=only))
            records += len(kept[-1].tags)
            if records >= (MAX_HISTORY_RECORDS if frames else DEFAULT_HISTORY_RECORDS):
                break
        return History(frames=kept[::-1], earlier_frames_cut=len(wanted) - len(kept))

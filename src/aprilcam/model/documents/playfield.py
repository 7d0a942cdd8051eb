"""A playfield: its size, its surveyed markers and its named features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from aprilcam.model.documents.base import (
    AnyCase,
    Coordinate,
    Document,
    Length,
    Name,
    Section,
    TagNumber,
    fingerprint,
)
from aprilcam.model.documents.dictionaries import Dictionaries
from aprilcam.model.tags import Family, TagId

MAX_ENTRIES = 2000


class Surface(Section):
    width_cm: Length
    height_cm: Length
    marker_size_mm: Length | None = None


class PlayfieldItem(Section):
    slug: str | None = None
    x: Coordinate
    y: Coordinate
    cardinal: str | None = None


class MarkerEntry(PlayfieldItem):
    id: TagNumber
    size_mm: Length | None = None
    policy: Annotated[Literal["required", "helpful"], AnyCase] | None = None


class Rectangle(PlayfieldItem):
    color: str | None = None
    width_cm: Length
    height_cm: Length


class Dot(PlayfieldItem):
    color: str | None = None
    diameter_cm: Length | None = None


@dataclass(frozen=True)
class Marker:
    """A marker of either family, with the playfield's defaults filled in."""

    tag: TagId
    x: float
    y: float
    size_cm: float | None
    required: bool
    slug: str
    cardinal: str | None


class Playfield(Document):
    kind: ClassVar[str] = "playfield"

    name: Name
    playfield: Surface
    dictionaries: Dictionaries = Field(default_factory=dict)
    april_tags: list[MarkerEntry] = Field(default_factory=list, max_length=MAX_ENTRIES)
    aruco_tags: list[MarkerEntry] = Field(default_factory=list, max_length=MAX_ENTRIES)
    rectangles: list[Rectangle] = Field(default_factory=list, max_length=MAX_ENTRIES)
    dots: list[Dot] = Field(default_factory=list, max_length=MAX_ENTRIES)

    @model_validator(mode="after")
    def _each_marker_once(self) -> "Playfield":
        for key, entries in (("april_tags", self.april_tags), ("aruco_tags", self.aruco_tags)):
            seen: set[int] = set()
            for entry in entries:
                if entry.id in seen:
                    raise ValueError(f"{key}: id {entry.id} is listed twice")
                seen.add(entry.id)
        return self

    @property
    def width_cm(self) -> float:
        return self.playfield.width_cm

    @property
    def height_cm(self) -> float:
        return self.playfield.height_cm

    @cached_property
    def markers(self) -> dict[TagId, Marker]:
        markers = [self._marker("apriltag", entry) for entry in self.april_tags]
        markers += [self._marker("aruco", entry) for entry in self.aruco_tags]
        return {marker.tag: marker for marker in markers}

    @cached_property
    def survey_fingerprint(self) -> str:
        """Changes when a calibration made on this playfield stops holding, and not when a dot is added."""
        return fingerprint(sorted((*tag, at.x, at.y, at.size_cm) for tag, at in self.markers.items()))

    def _marker(self, family: Family, entry: MarkerEntry) -> Marker:
        tag = TagId(family, entry.id)
        size_mm = entry.size_mm or self.playfield.marker_size_mm
        required = entry.policy == "required" if entry.policy else family == "aruco"
        size_cm = size_mm / 10 if size_mm else None
        return Marker(tag, entry.x, entry.y, size_cm, required, entry.slug or str(tag), entry.cardinal)

"""A playfield: its size, its surveyed markers and its named features."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from aprilcam.model.documents import survey_table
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
MARKER_KEYS: dict[Family, str] = {"apriltag": "april_tags", "aruco": "aruco_tags"}


class Surface(Section):
    width_cm: Length
    height_cm: Length
    marker_size_mm: Length | None = None
    scale_sigma: Annotated[float, Field(ge=0, le=0.5)] | None = None  # of all lengths, as a share


class PlayfieldItem(Section):
    slug: str | None = None
    x: Coordinate
    y: Coordinate
    cardinal: str | None = None


class MarkerEntry(Section):
    slug: str | None = None
    x: Coordinate | None = None
    y: Coordinate | None = None
    z: Coordinate | None = None  # above 0 for a marker on a wall or a post, which may face any way
    cardinal: str | None = None
    id: TagNumber
    sigma_cm: Length | None = None  # given by a survey that the cameras made
    size_mm: Length | None = None
    policy: Annotated[Literal["required", "helpful"], AnyCase] | None = None

    @model_validator(mode="after")
    def _whole_place(self) -> "MarkerEntry":
        if (self.x is None) != (self.y is None):
            raise ValueError(
                f"{'x' if self.x is None else 'y'} is missing; leave out both for the camera to find them"
            )
        return self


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
    sigma_cm: float | None = None
    z: float = 0.0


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
        for key in MARKER_KEYS.values():
            seen: set[int] = set()
            for entry in getattr(self, key):
                if entry.id in seen:
                    raise ValueError(f"{key}: id {entry.id} is listed twice")
                seen.add(entry.id)
        return self

    @classmethod
    def load(cls, path: Path | str) -> "Playfield":
        if Path(path).suffix.lower() not in survey_table.SUFFIXES:
            return super().load(path)
        data, markers = survey_table.read_survey_table(Path(path))
        for family, entry in markers:
            data.setdefault(MARKER_KEYS[family], []).append(entry)
        return cls.parse(data, str(path))

    @property
    def width_cm(self) -> float:
        return self.playfield.width_cm

    @property
    def height_cm(self) -> float:
        return self.playfield.height_cm

    @cached_property
    def marker_entries(self) -> dict[TagId, MarkerEntry]:
        return {
            TagId(family, entry.id): entry
            for family, key in MARKER_KEYS.items()
            for entry in getattr(self, key)
        }

    @cached_property
    def markers(self) -> dict[TagId, Marker]:
        """Those that have a place."""
        return {
            tag: marker for tag, entry in self.marker_entries.items() if (marker := self._marker(tag, entry))
        }

    @cached_property
    def unplaced(self) -> dict[TagId, float | None]:
        """The markers whose place is left to the cameras, with their sizes."""
        return {tag: self._size_cm(entry) for tag, entry in self.marker_entries.items() if entry.x is None}

    @cached_property
    def survey_fingerprint(self) -> str:
        """Changes when a calibration made on this playfield stops holding, and not when a dot is added."""
        return fingerprint(
            sorted(
                (*tag, at.x, at.y, at.size_cm, *([at.z] if at.z else [])) for tag, at in self.markers.items()
            )
        )

    def _size_cm(self, entry: MarkerEntry) -> float | None:
        size_mm = entry.size_mm or self.playfield.marker_size_mm
        return size_mm / 10 if size_mm else None

    def _marker(self, tag: TagId, entry: MarkerEntry) -> Marker | None:
        if entry.x is None or entry.y is None:
            return None
        required = entry.policy == "required" if entry.policy else tag.family == "aruco" and not entry.z
        slug = entry.slug or str(tag)
        return Marker(
            tag,
            entry.x,
            entry.y,
            self._size_cm(entry),
            required,
            slug,
            entry.cardinal,
            entry.sigma_cm,
            entry.z or 0.0,
        )

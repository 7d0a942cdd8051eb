"""A playfield's drawings as a file that can be saved, edited, shared and loaded."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from aprilcam.errors import listing
from aprilcam.field.annotations.board import MAX_ANNOTATIONS
from aprilcam.field.annotations.records import Annotation, Style
from aprilcam.model.documents.base import Document


class Course(Document):
    kind: ClassVar[str] = "course"

    version: Literal[1] = 1
    annotations: list[Annotation] = Field(max_length=MAX_ANNOTATIONS)

    @field_validator("annotations", mode="before")
    @classmethod
    def _keys_are_known(cls, entries: Any) -> Any:
        """Nothing would keep a key that is misspelt or misplaced."""
        for entry in entries if isinstance(entries, list) else ():
            style = entry.get("style") if isinstance(entry, dict) else None
            for given, kind in ((entry, Annotation), (style, Style)):
                if isinstance(given, dict) and (unknown := given.keys() - kind.model_fields.keys()):
                    raise ValueError(
                        f"unknown key {min(unknown)!r:.60}; there may be {listing(kind.model_fields)}"
                    )
        return entries

    @model_validator(mode="after")
    def _names_differ(self) -> "Course":
        names = set()
        for annotation in self.annotations:
            if (annotation.layer, annotation.id) in names:
                raise ValueError(f"annotations: {annotation.full_name} is listed twice")
            names.add((annotation.layer, annotation.id))
        return self


def course_of(annotations: Iterable[Annotation]) -> dict[str, Any]:
    """Drawings that expire are no part of a course."""
    lasting = (each for each in annotations if each.ttl_seconds is None)
    return {
        "version": 1,
        "annotations": [each.model_dump(exclude={"keep"}, exclude_none=True) for each in lasting],
    }

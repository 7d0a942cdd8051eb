"""A playfield's drawings as a file that can be saved, edited, shared and loaded."""

import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from aprilcam.errors import listing
from aprilcam.field.annotations.board import MAX_ANNOTATIONS
from aprilcam.field.annotations.records import Annotation, Style
from aprilcam.model.documents.base import Document


def _with_plain_names(entry: Any) -> Any:
    """Editors differ in how they store an accent, and a stray space would make a second layer."""
    names = [key for key in ("layer", "id") if isinstance(entry, dict) and isinstance(entry.get(key), str)]
    return (
        entry | {key: unicodedata.normalize("NFC", entry[key]).strip() for key in names} if names else entry
    )


class Course(Document):
    kind: ClassVar[str] = "course"

    version: Annotated[Literal[1], BeforeValidator(lambda given: 1 if given == "1" else given)] = 1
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
        return list(map(_with_plain_names, entries)) if isinstance(entries, list) else entries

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

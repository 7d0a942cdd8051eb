"""Tells a key that was meant as one of ours, and would be ignored to the user's cost, from a user's own."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel

_UNIT_SUFFIX = re.compile(r"_(mm|cm|m|in|inch|inches|ft|rad|deg|degrees)$")
# What people and other programs call a key, less its unit. Each applies wherever that key is known.
_OTHER_NAMES = {
    "mount_x": "x dx offset_x x_offset tag_x offset mount",
    "mount_y": "y dy offset_y y_offset tag_y",
    "mount_z": "z dz offset_z z_offset tag_z height tag_height mount_height marker_height",
    "mount_yaw_rad": "yaw theta angle rotation yaw_offset offset_yaw tag_yaw mount_angle mount_rotation",
    "mount_pitch_rad": "pitch tag_pitch",
    "mount_roll_rad": "roll tag_roll",
    "size_cm": "tag_size marker_size marker_length tag_width side",
    "size_mm": "tag_size marker_size marker_length side",
    "marker_size_mm": "tag_size marker_length",
    "number": "id tag tag_id",
    "id": "number tag_id",
    "camera_position": "position",
    "settings": "controls",
    "frame_width": "width resolution",
    "dictionaries": "dictionary",
    "exposure": "exposure_absolute exposure_time_absolute",
    "focus": "focus_absolute",
    "height_cm": "z",
}


def _stem(key: str) -> str:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", key).lower()
    return _UNIT_SUFFIX.sub("", words).replace("_", "").removeprefix("camera")


@cache
def _stems(name: str) -> frozenset[str]:
    return frozenset(map(_stem, [name, *_OTHER_NAMES.get(name, "").split()]))


def _is_typo(key: str, known: str) -> bool:
    from rapidfuzz.distance import OSA

    return len(known) > 3 and OSA.distance(key.lower(), known) <= (1 if len(known) < 10 else 2)


def _inner_sections(section: type[BaseModel]) -> Iterator[tuple[str, type[BaseModel]]]:
    for name, field in section.model_fields.items():
        # Of the lists, only robots: `x` or `color` at the top of a playfield is no stray part of a marker.
        kind = get_args(field.annotation)[0] if name == "robots" else field.annotation
        if isinstance(kind, type) and not get_args(kind) and issubclass(kind, BaseModel):
            yield name, kind


def meant_key(key: str, section: type[BaseModel], data: dict[str, Any]) -> str | None:
    """The known key that `key` stands for, unless that is given too. Also looks one level down."""
    stem = _stem(key)
    for name in sorted(section.model_fields.keys() - data.keys()):
        if stem in _stems(name) or _is_typo(key, name):
            return name
    for outer, inner in _inner_sections(section):
        given = data.get(outer)
        entries = [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, dict)]
        for name in sorted(inner.model_fields.keys() - {"name", "label"}):
            if stem in _stems(name) and not (entries and all(name in each for each in entries)):
                return f"{outer}[].{name}" if outer == "robots" else f"{outer}.{name}"
    return None


def refuse_misplaced(document: BaseModel) -> None:
    """A key that lies in one section of the document and belongs in another, or at the top."""
    homes = {name: name for name in type(document).model_fields if name != "name"}
    for outer, inner in _inner_sections(type(document)):
        if outer != "robots":
            homes |= {name: f"{outer}.{name}" for name in inner.model_fields}
    for outer, section in document:
        for key in (section.model_extra or ()) if isinstance(section, BaseModel) else ():
            if key in homes and key not in document.model_fields_set:
                raise ValueError(f"{outer}: unknown key {key!r}; did you mean {homes[key]!r}, outside it?")


def unused_keys(section: BaseModel) -> list[str]:
    keys = dict.fromkeys(section.model_extra or ())
    for name in type(section).model_fields:
        value = getattr(section, name)
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, BaseModel):
                keys |= dict.fromkeys(unused_keys(inner))
    return list(keys)

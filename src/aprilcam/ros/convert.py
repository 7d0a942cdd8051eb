"""Plain data in centimetres to ROS messages in metres, and back, by the messages' own fields.

`foo_m` is `foo_cm`; `T[<=1]` is an optional; `foo_json` is any JSON `foo`; `uint8[]` is bytes; a time is
seconds; and a `header` is `timestamp` with `frame_id`.
"""

import json
import re
from array import array
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from builtin_interfaces.msg import Time
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from aprilcam.errors import InvalidArgument

CM_PER_M = 100.0
_BARE_LENGTHS = {"x", "y", "z", "speed", "mount_x", "mount_y", "mount_z", "center_x", "center_y"}
_COLLECTION = re.compile(r"sequence<(?P<item>[^,]+)(?:, ?(?P<bound>\d+))?>|(?P<fixed>.+)\[\d+\]")

Convert = Callable[[Any], Any]


@dataclass(frozen=True)
class _Field:
    name: str
    key: str
    pack: Convert
    unpack: Convert


def to_time(seconds: float) -> Time:
    whole = int(seconds // 1)
    return Time(sec=whole, nanosec=min(round((seconds - whole) * 1e9), 999_999_999))


def to_seconds(time: Time) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def to_message(message_type: Any, data: Mapping[str, Any] | BaseModel) -> Any:
    values = data if isinstance(data, Mapping) else vars(data)
    message = message_type()
    for field in _fields(message_type):
        value = values.get(field.key)
        if value is None:
            continue
        try:
            if field.name == "header":
                message.header.stamp = field.pack(value)
                message.header.frame_id = values.get("frame_id", "")
            else:
                setattr(message, field.name, field.pack(value))
        except (TypeError, ValueError, OverflowError, AssertionError) as error:
            raise InvalidArgument(f"{field.key} cannot be {value!r:.60}: {error}") from None
    return message


def from_message(message: Any) -> dict[str, Any]:
    message_type: Any = type(message)
    return {field.key: field.unpack(getattr(message, field.name)) for field in _fields(message_type)}


@cache
def _fields(message_type: Any) -> list[_Field]:
    in_pixels = message_type.__name__ == "Pixel"
    return [_field(name, kind, in_pixels) for name, kind in message_type.get_fields_and_field_types().items()]


def _field(name: str, kind: str, in_pixels: bool) -> _Field:
    if name == "header":
        return _Field(name, "timestamp", to_time, lambda header: to_seconds(header.stamp))
    if name.endswith("_json"):
        return _Field(name, name.removesuffix("_json"), _to_json, lambda text: json.loads(text or "null"))
    if kind == "sequence<uint8>":
        return _Field(name, name, lambda data: array("B", data), bytes)
    key = name.removesuffix("_m") + "_cm" if name.endswith("_m") else name
    is_length = key != name or (name in _BARE_LENGTHS and not in_pixels)
    collection = _COLLECTION.fullmatch(kind)
    if not collection:
        return _Field(name, key, *_item(kind, is_length))
    pack, unpack = _item(collection["item"] or collection["fixed"], is_length)
    if collection["bound"] == "1":
        return _Field(name, key, lambda one: [pack(one)], lambda items: unpack(items[0]) if items else None)
    # Any other bounded sequence is all or nothing, such as a tag's four corners.
    empty: Callable[[], Any] = (lambda: None) if collection["bound"] else list
    return _Field(
        name, key, lambda items: list(map(pack, items)), lambda items: list(map(unpack, items)) or empty()
    )


def _item(kind: str, is_length: bool) -> tuple[Convert, Convert]:
    if kind == "builtin_interfaces/Time":
        return to_time, to_seconds
    if "/" in kind:
        package, _, name = kind.partition("/")
        nested = getattr(import_module(f"{package}.msg"), name)
        return (lambda data: to_message(nested, data)), from_message
    if is_length:
        # Rounding undoes the last-digit error of scaling, so 30.1 comes back as 30.1.
        return (lambda cm: float(cm) / CM_PER_M), (lambda metres: round(float(metres) * CM_PER_M, 9))
    if "int" in kind:
        return _integer_within(kind), int
    if kind.startswith("string"):
        return _text, str
    plain = bool if kind == "boolean" else float
    return plain, plain


def _integer_within(kind: str) -> Convert:
    """rclpy checks no ranges by default: it wraps the value around or aborts the process."""
    span = 2 ** int(kind.rpartition("int")[2])
    lowest = 0 if kind.startswith("u") else -span // 2

    def pack(value: Any) -> int:
        if int(value) != value or not lowest <= value < lowest + span:
            raise ValueError(f"it should be a whole number from {lowest} to {lowest + span - 1}")
        return int(value)

    return pack


def _text(value: Any) -> str:
    text = str(value)
    if b"\0" in text.encode():
        raise ValueError("ROS cuts text off at a NUL character")
    return text


def _to_json(value: Any) -> str:
    return json.dumps(value, default=to_jsonable_python, separators=(",", ":"))

"""Records in centimetres to ROS messages in metres, and back.

| in the message | in the record |
| `float64 foo_m  # [m]`, `float64 speed  # [m/s]` | `foo_cm`, `speed`; no other unit is scaled |
| `T[<=1]` | an optional |
| `string foo_json` | any JSON `foo` |
| `uint8[]`, a `Time` | bytes, seconds |
| a `Header` | made from `timestamp` and `frame_id` |
| a `Pose` | made from `world` and `yaw_rad`, and a free body's height, roll and pitch |
| `float64[<=36] foo  # [pose]` | a covariance over centimetres and radians |
"""

import json
import re
from array import array
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.rotations import quaternion_of
from aprilcam.model.tags import TagId
from aprilcam.ros.units import CM_PER_M as CM_PER_M
from aprilcam.ros.units import POSE_SCALES, SCALES, declared_units

_COLLECTION = re.compile(r"sequence<(?P<item>[^,]+)(?:, ?(?P<bound>\d+))?>|(?P<fixed>.+)\[\d+\]")
_HEADER_KEYS = ("timestamp", "frame_id")

Convert = Callable[[Any], Any]


class _Field(NamedTuple):
    name: str
    pack: Convert
    unpack: Convert


class Layout(NamedTuple):
    fields: dict[str, _Field]  # by the record's key
    has_header: bool
    pose_type: str | None


def to_time(seconds: float) -> Time:
    whole = int(seconds // 1)
    return Time(sec=whole, nanosec=min(round((seconds - whole) * 1e9), 999_999_999))


def to_seconds(time: Time) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def printable(text: str) -> str:
    """A file's name or a user's text may hold what a ROS string cannot: NUL, or bytes that are not UTF-8."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def to_message(message_type: Any, data: Mapping[str, Any] | BaseModel | TagId) -> Any:
    """A key that is left out or None keeps the message's default. One that the message lacks is refused."""
    values: Any = data if type(data) is dict else _values_of(data)
    fields, has_header, pose_type = layout_of(message_type)
    message = message_type()
    for key, value in values.items():
        field = fields.get(key)
        if field is None:
            if not (has_header and key in _HEADER_KEYS):
                raise InvalidArgument(f"{message_type.__name__} has no {key!r:.60}; it has {listing(fields)}")
        elif value is not None:
            try:
                setattr(message, field.name, field.pack(value))
            except (TypeError, ValueError, OverflowError, AssertionError) as error:
                raise InvalidArgument(f"{key} cannot be {value!r:.60}: {error}") from None
    if has_header:
        message.header.stamp = to_time(values.get("timestamp") or 0.0)
        message.header.frame_id = values.get("frame_id", "")
    if pose_type == "geometry_msgs/Pose":
        message.pose = _pose(message.world, message.yaw_rad, values)
    elif pose_type:
        message.pose = [_pose(*each, values) for each in zip(message.world, message.yaw_rad, strict=False)]
    return message


def from_message(message: Any) -> dict[str, Any]:
    message_type: Any = type(message)
    fields, has_header, _ = layout_of(message_type)
    values = {key: unpack(getattr(message, name)) for key, (name, _, unpack) in fields.items()}
    if has_header and "timestamp" not in values:
        values["timestamp"] = to_seconds(message.header.stamp)
    return values


@cache
def layout_of(message_type: Any) -> Layout:
    kinds = dict(message_type.get_fields_and_field_types())
    has_header = kinds.pop("header", None) is not None
    pose_type = kinds.pop("pose") if "world" in kinds and "pose" in kinds else None
    units, fields = declared_units(message_type), {}
    for name, kind in kinds.items():
        if units.get(name) == "pose":
            fields[name] = _Field(name, partial(_scaled_covariance, -1), partial(_scaled_covariance, 1))
            continue
        if (
            message_type.__module__.startswith("aprilcam.")
            and "double" in kind
            and units.get(name) not in SCALES
        ):
            raise TypeError(f"{message_type.__name__}.{name} needs a unit, as in `# [m]`: {listing(SCALES)}")
        scale = SCALES[units.get(name, "1")]
        key = name.removesuffix("_json") if scale == 1 else re.sub(r"_m(?=(_s)?$)", "_cm", name)
        fields[key] = _Field(name, *_converters(name, kind, scale))
    return Layout(fields, has_header, pose_type)


def _values_of(data: Any) -> Any:
    if isinstance(data, TagId):
        return data._asdict()
    return vars(data) if isinstance(data, BaseModel) else dict(data)


def _pose(world: Any, yaw: float, values: Mapping[str, Any]) -> Pose:
    pose = Pose()
    pose.position.x, pose.position.y = world.x, world.y
    pose.position.z = (values.get("world_z") or 0.0) / CM_PER_M
    turn, roll, pitch = pose.orientation, values.get("roll_rad"), values.get("pitch_rad")
    turn.x, turn.y, turn.z, turn.w = quaternion_of(roll or 0.0, pitch or 0.0, yaw)
    return pose


def _scaled_covariance(power: int, values: Any) -> list[float] | None:
    scales = [(row * column) ** power for row in POSE_SCALES for column in POSE_SCALES]
    return [value * scale for value, scale in zip(values, scales, strict=True)] if len(values) else None


def _converters(name: str, kind: str, scale: float) -> tuple[Convert, Convert]:
    if name.endswith("_json"):
        return _to_json, lambda text: json.loads(text or "null")
    if kind == "sequence<uint8>":
        return (lambda data: array("B", data)), bytes
    collection = _COLLECTION.fullmatch(kind)
    if not collection:
        return _item(kind, scale)
    pack, unpack = _item(collection["item"] or collection["fixed"], scale)
    if collection["bound"] == "1":
        return (lambda one: [pack(one)]), (lambda items: unpack(items[0]) if items else None)
    # Any other bounded sequence is all or nothing, such as a tag's four corners.
    empty: Callable[[], Any] = (lambda: None) if collection["bound"] else list
    return (lambda items: list(map(pack, items))), (lambda items: list(map(unpack, items)) or empty())


def _item(kind: str, scale: float) -> tuple[Convert, Convert]:
    if kind == "builtin_interfaces/Time":
        return to_time, to_seconds
    if "/" in kind:
        package, _, name = kind.partition("/")
        return partial(to_message, getattr(import_module(f"{package}.msg"), name)), from_message
    if scale != 1:
        # Rounding undoes the last-digit error of scaling, so 30.1 comes back as 30.1.
        return (lambda cm: float(cm) / scale), (lambda metres: round(float(metres) * scale, 9))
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

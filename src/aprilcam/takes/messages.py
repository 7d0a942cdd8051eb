"""The standard messages that a take is given with no ROS running."""

import json
import struct
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_typestore

from aprilcam.model.names import ros_name
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.rotations import quaternion_of
from aprilcam.takes.bag_writer import BagMessage, BagTopic

METRES_PER_CM = 0.01
POSE_TABLE = "take/poses"
CHECKPOINTS = "take/checkpoints"
FIELD = "take/field"
FIELD_PICTURES = "take/field_picture"
_LITTLE_ENDIAN, _STAMP, _POSE = b"\0\1\0\0", struct.Struct("<iI"), struct.Struct("<7d")
_TYPES = get_typestore(Stores.ROS2_JAZZY)


def to_ns(seconds: float) -> int:
    """Whole seconds apart, so that `from_ns` gives the very same float."""
    whole = int(seconds // 1)
    return whole * 10**9 + round((seconds - whole) * 1e9)


def from_ns(nanoseconds: int) -> float:
    return nanoseconds // 10**9 + nanoseconds % 10**9 * 1e-9


def stamp_of(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


@cache
def _topic(name: str, kind: str) -> BagTopic:
    return BagTopic(name, kind, _TYPES.generate_msgdef(kind, ros_version=2)[0])


@cache
def _class(kind: str) -> Any:
    return _TYPES.types[kind.replace("/", "/msg/")]


def _message(topic: str, time_ns: int, message: Any) -> BagMessage:
    kind = message.__msgtype__
    return BagMessage(_topic(topic, kind), time_ns, bytes(_TYPES.serialize_cdr(message, kind)))


def _header(stamp: float, frame: str) -> Any:
    return _class("std_msgs/Header")(_class("builtin_interfaces/Time")(*divmod(to_ns(stamp), 10**9)), frame)


def _cdr_string(text: str) -> bytes:
    data = text.encode() + b"\0"
    return len(data).to_bytes(4, "little") + data + bytes(-len(data) % 4)


@cache
def _names_of(namespace: str, robot: str) -> tuple[BagTopic, bytes]:
    topic = _topic(f"{namespace}/robots/{ros_name(robot)}/pose", "geometry_msgs/msg/PoseStamped")
    return topic, _cdr_string(f"{namespace}/{ros_name(robot)}".lstrip("/"))


def pose_messages(namespace: str, states: RobotStates, frame: str, time_ns: int) -> list[BagMessage]:
    """Each robot's pose, then their transforms, as the field publishes them.

    They are most of a take's messages, and packing their CDR directly is several times quicker.
    """
    header = _STAMP.pack(*divmod(to_ns(states.stamp), 10**9)) + _cdr_string(frame)
    before_pose, off_plane = _LITTLE_ENDIAN + header + bytes(-len(header) % 8), states.off_plane()
    messages, transforms = [], bytearray(len(states.names).to_bytes(4, "little"))
    for name, (x, y), yaw in zip(states.names, states.positions.tolist(), states.yaws.tolist(), strict=True):
        (topic, child), (z, roll, pitch) = _names_of(namespace, name), off_plane.get(name, (0.0, 0.0, 0.0))
        place = x * METRES_PER_CM, y * METRES_PER_CM, z * METRES_PER_CM
        pose = _POSE.pack(*place, *quaternion_of(roll, pitch, yaw))
        messages.append(BagMessage(topic, time_ns, before_pose + pose))
        transforms += header + child
        transforms += bytes(-len(transforms) % 8) + pose
    if messages:
        tf = _topic("/tf", "tf2_msgs/msg/TFMessage")
        messages.append(BagMessage(tf, time_ns, _LITTLE_ENDIAN + transforms))
    return messages


def table_message(topic: str, time_ns: int, rows: NDArray[np.float64], *labels: object) -> BagMessage:
    """The labels, of the rows and of the columns, are JSON."""
    dimensions = [
        _class("std_msgs/MultiArrayDimension")(json.dumps(label), size, stride)
        for label, size, stride in zip(labels, rows.shape, (rows.size, rows.shape[1]), strict=True)
    ]
    layout = _class("std_msgs/MultiArrayLayout")(dimensions, 0)
    return _message(topic, time_ns, _class("std_msgs/Float64MultiArray")(layout, rows.ravel()))


def text_message(topic: str, time_ns: int, text: str) -> BagMessage:
    return _message(topic, time_ns, _class("std_msgs/String")(text))


def jpeg_message(topic: str, stamp: float, frame: str, jpeg: bytes) -> BagMessage:
    image = _class("sensor_msgs/CompressedImage")(
        _header(stamp, frame), "jpeg", np.frombuffer(jpeg, np.uint8)
    )
    return _message(topic, to_ns(stamp), image)

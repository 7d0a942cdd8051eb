"""RobotStates from its CDR bytes. Most frames name the same robots as the last, and so have its layout."""

import struct
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rclpy.serialization import deserialize_message

from aprilcam.journal.state_frames import StateFrame
from aprilcam.msg import RobotStates
from aprilcam.ros.packed import unpack_states
from aprilcam.ros.units import CM_PER_M

_START = 4  # CDR aligns from the end of the encapsulation header
_STAMP = struct.Struct("<iI")
_UNITS = np.array([CM_PER_M, CM_PER_M, 1, CM_PER_M, CM_PER_M, 1])
_LARGEST = 1e30
_LAYOUTS = 8  # enough for several playfields, and for a tag that flickers


class _Layout(NamedTuple):
    size: int
    names_at: int
    names: bytes  # with the playfield
    markers_at: int
    markers: bytes  # with calibration_stale
    doubles: NDArray[np.intp]  # where each value of the table lies
    playfield: str
    frame: StateFrame


class StateReader:
    def __init__(self) -> None:
        self.layouts: deque[_Layout] = deque(maxlen=_LAYOUTS)

    def read(self, data: bytes) -> tuple[str, StateFrame]:
        """The playfield and its frame. Raises ValueError for what no field would send."""
        for size, names_at, names, markers_at, markers, doubles, playfield, like in self.layouts:
            if (
                len(data) == size
                and data.startswith(names, names_at)
                and data.startswith(markers, markers_at)
            ):
                table = _table(data, doubles)
                if not np.vdot(table, table) < _LARGEST:  # also true of NaN
                    break
                seconds, nanoseconds = _STAMP.unpack_from(data, _START)
                return playfield, StateFrame(seconds + nanoseconds * 1e-9, like.names, table, *like[3:])
        message = deserialize_message(data, RobotStates)
        frame = StateFrame.of(unpack_states(message))
        layout = _layout_of(data, message, frame)
        if message.stamp == message.header.stamp and np.array_equal(
            _table(data, layout.doubles), frame.table
        ):
            self.layouts.appendleft(layout)
        return message.playfield, frame


def _table(data: bytes, doubles: NDArray[np.intp]) -> NDArray[np.float64]:
    table: NDArray[np.float64] = np.frombuffer(data, np.float64, (len(data) - _START) // 8, _START)[doubles]
    table *= _UNITS
    return table


def _after(at: int, *texts: str) -> int:
    for text in texts:
        at += -at % 4 + 4 + len(text.encode()) + 1
    return at + -at % 4


def _layout_of(data: bytes, message: RobotStates, frame: StateFrame) -> _Layout:
    names_at = _after(_START + _STAMP.size, message.header.frame_id) + _STAMP.size
    at = names_end = _after(_after(names_at, message.playfield) + 4, *frame.names)
    count, columns = len(frame.names), []
    for width in (2, 1, 2, 1, 9, 2):  # positions, yaws, velocities, turn rates and the two of variances
        at += 4
        if count:
            at += (_START - at) % 8
        columns.append((at - _START) // 8 + np.arange(count * width).reshape(count, width))
        at += 8 * count * width
    markers = data[at : _after(at + 4, *frame.markers_seen) + 1]
    names, doubles = data[names_at:names_end], np.hstack(columns[:4])
    return _Layout(len(data), names_at, names, at, markers, doubles, message.playfield, frame)

"""The per-frame messages, copied as whole arrays."""

import math
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray
from std_msgs.msg import Header

from aprilcam import msg
from aprilcam.model.robot_states import FreeStates, RobotStates
from aprilcam.model.tags import FAMILIES, Detections
from aprilcam.ros.convert import CM_PER_M, to_seconds, to_time
from aprilcam.ros.units import POSE_SCALES

MAX_PICTURE_SIDE = 65_535  # as in JPEG
_LARGEST = 1e30  # so that scaling and squaring stay finite
_POSE_UNITS = np.array([CM_PER_M, CM_PER_M, 1.0])
_COVARIANCE_UNITS = np.outer(_POSE_UNITS, _POSE_UNITS)
_RATE_VARIANCE_UNITS = np.array([CM_PER_M**2, 1.0])
# The arrays of FreeStates, each with what one body's values in a message are multiplied by.
_FREE_UNITS = {
    "positions": np.full(3, CM_PER_M),
    "angles": np.ones(3),
    "twists": np.array(POSE_SCALES),
    "covariances": np.outer(POSE_SCALES, POSE_SCALES),
    "twist_covariances": np.outer(POSE_SCALES, POSE_SCALES),
}


def _doubles(values: NDArray[Any]) -> "array[float]":
    return array("d", values.astype(np.float64, copy=False).tobytes())


def pack_detections(
    camera: str, detections: Detections, stamp: float, frame_index: int, image_size: tuple[int, int]
) -> msg.PackedDetections:
    return msg.PackedDetections(
        stamp=to_time(stamp),
        camera=camera,
        frame_index=frame_index,
        width=image_size[0],
        height=image_size[1],
        families=array("B", map(FAMILIES.index, detections.families)),
        numbers=array("i", detections.numbers.tolist()),
        corners=_doubles(detections.corners),
        sigmas=_doubles(detections.sigmas),
        view_moved=detections.view_moved,
    )


def unpack_detections(message: msg.PackedDetections) -> Detections:
    """Raises ValueError for what no tracker would send."""
    count, longer_side = len(message.families), max(message.width, message.height)
    if not (message.width and message.height and longer_side <= MAX_PICTURE_SIDE):
        raise ValueError(f"a picture cannot be {message.width} x {message.height}")
    if max(message.families, default=0) >= len(FAMILIES):
        raise ValueError(f"there is no family {max(message.families)}")
    if len(message.numbers) != count or min(message.numbers, default=0) < 0:
        raise ValueError(f"numbers should hold {count} values, none negative")
    # A tag at the picture's edge may have a corner outside it.
    corners = _array(message, "corners", (count, 4, 2), limit=2 * longer_side)
    sigmas = _array(message, "sigmas", (count,), limit=longer_side)
    if min(message.sigmas, default=1) <= 0:
        raise ValueError("sigmas should be above 0")
    families = [FAMILIES[family] for family in message.families]
    return Detections(
        families, np.array(message.numbers, np.int32), corners, sigmas, view_moved=message.view_moved
    )


def pack_states(playfield: str, states: RobotStates, frame_id: str) -> msg.RobotStates:
    stamp = to_time(states.stamp)
    message = msg.RobotStates(
        header=Header(stamp=stamp, frame_id=frame_id),
        stamp=stamp,
        playfield=playfield,
        names=states.names,
        positions=_doubles(states.positions / CM_PER_M),
        yaws=_doubles(states.yaws),
        velocities=_doubles(states.velocities / CM_PER_M),
        turn_rates=_doubles(states.turn_rates),
        covariances=_doubles(states.covariances / _COVARIANCE_UNITS),
        rate_variances=_doubles(states.rate_variances / _RATE_VARIANCE_UNITS),
        markers_seen=states.markers_seen,
        calibration_stale=bool(states.calibration_stale),
    )
    if free := states.free:
        message.free_names = free.names
        for key, units in _FREE_UNITS.items():
            setattr(message, f"free_{key}", _doubles(getattr(free, key) / units))
    return message


def unpack_states(message: msg.RobotStates) -> RobotStates:
    """Raises ValueError for what no field would send."""
    names, count = list(message.names), len(message.names)
    if len(set(names) - {""}) != count:
        raise ValueError("each robot should have a name of its own")
    states = RobotStates(
        stamp=to_seconds(message.stamp),
        names=names,
        positions=_array(message, "positions", (count, 2)) * CM_PER_M,
        yaws=_array(message, "yaws", (count,)),
        velocities=_array(message, "velocities", (count, 2)) * CM_PER_M,
        turn_rates=_array(message, "turn_rates", (count,)),
        covariances=_array(message, "covariances", (count, 3, 3)) * _COVARIANCE_UNITS,
        rate_variances=_array(message, "rate_variances", (count, 2)) * _RATE_VARIANCE_UNITS,
        markers_seen=list(message.markers_seen),
        calibration_stale=message.calibration_stale,
        free=_unpack_free(message) if message.free_names else None,
    )
    if (states.covariances.diagonal(axis1=1, axis2=2) < 0).any() or (states.rate_variances < 0).any():
        raise ValueError("a variance is negative")
    return states


def _unpack_free(message: msg.RobotStates) -> FreeStates:
    names = list(message.free_names)
    if len(set(names).intersection(message.names)) != len(names):
        raise ValueError("each free body should be one of the robots")
    arrays = {
        key: _array(message, f"free_{key}", (len(names), *units.shape)) * units
        for key, units in _FREE_UNITS.items()
    }
    return FreeStates(names, **arrays)


def _array(message: Any, field: str, shape: tuple[int, ...], limit: float = _LARGEST) -> NDArray[np.float64]:
    values = np.array(getattr(message, field), np.float64)
    if values.size != math.prod(shape):
        raise ValueError(f"{field} should hold {math.prod(shape)} values, not {values.size}")
    if not np.abs(values).max(initial=0) <= limit:  # also true of NaN
        raise ValueError(f"{field} should be finite and within {limit:g} of 0")
    return values.reshape(shape)

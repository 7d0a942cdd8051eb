"""The per-frame messages, copied as whole arrays."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aprilcam import msg
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.tags import FAMILIES, Detections
from aprilcam.ros.convert import CM_PER_M, to_seconds, to_time

_POSE_UNITS = np.array([CM_PER_M, CM_PER_M, 1.0])
_COVARIANCE_UNITS = np.outer(_POSE_UNITS, _POSE_UNITS)
_RATE_VARIANCE_UNITS = np.array([CM_PER_M**2, 1.0])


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
    )


def unpack_detections(message: msg.PackedDetections) -> Detections:
    return Detections(
        families=[FAMILIES[family] for family in message.families],
        numbers=np.array(message.numbers, np.int32),
        corners=np.array(message.corners).reshape(-1, 4, 2),
        sigmas=np.array(message.sigmas),
    )


def pack_states(playfield: str, states: RobotStates) -> msg.RobotStates:
    return msg.RobotStates(
        stamp=to_time(states.stamp),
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


def unpack_states(message: msg.RobotStates) -> RobotStates:
    return RobotStates(
        stamp=to_seconds(message.stamp),
        names=list(message.names),
        positions=np.array(message.positions).reshape(-1, 2) * CM_PER_M,
        yaws=np.array(message.yaws),
        velocities=np.array(message.velocities).reshape(-1, 2) * CM_PER_M,
        turn_rates=np.array(message.turn_rates),
        covariances=np.array(message.covariances).reshape(-1, 3, 3) * _COVARIANCE_UNITS,
        rate_variances=np.array(message.rate_variances).reshape(-1, 2) * _RATE_VARIANCE_UNITS,
        markers_seen=list(message.markers_seen),
        calibration_stale=message.calibration_stale,
    )

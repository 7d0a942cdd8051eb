"""The free bodies of one playfield, from every camera's corners at once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from aprilcam.geometry.plane import Reals
from aprilcam.model.robot_states import FreeStates, RobotStates
from aprilcam.poses.camera_poses import NOTABLE_SKEW_S
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.free.camera_errors import CameraErrors
from aprilcam.poses.free.estimator import BodyPoses, Estimator
from aprilcam.poses.free.state import CAMERA, SIGHTING

_PLANAR = np.array([0, 1, 5])


class BodyFusion:
    def __init__(self) -> None:
        self._estimator = Estimator(fused=True)
        self._cameras: dict[str, int] = {}
        self._offsets: dict[int, float] = {}
        self._errors: dict[int, CameraErrors] = {}

    def update(self, by_camera: Mapping[str, PlacedFrame], stamp: float) -> BodyPoses | None:
        seen = {
            self._cameras.setdefault(camera, len(self._cameras)): (frame.stamp, frame.bodies)
            for camera, frame in by_camera.items()
            if frame.bodies and abs(frame.stamp - stamp) <= NOTABLE_SKEW_S
        }
        if not seen:
            return None
        if len(self._cameras) == 1:
            return seen[0][1].poses
        cameras = np.zeros(len(self._cameras), CAMERA)
        sightings = np.zeros(sum(len(each.sightings) for _, each in seen.values()), SIGHTING)
        names: list[str] = []
        for number, (frame_stamp, each) in seen.items():
            if self._errors.get(number) is not each.errors:
                self._errors[number] = each.errors
                self._estimator.allow_offset()
            offset = each.stamp - frame_stamp
            if abs(change := offset - self._offsets.get(number, offset)) > 1e-5:
                self._estimator.shift_clock(number, change)
            self._offsets[number] = offset
            cameras[number] = each.camera[0]
            part = sightings[len(names) : len(names) + len(each.sightings)]
            part[:] = each.sightings
            part["camera"], part["stamp"] = number, frame_stamp
            names += each.layout.bodies
        sightings["body"] = self._estimator.numbers(names)
        order = np.argsort(sightings["body"], kind="stable")
        names = list(dict.fromkeys(names[row] for row in order.tolist()))
        return self._estimator.update(names, sightings[order], cameras, stamp)


def with_free(states: RobotStates, free: FreeStates) -> RobotStates:
    """Adds the bodies, as seen from overhead, to the robots on the table."""
    rates = free.twist_covariances.diagonal(axis1=1, axis2=2)
    added: dict[str, Reals] = {
        "positions": free.positions[:, :2],
        "yaws": free.angles[:, 2],
        "velocities": free.twists[:, :2],
        "turn_rates": free.twists[:, 5],
        "covariances": free.covariances[:, _PLANAR[:, None], _PLANAR],
        "rate_variances": rates[:, ::5],
    }
    arrays = {key: np.concatenate([getattr(states, key), values]) for key, values in added.items()}
    return replace(states, names=states.names + free.names, free=free, **arrays)  # type: ignore[arg-type]

"""Every free body's pose from the sightings of one camera or of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from aprilcam.geometry.space import angles_of
from aprilcam.model.command import COMMAND
from aprilcam.model.robot_states import FreeStates
from aprilcam.poses.free.loading import estimator_kernel, new_scratch
from aprilcam.poses.free.state import (
    AMBIGUOUS,
    BODY,
    CAMERA_TERMS,
    CLOCK,
    MISFIT,
    MOTION_TERMS,
    POSED,
    RESULT,
    Records,
)

_OFFSET_COVARIANCE = np.diag([1.0] * 3 + [0.01**2] * 3)
_WITHHELD = {
    AMBIGUOUS: "its tag looks the same tilted either way; use a larger one, a second or another camera",
    MISFIT: f"its tags do not fit their sizes and mounts; `{COMMAND} tags calibrate` measures them",
}


@dataclass(frozen=True, eq=False)
class BodyPoses:
    names: list[str]
    results: Records  # a RESULT for each name
    withheld: dict[str, str]  # why each other body in view has no pose

    def states(self) -> FreeStates | None:
        if not self.names:
            return None
        results = self.results
        return FreeStates(
            self.names,
            results["position"],
            angles_of(results["rotation"]),
            results["twist"],
            results["covariance"],
            results["twist_covariance"],
        )


class Estimator:
    def __init__(self, fused: bool) -> None:
        """`fused` gives each camera's own error a place in the state, which one camera cannot show."""
        self._fused = fused
        self._numbers: dict[str, int] = {}
        self._bodies: Records = np.zeros(0, BODY)
        self._scratch = new_scratch()

    def numbers(self, names: Sequence[str]) -> list[int]:
        """What a sighting's `body` is for each name."""
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names]
        if (missing := len(self._numbers) - len(self._bodies)) > 0:
            self._bodies = np.append(self._bodies, np.zeros(max(missing, len(self._bodies)), BODY))
        return numbers

    def allow_offset(self) -> None:
        """After a new calibration: the next poses may shift, and that is not motion."""
        self._bodies["covariance"][:, :6, :6] += _OFFSET_COVARIANCE
        self._bodies["cameras_seen_at"] = -np.inf

    def shift_clock(self, camera: int, seconds: float) -> None:
        """For a camera whose stamps are from now on that much earlier."""
        clocks = self._bodies["mean"][:, MOTION_TERMS + CLOCK :: CAMERA_TERMS]
        clocks[self._bodies["cameras"] == camera] += seconds

    def update(self, names: list[str], sightings: Records, cameras: Records, stamp: float) -> BodyPoses:
        """Each body's sightings lie together, in the order of `names`. They are altered."""
        results = np.zeros(len(names), RESULT)
        follow = estimator_kernel().result()
        follow(self._bodies, sightings, cameras, float(stamp), self._fused, results, self._scratch)
        statuses = results["status"].tolist()
        withheld = {name: _WITHHELD[it] for name, it in zip(names, statuses, strict=True) if it != POSED}
        if not withheld:
            return BodyPoses(names, results, withheld)
        posed = results["status"] == POSED
        return BodyPoses(list(compress(names, posed)), results[posed], withheld)

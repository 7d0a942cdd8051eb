"""Velocity and turn rate from poses and their capture stamps. The poses themselves are left alone."""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.poses.kernels.common import Records
from aprilcam.poses.kernels.motion import FILTER, filter_motion
from aprilcam.poses.tag_table import with_slots

_SHORTEST_STEP_S = 5e-4
_LONGEST_GAP_S = 0.5


@dataclass
class Rates:
    velocities: Points
    turn_rates: Reals
    variances: Reals  # 2 x N
    known: Flags  # false until a tag has been seen at two different times
    changes: Points  # 2 x N: how much this frame changed the rates
    interval: float  # since the frame before


class Motion:
    def __init__(self) -> None:
        self._filters: Records = np.zeros((0, 2), FILTER)
        self._stamp = -np.inf
        self._interval = _SHORTEST_STEP_S

    def allow_offset(self) -> None:
        """After a new calibration or mount: the next poses may shift, and that is not motion."""
        self._filters["pose_variance"] += 1.0
        self._filters["last_pose"] = np.nan

    def update(
        self,
        slots: Indices,
        poses: Points,
        noise_variances: Reals,
        stamp: float,
        times: Reals,
        slot_count: int,
    ) -> Rates:
        """`poses` and `noise_variances` are 2 x N. `times` are when each pose held."""
        self._filters = with_slots(self._filters, slot_count, time=-np.inf)
        interval, count = stamp - self._stamp, len(slots)
        if interval < -_SHORTEST_STEP_S:
            self._filters["time"] = -np.inf
        repeated = abs(interval) <= _SHORTEST_STEP_S
        longest_gap = max(_LONGEST_GAP_S, 3 * min(interval, self._interval))
        if not repeated:
            self._stamp, self._interval = stamp, interval
        rates = Rates(
            np.empty(count, np.complex128), np.empty(count), np.empty((2, count)), np.empty(count, bool),
            np.empty((2, count), np.complex128), self._interval,
        )  # fmt: skip
        filter_motion(
            self._filters, slots, poses, noise_variances, times, longest_gap, repeated,
            rates.velocities, rates.turn_rates, rates.variances, rates.known, rates.changes,
        )  # fmt: skip
        return rates

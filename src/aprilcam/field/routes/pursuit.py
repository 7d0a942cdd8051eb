"""Steering a differential-drive robot along a line, by pure pursuit."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

STEP_CM = 0.5
LOOK_AHEAD_CM = 3.5
STOP_WITHIN_CM = 0.3
MAX_TURN_RAD_S = 2.5
_TURN_FIRST_RAD = 0.6  # with a larger error it turns on the spot
_JOIN_CM = 5.0
_MOST_STEPS = 200_000


class Pursuit:
    """Chases a point a little ahead on the path. It never goes back, so a path may cross itself."""

    def __init__(self, corners: Sequence[complex], here: complex, cruise_cm_s: float) -> None:
        along = np.cumsum(np.abs(np.diff(corners, prepend=corners[0])))
        stops = np.linspace(0, along[-1], min(math.ceil(along[-1] / STEP_CM), _MOST_STEPS) + 1)
        self._points: NDArray[np.complex128] = np.interp(stops, along, np.array(corners))
        self._cruise = cruise_cm_s
        self._look_ahead = LOOK_AHEAD_CM * max(1.0, cruise_cm_s / 20)
        self.arrived = False
        # A robot that is on the path goes on from there, rather than back to its start.
        gaps = np.abs(self._points - here)
        self._chased = int(gaps.argmin()) if gaps.min() < _JOIN_CM < gaps[0] else 0

    def advance(self, here: complex) -> None:
        last = len(self._points) - 1
        while self._chased < last and abs(self._points[self._chased] - here) < self._look_ahead:
            self._chased += 1
        self.arrived |= self._chased == last and abs(self._points[last] - here) < STOP_WITHIN_CM

    def ahead(self, here: complex, distance_cm: float) -> NDArray[np.complex128]:
        """The places that the robot is about to pass."""
        count = math.ceil(distance_cm / STEP_CM)
        offset = self._points[self._chased] - here
        steps = math.ceil(abs(offset) / STEP_CM)
        approach = here + offset * np.arange(1, min(steps, count) + 1) / max(steps, 1)
        return np.concatenate([approach, self._points[self._chased :][: count - len(approach)]])

    def command(self, here: complex, yaw: float, pace: float = 1.0) -> tuple[float, float]:
        """Forward speed in cm/s, and turn rate. `pace` is the share of the cruising speed to use."""
        offset = complex(self._points[self._chased]) - here
        error = math.remainder(math.atan2(offset.imag, offset.real) - yaw, math.tau)
        facing = max(1 - (error / _TURN_FIRST_RAD) ** 2, 0.0)
        remaining = abs(offset) + STEP_CM * (len(self._points) - 1 - self._chased)
        speed = facing * min(pace * self._cruise, 2.5 * remaining)
        # The arc through the chased point, or else a turn towards it, whichever is the sharper.
        gain = max(2 * speed / max(abs(offset), self._look_ahead), 3.0)
        turn = gain * error
        slowed = min(1.0, MAX_TURN_RAD_S / max(abs(turn), 1e-9))
        return speed * slowed, turn * slowed

"""Poses as rows of numbers, with their gaps marked and each robot's totals kept."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aprilcam.model.robot_states import RobotStates
from aprilcam.takes.records import TakeRobot

Floats = NDArray[np.float64]

# `robot` counts into the list of (name, playfield) that is stored with the rows.
COLUMNS = (
    "timestamp", "robot", "x_cm", "y_cm", "z_cm", "roll_rad", "pitch_rad", "yaw_rad",
    "vx_cm_s", "vy_cm_s", "vz_cm_s", "turn_rate_rad_s", "sigma_cm", "gap_s", "calibration_stale",
)  # fmt: skip
ACCELERATIONS = ("ax_cm_s2", "ay_cm_s2", "az_cm_s2", "turn_acceleration_rad_s2")  # from smoothing
# A gap is longer than both of these. The second is for cameras that are slow in any case.
SHORTEST_GAP_S = 0.12
GAP_STEPS = 2.5
_LONGEST_STEP_S = 1.0


@dataclass
class _Tally:
    number: int
    poses: int = 0
    stamp: float = 0.0
    place: tuple[float, ...] = ()
    usual_step_s: float = 0.0
    seen_s: float = 0.0
    distance_cm: float = 0.0
    max_speed: float = 0.0
    gaps: int = 0
    longest_gap_s: float = 0.0

    def add(self, stamp: float, place: tuple[float, ...], speed: float) -> float:
        """The length of the gap that this pose ends, or 0."""
        step_s, gap_s = max(0.0, stamp - self.stamp), 0.0
        if self.poses:
            usual_s = self.usual_step_s or min(step_s, _LONGEST_STEP_S)
            self.usual_step_s = usual_s + (min(step_s, 2 * usual_s) - usual_s) / 4
            if step_s > max(SHORTEST_GAP_S, GAP_STEPS * usual_s):
                gap_s, self.gaps, self.longest_gap_s = step_s, self.gaps + 1, max(self.longest_gap_s, step_s)
            else:
                self.seen_s += step_s
                if speed:  # or the noise of a still robot would add up
                    self.distance_cm += math.dist(place, self.place)
        self.poses, self.stamp, self.place = self.poses + 1, stamp, place
        self.max_speed = max(self.max_speed, speed)
        return gap_s


class PoseRows:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = {}
        self._rows: list[tuple[float, ...]] = []

    @property
    def robots(self) -> list[tuple[str, str]]:
        return list(self._tallies)

    def add(self, playfield: str, states: RobotStates) -> None:
        off_plane, free = states.off_plane(), states.free
        climbs = dict(zip(free.names, free.twists[:, 2].tolist(), strict=True)) if free else {}
        sigmas = np.sqrt((states.covariances[:, 0, 0] + states.covariances[:, 1, 1]) / 2)
        table = np.column_stack([states.positions, states.yaws, states.velocities, states.turn_rates, sigmas])
        for name, (x, y, yaw, vx, vy, turn, sigma) in zip(states.names, table.tolist(), strict=True):
            if (tally := self._tallies.get((name, playfield))) is None:
                tally = self._tallies[name, playfield] = _Tally(len(self._tallies))
            (z, roll, pitch), vz = off_plane.get(name, (0.0, 0.0, 0.0)), climbs.get(name, 0.0)
            gap_s = tally.add(states.stamp, (x, y, z), math.hypot(vx, vy, vz))
            pose, flags = (x, y, z, roll, pitch, yaw), (gap_s, states.calibration_stale)
            self._rows.append((states.stamp, tally.number, *pose, vx, vy, vz, turn, sigma, *flags))

    def take(self) -> Floats:
        """The rows added since the last call."""
        rows, self._rows = self._rows, []
        return np.array(rows, float).reshape(-1, len(COLUMNS))

    def summaries(self) -> list[TakeRobot]:
        by_name: dict[str, list[_Tally]] = {}
        for (name, _), tally in sorted(self._tallies.items()):
            by_name.setdefault(name, []).append(tally)
        return [
            TakeRobot(
                name=name,
                poses=sum(each.poses for each in tallies),
                distance_cm=(distance_cm := sum(each.distance_cm for each in tallies)),
                mean_speed=distance_cm / (sum(each.seen_s for each in tallies) or 1.0),
                max_speed=max(each.max_speed for each in tallies),
                gaps=sum(each.gaps for each in tallies),
                longest_gap_s=max(each.longest_gap_s for each in tallies),
            )
            for name, tallies in by_name.items()
        ]

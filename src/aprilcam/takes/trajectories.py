"""Each robot's trajectory in a take, and how near robots came to each other."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aprilcam.geometry.plane import Points
from aprilcam.takes.batches import rows_of_each_robot, speeds_of
from aprilcam.takes.export import chosen_poses
from aprilcam.takes.pose_rows import Floats
from aprilcam.takes.take import Take

_COMPARED_HZ = 60.0
_COMPARED_AT_ONCE_S = 120.0


@dataclass(frozen=True, eq=False)
class Trajectory:
    robot: str
    playfield: str
    times: Floats  # from the take's start
    places: Points  # x + iy
    heights: Floats
    yaws: Floats
    speeds: Floats
    sigmas: Floats
    gaps: Floats

    @cached_property
    def steps(self) -> Floats:
        """The way to each pose from the last, counted as the take's summary counts it."""
        across, up = (np.diff(values, prepend=values[:1]) for values in (self.places, self.heights))
        steps: Floats = np.hypot(np.abs(across), up) * ((self.speeds > 0) & (self.gaps == 0))
        return steps

    def at(self, times: Floats, values: Points | Floats) -> Points:
        """NaN wherever the robot was not seen."""
        following = np.searchsorted(self.times, times).clip(max=len(self.times) - 1)
        unseen = (self.gaps[following] > 0) & (times < self.times[following])
        return np.where(unseen, np.nan, np.interp(times, self.times, values, np.nan, np.nan))


class Approach(NamedTuple):
    distance_cm: float
    robot: str
    other: str
    time_s: float


def trajectories_of(take: Take, robots: Collection[str] = ()) -> list[Trajectory]:
    parts: dict[int, list[Floats]] = {}
    for poses in chosen_poses(take, robots=robots):
        speeds = speeds_of(poses)
        kept = ("x_cm", "y_cm", "z_cm", "yaw_rad", "sigma_cm", "gap_s")
        table = np.array(
            [poses["timestamp"] - take.summary.started_at, speeds, *(poses[key] for key in kept)]
        )
        for number, rows in rows_of_each_robot(poses).items():
            parts.setdefault(number, []).append(table[:, rows])
    found = []
    for number in sorted(parts, key=take.robots.__getitem__):
        table = np.hstack(parts.pop(number))
        times, speeds, x, y, z, yaws, sigmas, gaps = table[:, np.argsort(table[0], kind="stable")]
        found.append(Trajectory(*take.robots[number], times, x + 1j * y, z, yaws, speeds, sigmas, gaps))
    return found


def closest_approaches(trajectories: list[Trajectory]) -> list[Approach]:
    """For each pair that was seen together, between their origins, nearest first."""
    best: dict[tuple[int, int], Approach] = {}
    spans = {span for each in trajectories for span in np.unique(each.times // _COMPARED_AT_ONCE_S).tolist()}
    for span in spans:
        times = span * _COMPARED_AT_ONCE_S + np.arange(0, _COMPARED_AT_ONCE_S, 1 / _COMPARED_HZ)
        places = [(each.at(times, each.places), each.at(times, each.heights)) for each in trajectories]
        for (i, one), (j, other) in combinations(enumerate(trajectories), 2):
            if one.playfield == other.playfield:
                across, up = places[i][0] - places[j][0], places[i][1] - places[j][1]
                squares = np.nan_to_num(across.real**2 + across.imag**2 + up**2, nan=np.inf, posinf=np.inf)
                at = int(squares.argmin())
                approach = Approach(float(squares[at]) ** 0.5, one.robot, other.robot, float(times[at]))
                best[i, j] = min(best.get((i, j), approach), approach)
    return sorted(approach for approach in best.values() if approach.distance_cm < np.inf)

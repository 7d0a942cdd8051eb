"""Merges a robot's sightings at the time of its newest, so that its pose is not extrapolated."""

from collections.abc import Hashable, Sequence

import numpy as np

from aprilcam.geometry.plane import Indices, Reals
from aprilcam.poses.fusion import Estimates

# A sighting with a smaller share of the weight, as at a picture's edge, does not set its robot's stamp.
_LEAST_PRIMARY_SHARE = 0.1
_FASTEST_SHIFT_CM = 0.05
_UNSETTLED = complex(np.inf), False


class Handover:
    """Older sightings are carried forward at their own velocity, which is wrong after a sudden turn.

    The offset between cameras changes only slowly. So the offset from each sighting to the merged pose is
    rate-limited, and when the limit applies the pose follows the robot's primary (newest) sighting.
    """

    def __init__(self) -> None:
        # By source: its offset, and whether that has settled (been the same in two successive rounds).
        self._offsets: dict[Hashable, tuple[complex, bool]] = {}
        self._stamps: dict[str, float] = {}

    def merge(
        self,
        names: list[str],
        robots: Indices,
        sources: Sequence[Hashable],
        sightings: Estimates,
        weights: Reals,
        ages: Reals,
        stamp: float,
    ) -> tuple[Estimates, Reals]:
        """A row for each robot, and how long before `stamp` it holds. Other arguments are by sighting."""
        variances = (sightings.covariances[:, 0, 0] + sightings.covariances[:, 1, 1]) / 2
        precisions = weights / variances
        strong = precisions >= _LEAST_PRIMARY_SHARE * np.bincount(robots, precisions)[robots]
        earlier = self._offsets
        new = np.array([not earlier.get(source, _UNSETTLED)[1] for source in sources], bool)
        order = np.lexsort((-precisions, ages, new, ~strong, robots))
        primaries = order[np.searchsorted(robots[order], np.arange(len(names)))]
        # A robot's stamp must not go back when it passes to a camera with a longer delay.
        latest = np.array([self._stamps.get(name, -np.inf) for name in names])
        robot_ages = ages[primaries] * (stamp - ages[primaries] > latest)
        self._stamps = dict(zip(names, (stamp - robot_ages).tolist(), strict=True))

        sightings = sightings.after(ages - robot_ages[robots])
        merged = sightings.merged(robots, weights)
        offsets = zip(primaries.tolist(), (merged.places - sightings.places[primaries]).tolist(), strict=True)
        self._offsets = {sources[row]: (offset, True) for row, offset in offsets}
        limits = (_FASTEST_SHIFT_CM + np.sqrt(variances) / 2).tolist()

        def follow(row: int) -> bool:
            """Moves the row's offset toward the merged pose, and says whether it got there."""
            offset = complex(merged.places[robots[row]] - sightings.places[row])
            before, settled = earlier.get(sources[row], _UNSETTLED)
            shift = offset - before
            near = abs(shift) <= limits[row]
            if settled and not near:
                offset = before + shift * (limits[row] / abs(shift))
            self._offsets[sources[row]] = offset, settled or near
            return near or not settled

        out_of_step = np.bincount(robots, ages != ages[primaries][robots]) > 0
        for robot, row in zip(
            out_of_step.nonzero()[0].tolist(), primaries[out_of_step].tolist(), strict=True
        ):
            if not follow(row):
                merged.places[robot] = sightings.places[row] + self._offsets[sources[row]][0]
                merged.yaws[robot] = sightings.yaws[row]
                merged.velocities[robot] = sightings.velocities[row]
                merged.turn_rates[robot] = sightings.turn_rates[row]
        for row in out_of_step[robots].nonzero()[0].tolist():
            follow(row)
        return merged, robot_ages

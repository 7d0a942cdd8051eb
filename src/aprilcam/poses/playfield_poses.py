"""Every camera over one playfield, as one stream of robot poses."""

from itertools import combinations

import numpy as np

from aprilcam.geometry.plane import Indices, Reals, as_pairs, as_points, rms
from aprilcam.poses.camera_poses import NOTABLE_SKEW_S
from aprilcam.poses.copies import Copies
from aprilcam.poses.frames import FusedFrame, PlacedFrame
from aprilcam.poses.fusion import Estimates, common_stamp, say_and_age
from aprilcam.poses.roster import SPARE_SLOT
from aprilcam.poses.rounds import Round, Rounds
from aprilcam.robot_states import RobotStates
from aprilcam.tags import TagId

# Sightings further apart than this, beyond their own uncertainty, are of two different things.
_SAME_ROBOT_CM = 10.0
_ROUNDS_BETWEEN_COMPARISONS = 15
_COMPARISONS_REMEMBERED = 10


class PlayfieldPoses:
    def __init__(self) -> None:
        self._rounds = Rounds()
        self._copies: Copies[str] = Copies()
        self._count = 0
        self._latest: RobotStates | None = None
        self._disagreements: dict[tuple[str, str], tuple[float, int]] = {}

    def update(self, camera: str, placed: PlacedFrame) -> list[FusedFrame]:
        """With one camera, always one frame; with several, one when the last camera due has reported."""
        return [self._fuse(frames) for frames in self._rounds.add(camera, placed)]

    def forget(self, camera: str) -> None:
        self._rounds.forget(camera)
        self._disagreements = {pair: gap for pair, gap in self._disagreements.items() if camera not in pair}

    def disagreements(self) -> dict[tuple[str, str], float]:
        """For cameras that have lately seen the same tags, the RMS distance between their answers in cm."""
        oldest = self._count - _COMPARISONS_REMEMBERED * _ROUNDS_BETWEEN_COMPARISONS
        return {pair: gap for pair, (gap, count) in self._disagreements.items() if count > oldest}

    def _fuse(self, by_camera: Round) -> FusedFrame:
        frames = list(by_camera.values())
        stamp, (rows, names) = frames[0].stamp, frames[0].robots()
        if len(frames) == 1 and len(set(names)) == len(names) and not self._copies.contests:
            estimates, markers = Estimates.of(frames[0], rows), frames[0].markers_seen()
        else:
            stamp = common_stamp(frames)
            names, estimates = self._merge(frames, stamp)
            markers = list(dict.fromkeys(marker for frame in frames for marker in frame.markers_seen()))
            if self._count % _ROUNDS_BETWEEN_COMPARISONS == 0:
                self._compare(by_camera)
        self._latest = RobotStates(
            stamp,
            names,
            as_pairs(estimates.places),
            np.asarray(estimates.yaws, np.float64),
            as_pairs(estimates.velocities),
            np.asarray(estimates.turn_rates, np.float64),
            np.asarray(estimates.covariances, np.float64),
            np.asarray(estimates.rate_variances, np.float64),
            markers,
            any(frame.calibration_stale for frame in frames),
        )
        self._count += 1
        return FusedFrame(self._latest, self._count - 1, frames)

    def _merge(self, frames: list[PlacedFrame], stamp: float) -> tuple[list[str], Estimates]:
        seen = [(frame, *frame.robots()) for frame in frames]
        says, ages = np.hstack([say_and_age(frame, rows, stamp) for frame, rows, _ in seen])
        sightings = Estimates.joined([Estimates.of(frame, rows) for frame, rows, _ in seen]).after(ages)
        numbers: dict[str, int] = {}
        robots = np.array(
            [numbers.setdefault(name, len(numbers)) for _, _, names in seen for name in names], np.intp
        )
        merged = sightings.merged(robots, says)
        reach = _SAME_ROBOT_CM + 3 * np.sqrt(sightings.covariances[:, 0, 0] + sightings.covariances[:, 1, 1])
        astray = np.abs(sightings.places - merged.places[robots]) > reach / 2
        self._copies.expire(stamp)
        contested = set(robots[astray].tolist()) | {numbers[n] for n in self._copies.contests if n in numbers}
        names = list(numbers)
        if not contested:
            return names, merged
        for robot in contested:
            self._silence_copies(names[robot], (robots == robot).nonzero()[0], sightings, reach, says, stamp)
        heard = says > 0
        kept, robots = np.unique(robots[heard], return_inverse=True)
        return [names[robot] for robot in kept.tolist()], sightings.only(heard).merged(robots, says[heard])

    def _silence_copies(
        self, name: str, rows: Indices, sightings: Estimates, reach: Reals, says: Reals, stamp: float
    ) -> None:
        groups: list[list[int]] = []
        places = sightings.places
        for row in rows[np.argsort(-says[rows])].tolist():
            near = (group for group in groups if abs(places[row] - places[group[0]]) < reach[rows].max())
            if group := next(near, None):
                group.append(row)
            else:
                groups.append([row])
        if len(groups) == 1 and name not in self._copies.contests:
            return
        latest = self._latest
        last = (
            as_points(latest.positions)[latest.names.index(name)] if latest and name in latest.names else None
        )
        chosen = self._copies.follow(name, [complex(places[group[0]]) for group in groups], last, stamp)
        for index, group in enumerate(groups):
            if index != chosen:
                says[group] = 0

    def _compare(self, by_camera: Round) -> None:
        stamp = common_stamp(list(by_camera.values()))
        places = {camera: _places_at(frame, stamp) for camera, frame in sorted(by_camera.items())}
        for first, second in combinations(places, 2):
            if shared := places[first].keys() & places[second].keys():
                gap = rms([places[first][tag] - places[second][tag] for tag in shared])
                self._disagreements[first, second] = gap, self._count


def _places_at(frame: PlacedFrame, stamp: float) -> dict[TagId, complex]:
    if frame.placed is None or frame.rates is None or abs(stamp - frame.stamp) > NOTABLE_SKEW_S:
        return {}
    places = frame.placed.poses[0] + frame.rates.velocities * (stamp - frame.stamp)
    usable = (frame.slots != SPARE_SLOT) & frame.rates.known
    return {tag: at for tag, at, use in zip(frame.lineup.tags, places.tolist(), usable, strict=True) if use}

"""Every camera over one playfield, as one stream of robot poses."""

from dataclasses import replace
from itertools import combinations, compress

import numpy as np

from aprilcam.geometry.plane import Indices, Reals, as_points, rms
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.tags import TagId
from aprilcam.poses.camera_poses import NOTABLE_SKEW_S
from aprilcam.poses.copies import Copy, CopyChooser
from aprilcam.poses.frames import FusedFrame, PlacedFrame
from aprilcam.poses.free.fusion import BodyFusion, with_free
from aprilcam.poses.fusion import Estimates, common_stamp, weights_and_ages
from aprilcam.poses.handover import Handover
from aprilcam.poses.kernels.common import PLACE
from aprilcam.poses.synchronizer import Round, Synchronizer
from aprilcam.poses.tag_table import SPARE_SLOT
from aprilcam.poses.time_offsets import TimeOffsets

# Sightings further apart than this, beyond their own uncertainty, are of two different things.
_SAME_ROBOT_CM = 10.0
_ROUNDS_BETWEEN_COMPARISONS = 15
_COMPARISONS_REMEMBERED = 10


class PlayfieldPoses:
    def __init__(self) -> None:
        self._synchronizer = Synchronizer()
        self._duplicates: CopyChooser[str] = CopyChooser()
        self._handover, self._bodies = Handover(), BodyFusion()
        self.time_offsets = TimeOffsets()
        self._count = 0
        self._latest: RobotStates | None = None
        self._disagreements: dict[tuple[str, str], tuple[float, int]] = {}

    def update(self, camera: str, placed: PlacedFrame) -> list[FusedFrame]:
        """With one camera, always one frame; with several, one when the last camera due has reported."""
        placed = self.time_offsets.corrected(camera, placed)
        return [self._fuse(frames) for frames in self._synchronizer.add(camera, placed)]

    def forget(self, camera: str) -> None:
        self._synchronizer.forget(camera)
        self.time_offsets.forget(camera)
        self._disagreements = {pair: gap for pair, gap in self._disagreements.items() if camera not in pair}

    def disagreements(self) -> dict[tuple[str, str], float]:
        """For cameras that have lately seen the same tags, the RMS distance between their answers in cm."""
        oldest = self._count - _COMPARISONS_REMEMBERED * _ROUNDS_BETWEEN_COMPARISONS
        return {pair: gap for pair, (gap, count) in self._disagreements.items() if count > oldest}

    def _fuse(self, by_camera: Round) -> FusedFrame:
        frames = list(by_camera.values())
        stamp, (rows, names) = frames[0].stamp, frames[0].robots()
        stale = any(frame.calibration_stale for frame in frames)
        if len(frames) == 1 and len(set(names)) == len(names) and not self._duplicates.conflicts:
            self._latest = Estimates.of(frames[0], rows).as_states(
                stamp, names, frames[0].markers_seen(), stale
            )
            captured = [self._latest]
        else:
            stamp = common_stamp(frames)
            names, estimates, ages = self._merge(by_camera, stamp)
            markers = list(dict.fromkeys(marker for frame in frames for marker in frame.markers_seen()))
            self._latest = estimates.after(ages).as_states(stamp, names, markers, stale)
            captured = [
                estimates.only(ages == age).as_states(
                    stamp - age, list(compress(names, ages == age)), markers, stale
                )
                for age in sorted(set(ages.tolist()), reverse=True)
            ]
            self.time_offsets.observe(by_camera)
            if self._count % _ROUNDS_BETWEEN_COMPARISONS == 0:
                self._compare(by_camera)
        self._count += 1
        states, bodies = self._latest, self._bodies.update(by_camera, stamp)
        if bodies and (free := bodies.states()):
            states, captured = with_free(states, free), [each for each in captured if each.stamp != stamp]
            earlier = {name for each in captured for name in each.names}
            captured.append(states.without(earlier) if earlier else states)
        return FusedFrame(states, captured, self._count - 1, frames, bodies)

    def _merge(self, by_camera: Round, stamp: float) -> tuple[list[str], Estimates, Reals]:
        seen = [(frame, *frame.robots()) for frame in by_camera.values()]
        weights, ages = np.hstack([weights_and_ages(frame, rows, stamp) for frame, rows, _ in seen])
        sightings = Estimates.joined([Estimates.of(frame, rows) for frame, rows, _ in seen])
        sources = [
            (camera, slot, frame.revision)
            for camera, (frame, rows, _) in zip(by_camera, seen, strict=True)
            for slot in frame.slots[rows].tolist()
        ]
        numbers: dict[str, int] = {}
        robots = np.array(
            [numbers.setdefault(name, len(numbers)) for _, _, names in seen for name in names], np.intp
        )
        aligned = sightings.after(ages)
        reach = _SAME_ROBOT_CM + 3 * np.sqrt(aligned.covariances[:, 0, 0] + aligned.covariances[:, 1, 1])
        outlying = np.abs(aligned.places - aligned.merged(robots, weights).places[robots]) > reach / 2
        self._duplicates.expire(stamp)
        duplicated = set(robots[outlying].tolist()) | {
            numbers[n] for n in self._duplicates.conflicts if n in numbers
        }
        names = list(numbers)
        if duplicated:
            origins = [(frame, row) for frame, rows, _ in seen for row in rows.tolist()]
            for robot in duplicated:
                its_rows = (robots == robot).nonzero()[0]
                self._drop_duplicates(names[robot], its_rows, origins, aligned, reach, weights, stamp)
            used = weights > 0
            kept, robots = np.unique(robots[used], return_inverse=True)
            names, sources = [names[robot] for robot in kept.tolist()], list(compress(sources, used))
            sightings, weights, ages = sightings.only(used), weights[used], ages[used]
        return names, *self._handover.merge(names, robots, sources, sightings, weights, ages, stamp)

    def _drop_duplicates(
        self,
        name: str,
        rows: Indices,
        origins: list[tuple[PlacedFrame, int]],
        sightings: Estimates,
        reach: Reals,
        weights: Reals,
        stamp: float,
    ) -> None:
        """Groups a robot's sightings by place, and zeroes the weights of all but the followed group."""
        groups: list[list[int]] = []
        places = sightings.places
        for row in rows[np.argsort(-weights[rows])].tolist():
            near = (group for group in groups if abs(places[row] - places[group[0]]) < reach[rows].max())
            if group := next(near, None):
                group.append(row)
            else:
                groups.append([row])
        if len(groups) == 1 and name not in self._duplicates.conflicts:
            return
        latest = self._latest
        last = (
            as_points(latest.positions)[latest.names.index(name)] if latest and name in latest.names else None
        )
        copies = [replace(Copy.seen_in(*origins[row]), place=complex(places[row])) for row, *_ in groups]
        chosen = self._duplicates.choose(name, copies, last, stamp)
        for index, group in enumerate(groups):
            if index != chosen:
                weights[group] = 0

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
    places = frame.placed.poses[PLACE] + frame.rates.velocities * (stamp - frame.stamp)
    usable = (frame.slots != SPARE_SLOT) & frame.rates.known
    return {tag: at for tag, at, use in zip(frame.lineup.tags, places.tolist(), usable, strict=True) if use}

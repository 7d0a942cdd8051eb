"""Decides which of several copies of a robot's tag is on the robot, or that this cannot be told yet."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from aprilcam.calibration.calibration import Calibration
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, Points
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.kernels.placing import HIGHEST_LIFT
from aprilcam.poses.tag_table import Lineup

_SAME_SIZE = 0.03
_BEYOND_EDGE_CM = 3.0
_MOVED_CM = 2.0
_FASTEST_CM_S = 300.0
_IN_VIEW_S = 0.3
_GONE_S = 10.0  # after this, a copy that moves about the field may take the robot's place
_FORGOTTEN_S = 60.0
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Copy:
    place: complex
    on_field: bool
    size_on_floor: float
    size_on_robot: float  # NaN where the mount's height is not known
    declared_size: float  # or NaN
    earlier_size: float = math.nan  # on the floor, when the robot was last seen

    @classmethod
    def of(cls, lineup: Lineup, row: int, floor: Points, calibration: Calibration) -> "Copy":
        """`floor` is its corners on the floor, from the point under the camera."""
        camera = calibration.camera
        middle, front, left = (floor @ CENTRE_FRONT_LEFT).tolist()
        lift = lineup.heights[row] / camera.height
        shrink = float(1 - lift) if lift == 0 or (calibration.located and lift < HIGHEST_LIFT) else math.nan
        place = camera.nadir + middle * (1.0 if math.isnan(shrink) else shrink)
        low, high = lineup.field_corners
        beyond = max((low - place).real, (low - place).imag, (place - high).real, (place - high).imag)
        size = abs(front - 1j * left) / 2 / calibration.size_gain
        return cls(place, beyond < _BEYOND_EDGE_CM, size, size * shrink, float(lineup.sizes[row]))

    @classmethod
    def seen_in(cls, frame: PlacedFrame, row: int) -> "Copy":
        assert frame.placed
        return cls.of(frame.lineup, row, frame.placed.floor_corners[row], frame.placed.calibration)

    @property
    def looks_like_a_spare(self) -> bool:
        """Off the field, and too small to be as high as the robot's tag."""
        least = 1 - _SAME_SIZE
        if math.isnan(self.declared_size):
            return not self.on_field and self.size_on_floor < self.earlier_size * least
        return not self.on_field and self.size_on_robot < self.declared_size * least

    @property
    def unconfirmed(self) -> bool:
        """Off the field, with no size known that could show it to be as high as the robot's tag."""
        sizes_known = not (math.isnan(self.declared_size) and math.isnan(self.earlier_size))
        return not (self.on_field or sizes_known) and self.size_on_robot < self.size_on_floor

    def misfit(self, copies: list["Copy"]) -> tuple[bool, bool]:
        """Whether its size or height is wrong, and whether it is off the field. Less is better."""
        if any(_same(each.size_on_robot, each.declared_size) for each in copies):
            return not _same(self.size_on_robot, self.declared_size), not self.on_field
        # Copies are printed alike, so one on the table is as large as the robot's is at its height.
        on_table = not _same(self.size_on_floor, self.size_on_robot) and any(
            _same(self.size_on_floor, other.size_on_robot)
            and not _same(self.size_on_floor, other.size_on_floor)
            for other in copies
        )
        doubtful = self.looks_like_a_spare or (self.unconfirmed and len(copies) == 1)
        return on_table or doubtful, not self.on_field


def _same(size: float, other: float) -> bool:
    return abs(size - other) < _SAME_SIZE * other


@dataclass(eq=False)
class _Track:
    place: complex
    seen_at: float
    start: complex
    moved: bool = False
    spare: bool = False  # it was in view together with the robot
    proven: bool = False  # it has fitted the robot while a rival was in view


@dataclass
class _Conflict:
    tracks: list[_Track] = field(default_factory=list)
    robot: _Track | None = None
    switched: bool = False  # whether the last choice was of another copy than before


class CopyChooser(Generic[Key]):
    def __init__(self) -> None:
        self.conflicts: dict[Key, _Conflict] = {}

    def choose(self, key: Key, copies: list[Copy], last: complex | None, stamp: float) -> int | None:
        """`last` is where the robot has just been, and matters only when the conflict is new."""
        if key not in self.conflicts:
            robot = None if last is None else _Track(last, stamp, last)
            self.conflicts[key] = _Conflict([robot] if robot else [], robot)
        conflict = self.conflicts[key]
        tracks = _matched(conflict, copies, stamp)
        misfits = [copy.misfit(copies) for copy in copies]
        chosen = _chosen(conflict.robot, tracks, misfits, stamp)
        conflict.switched = chosen is not None and tracks[chosen] is not conflict.robot
        if chosen is not None:
            robot = conflict.robot = tracks[chosen]
            robot.proven |= len(tracks) > 1 and not any(misfits[chosen])
            for track in tracks:
                track.spare = track is not robot
                if track.spare:
                    track.start, track.moved = track.place, False
        return chosen

    def expire(self, stamp: float) -> None:
        for key, conflict in list(self.conflicts.items()):
            conflict.tracks = [each for each in conflict.tracks if abs(stamp - each.seen_at) < _FORGOTTEN_S]
            if all(each is conflict.robot for each in conflict.tracks):
                del self.conflicts[key]


def _matched(conflict: _Conflict, copies: list[Copy], stamp: float) -> list[_Track]:
    """A track for each copy. Those in view come first, and a hidden one is expected where it was."""
    pairs = []
    for track in conflict.tracks:
        age = abs(stamp - track.seen_at)
        hidden = age > _IN_VIEW_S
        reach = _MOVED_CM if hidden else _MOVED_CM + _FASTEST_CM_S * max(age, 0.05)
        gaps = ((abs(copy.place - track.place), index) for index, copy in enumerate(copies))
        pairs += [((hidden, gap), index, track) for gap, index in gaps if gap < reach]
    found: dict[int, _Track] = {}
    for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
        if index not in found and track not in found.values():
            found[index] = track
    for index, copy in enumerate(copies):
        if index not in found:
            found[index] = _Track(copy.place, stamp, copy.place)
            conflict.tracks.append(found[index])
        track = found[index]
        track.place, track.seen_at = copy.place, stamp
        track.moved |= abs(copy.place - track.start) > _MOVED_CM
    return [found[index] for index in range(len(copies))]


def _chosen(
    robot: _Track | None, tracks: list[_Track], misfits: list[tuple[bool, bool]], stamp: float
) -> int | None:
    if robot in tracks:
        index = tracks.index(robot)
        if robot.proven or misfits[index] == min(misfits):
            return index
    gone = robot is None or abs(stamp - robot.seen_at) > _GONE_S
    candidates = [
        index
        for index, (track, misfit) in enumerate(zip(tracks, misfits, strict=True))
        if (not track.spare or (not any(misfit) and (robot in tracks or (gone and track.moved))))
        and (track.moved or not all(misfit))
    ]
    best = min((misfits[index] for index in candidates), default=None)
    candidates = [index for index in candidates if misfits[index] == best]
    if len(candidates) > 1:
        candidates = [index for index in candidates if tracks[index].moved]
    return candidates[0] if len(candidates) == 1 else None

"""Trajectories against what was meant or believed: drawn paths, and the robots' own odometry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from aprilcam.geometry.plane import Indices
from aprilcam.model.names import ros_name
from aprilcam.takes.messages import METRES_PER_CM, stamp_of
from aprilcam.takes.pose_rows import Floats
from aprilcam.takes.take import Take
from aprilcam.takes.trajectories import Trajectory

JOINS_WITHIN_CM = 10.0
ARRIVES_WITHIN_CM = 5.0
_SAME_CLOCK_S = 1.0


class DrawnPath(NamedTuple):
    playfield: str
    layer: str
    id: str
    points: tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Following:
    robot: str
    path: DrawnPath
    times: Floats
    errors: Floats
    steps: Floats
    completed: bool

    def mean(self, power: int = 1) -> float:
        """Over distance, so that waiting on the path does not improve it."""
        return float(np.average(self.errors**power, weights=self.steps) ** (1 / power))


@dataclass(frozen=True, eq=False)
class OdometryDrift:
    robot: str
    topic: str
    travelled: Floats
    errors: Floats
    yaw_error_rad: float


def drawn_paths(take: Take) -> list[tuple[DrawnPath, float, float]]:
    """Each with the times, from the take's start, between which it was shown."""
    spans, shown = [], dict[DrawnPath, float]()
    for _, arrived, board in take.read("aprilcam/msg/AnnotationArray"):
        now = arrived - take.summary.started_at
        present = {
            DrawnPath(
                board.playfield, each.layer, each.id,
                tuple((at.x / METRES_PER_CM, at.y / METRES_PER_CM) for at in each.shape.points),
            )
            for each in board.annotations
            if each.shape.type == "path"
        }  # fmt: skip
        for path in [path for path in shown if path.playfield == board.playfield and path not in present]:
            spans.append((path, shown.pop(path), now))
        shown |= dict.fromkeys(sorted(present - shown.keys()), now)
    return spans + [(path, since, math.inf) for path, since in shown.items()]


def followings(paths: list[tuple[DrawnPath, float, float]], robots: list[Trajectory]) -> Iterator[Following]:
    """A path whose id or layer names a robot is that robot's. Any other counts for those that complete it."""
    for path, since, until in paths:
        here = [each for each in robots if each.playfield == path.playfield]
        owners = [each for each in here if each.robot in (path.id, path.layer)]
        for each in owners or here:
            rows = np.arange(*np.searchsorted(each.times, (since, until)))
            run = _following(path, each, rows[each.steps[rows] > 0], bool(owners))
            if run and (owners or (run.completed and run.mean() < JOINS_WITHIN_CM)):
                yield run


def _following(path: DrawnPath, robot: Trajectory, rows: Indices, owned: bool) -> Following | None:
    line, places = shapely.LineString(path.points), robot.places[rows]
    errors = shapely.distance(shapely.points(places.real, places.imag), line)
    joined = (errors if owned else np.abs(places - complex(*path.points[0]))) < JOINS_WITHIN_CM
    if not joined.any():
        return None
    start = int(joined.argmax())
    rows, places, errors = rows[start:], places[start:], errors[start:]
    # A loop ends where it starts, so the end counts only after half the way.
    arrived = np.abs(places - complex(*path.points[-1])) < ARRIVES_WITHIN_CM
    arrived &= robot.steps[rows].cumsum() > line.length / 2
    end = int(arrived.argmax()) + 1 if arrived.any() else len(rows)
    rows = rows[:end]
    return Following(
        robot.robot, path, robot.times[rows], errors[:end], robot.steps[rows], bool(arrived.any())
    )


def odometry_drifts(take: Take, robots: list[Trajectory]) -> Iterator[OdometryDrift]:
    """A topic belongs to the robot that it or its frame names, and otherwise to the one that it fits best."""
    tracks: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    for topic, arrived, odometry in take.read("nav_msgs/msg/Odometry"):
        stamp, place, turn = (
            stamp_of(odometry.header.stamp),
            odometry.pose.pose.position,
            odometry.pose.pose.orientation,
        )
        yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
        # A robot's clock may never have been set.
        time_s = (stamp if abs(stamp - arrived) < _SAME_CLOCK_S else arrived) - take.summary.started_at
        row = time_s, place.x / METRES_PER_CM, place.y / METRES_PER_CM, yaw
        tracks.setdefault((topic.name, odometry.child_frame_id), []).append(row)
    everyone = {ros_name(name) for name, _ in take.robots}
    for (name, frame), rows in tracks.items():
        if name.startswith(f"{take.namespace}/robots/") and frame.startswith(take.namespace[1:]):
            continue  # the field's own
        named = everyone & set(f"{name}/{frame}".split("/"))
        candidates = [each for each in robots if not named or ros_name(each.robot) in named]
        drifts = list(filter(None, (_drift(name, np.array(rows).T, each) for each in candidates)))
        if drifts:
            yield min(drifts, key=lambda drift: float(drift.errors.mean()))


def _drift(topic: str, track: Floats, robot: Trajectory) -> OdometryDrift | None:
    """The two are made to agree at their first common moment."""
    truths = robot.at(track[0], robot.places)
    seen = np.isfinite(truths) & np.isfinite(track).all(axis=0)
    if seen.sum() < 2:
        return None
    (times, x, y, yaws), truths = track[:, seen], truths[seen]
    turns = np.exp(1j * (np.interp(times, robot.times, np.unwrap(robot.yaws)) - yaws))
    believed = (x - x[0] + 1j * (y - y[0])) * turns[0] + truths[0]
    travelled = np.interp(times, robot.times, robot.steps.cumsum())
    yaw_error = float(np.angle(turns[0] / turns[-1]))
    return OdometryDrift(robot.robot, topic, travelled - travelled[0], np.abs(believed - truths), yaw_error)

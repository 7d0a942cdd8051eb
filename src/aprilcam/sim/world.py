"""A table, and where everything on it is at each moment."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from aprilcam.errors import InvalidArgument, UnknownRobot, listing
from aprilcam.model.documents import Playfield, Robots
from aprilcam.sim.camera import Floats
from aprilcam.sim.ground import Ground
from aprilcam.sim.space import FreePose, FreeState, frames_of
from aprilcam.sim.things import LYING_CM, Occluder, Pose, RobotState, SimRobot, SimTag, wrapped
from aprilcam.sim.traffic import STEP_S, Arena, Traffic

COMMAND_LASTS_S = 0.5
TOP_SPEED_CM_S = 200.0
TOP_TURN_RAD_S = 20.0
_MARKER_CM = 4.6  # where the playfield gives no size
_NOWHERE = Pose(math.nan, math.nan, math.nan)
_FAR_AWAY = Pose(1e6, 1e6)
_INSTANT_S = 1e-5
_REMEMBERED_STEPS = 16  # for the early rows of a picture, and for cameras whose stamps are late
_KNOT_S = 0.0015  # motion is taken as straight for this long: 0.007 mm off at 150 cm/s on an 8.5 cm circle

AnyPose = TypeVar("AnyPose", Pose, FreePose)
Step = tuple[list[Pose], list[list[float]]]  # where each robot starts it, and its speed and turn rate


def knots(middle_s: float, span_s: float) -> Floats:
    """Evenly spaced times that cover the span, close enough to interpolate between."""
    half_s = max(span_s / 2, _INSTANT_S)
    return np.linspace(middle_s - half_s, middle_s + half_s, 2 * math.ceil(half_s / _KNOT_S) + 1)


def _level(pose: Pose) -> tuple[float, ...]:
    return pose.x, pose.y, 0.0, 0.0, 0.0, pose.yaw_rad


def _from_above(pose: FreePose | None) -> Pose | None:
    return pose and Pose(pose.x, pose.y, pose.yaw_rad)


def _obstacle(robot: SimRobot, time_s: float) -> Pose:
    """Wanderers keep out from under a flying body too, so that it does not hide them."""
    if robot.flight:
        return _from_above(robot.flight(time_s)) or _FAR_AWAY
    return (robot.script(time_s) if robot.script else robot.start) or _FAR_AWAY


class World:
    """Unscripted robots move along exact arcs in fixed steps, so a run never depends on how it is sampled."""

    def __init__(
        self,
        playfield: Playfield,
        robots: Iterable[SimRobot] = (),
        occluders: Iterable[Occluder] = (),
        *,
        seed: int = 0,
        viewpoint: tuple[float, float, float] | None = None,
        marker_yaw_rad: float | None = math.pi / 2,
        ground: Ground = Ground(),  # noqa: B008 (frozen)
    ) -> None:
        """Wanderers leave the markers uncovered as seen from `viewpoint`. No `marker_yaw_rad` is random."""
        rng = np.random.default_rng(seed)
        self.playfield = playfield
        self.size_cm = playfield.width_cm, playfield.height_cm
        self.seed = seed
        self.ground = ground
        self.robots = tuple(robots)
        self.occluders = list(occluders)
        self.markers = [
            SimTag(
                *marker.tag,
                marker.size_cm or _MARKER_CM,
                marker.x,
                marker.y,
                marker.z,
                yaw_rad=rng.uniform(-math.pi, math.pi) if marker_yaw_rad is None else marker_yaw_rad,
            )
            for marker in playfield.markers.values()
        ]
        self.time_s = 0.0
        self._rows = {robot.name: row for row, robot in enumerate(self.robots)}
        if len(self._rows) < len(self.robots):
            raise InvalidArgument("simulated robots need different names, even when they carry the same tag")

        arena = self._arena(np.array(viewpoint or (0, 0, max(self.size_cm))))
        self._traffic = Traffic(arena, np.array([robot.cruise_cm_s for robot in self.robots], float), rng)
        self._wandering = np.array([not robot.scripted for robot in self.robots], bool)
        self._unscripted = bool(self._wandering.any())
        self._orders = np.zeros((len(self.robots), 2))
        self._orders_end_s = np.zeros(len(self.robots))
        self._steps = 0
        standing: Step = self._starts(arena, rng), self._orders.tolist()
        self._history = deque([standing], _REMEMBERED_STEPS)

    def advance_to(self, time_s: float) -> None:
        if time_s < self.time_s:
            raise InvalidArgument(f"the simulation is at {self.time_s} s and cannot go back to {time_s} s")
        self._step_to(time_s)
        self.time_s = time_s

    def command(self, name: str, speed_cm_s: float, turn_rad_s: float) -> None:
        """The robot wanders no more, and stops when no command has come for COMMAND_LASTS_S."""
        if name not in self._rows:
            raise UnknownRobot(f"no simulated robot {name!r}; there are: {listing(self._rows)}")
        if not (math.isfinite(speed_cm_s) and math.isfinite(turn_rad_s)):
            raise InvalidArgument(f"the command for {name} is not a finite speed and turn rate")
        row, top = self._rows[name], np.array([TOP_SPEED_CM_S, TOP_TURN_RAD_S])
        self._wandering[row] = False
        self._orders[row] = np.clip((speed_cm_s, turn_rad_s), -top, top)
        self._orders_end_s[row] = self.time_s + COMMAND_LASTS_S

    def saved(self, ahead_s: float) -> dict[str, Any]:
        """How the robots have moved, as JSON data, once their paths are settled this far ahead."""
        self._step_to(self.time_s + ahead_s)
        return {
            "robots": list(self._rows),
            "steps": self._steps,
            "history": list(self._history),
            "commands": [it.tolist() for it in (self._wandering, self._orders, self._orders_end_s)],
            "traffic": self._traffic.saved(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Takes up the motion of a world that was made from the same arguments."""
        if saved["robots"] != list(self._rows):
            raise InvalidArgument("the other simulated cameras show other robots: restart the daemon")
        self._steps = saved["steps"]
        self._history.clear()
        self._history.extend(([Pose(*row) for row in starts], twists) for starts, twists in saved["history"])
        if self.robots:
            self._wandering[:], self._orders[:], self._orders_end_s[:] = saved["commands"]
        self._traffic.restore(saved["traffic"])

    def poses(self, offset_s: float = 0.0) -> Floats:
        """Robots, then occluders, a moment from now, as rows of x, y and yaw; NaN for those off the table."""
        return np.array(self._free_poses(self.time_s + offset_s), float).reshape(-1, 6)[:, [0, 1, 5]]

    def frames(self, offsets_s: Sequence[float] | Floats) -> Floats:
        """The same in three dimensions, for several moments: (moments, bodies, 4, 4)."""
        rows = [self._free_poses(self.time_s + offset) for offset in np.asarray(offsets_s).tolist()]
        poses = np.array(rows, float).reshape(len(rows), len(self.robots) + len(self.occluders), 6)
        if not self.ground.flat:
            rolling = [row for row, robot in enumerate(self.robots) if not robot.flight]
            poses[:, rolling] = self.ground.seated(poses[:, rolling], self.size_cm)
        return frames_of(poses)

    def resting(self, poses: Iterable[FreePose]) -> Floats:
        """The frames of fixed things. Those near z = 0 lie on the ground; the rest are where they say."""
        rows = np.array(list(poses), float).reshape(-1, 6)
        frames = frames_of(rows)
        if not self.ground.flat:
            lying = np.abs(rows[:, 2]) < LYING_CM
            seats = frames_of(self.ground.seated(rows[lying], self.size_cm))
            frames[lying] = seats @ frames_of(rows[lying] * (0, 0, 1, 1, 1, 0))
        return frames

    def states(self) -> dict[str, RobotState]:
        before, now, after = (
            self._robot_poses(self.time_s + gap, self.time_s) for gap in (-_INSTANT_S, 0, _INSTANT_S)
        )
        return {
            robot.name: RobotState(
                *pose,
                (b.x - a.x) / (2 * _INSTANT_S),
                (b.y - a.y) / (2 * _INSTANT_S),
                wrapped(b.yaw_rad - a.yaw_rad) / (2 * _INSTANT_S),
            )
            for robot, a, pose, b in zip(self.robots, before, now, after, strict=True)
            if pose is not _NOWHERE
        }

    def free_states(self) -> dict[str, FreeState]:
        """Every robot's six degrees of freedom, whether it is free or not."""
        before, now, after = self.frames([-_INSTANT_S, 0, _INSTANT_S])[:, :, :3]
        rates = (after - before) / (2 * _INSTANT_S)
        spins = (rates[..., :3] @ now[..., :3].transpose(0, 2, 1))[:, [2, 0, 1], [1, 2, 0]]
        return {
            robot.name: FreeState(now[row, :, 3], now[row, :, :3], rates[row, :, 3], spins[row])
            for row, robot in enumerate(self.robots)
            if not np.isnan(now[row]).any()
        }

    def robots_document(self) -> Robots:
        mounts = [
            {"family": tag.family, "number": tag.number, "size_cm": tag.size_cm, "mount_yaw_rad": tag.yaw_rad}
            | {"mount_x": tag.x, "mount_y": tag.y, "mount_z": tag.z}
            | ({} if robot.name == str(tag.id) else {"name": robot.name})
            | (
                {"free": True, "mount_pitch_rad": tag.pitch_rad, "mount_roll_rad": tag.roll_rad}
                if robot.free
                else {}
            )
            for robot in self.robots
            for tag in robot.tags
        ]
        return Robots.parse({"robots": mounts})

    def _scripted(self, script: Callable[[float], AnyPose | None], time_s: float) -> AnyPose | None:
        """A thing comes and goes between frames, never during an exposure."""
        now = script(self.time_s)
        return now and (script(time_s) or now)

    def _robot_poses(self, time_s: float, step_at_s: float) -> list[Pose]:
        """Unscripted robots are on the arc that they drive at `step_at_s`."""
        back = 0
        while back + 1 < len(self._history) and (self._steps - back) * STEP_S > step_at_s:
            back += 1
        since_s = time_s - (self._steps - back) * STEP_S
        poses = []
        for robot, start, (speed, turn) in zip(self.robots, *self._history[-1 - back], strict=True):
            if robot.flight:
                poses.append(_from_above(self._scripted(robot.flight, time_s)) or _NOWHERE)
            elif robot.script:
                poses.append(self._scripted(robot.script, time_s) or _NOWHERE)
            else:
                poses.append(start.driven(speed, turn, since_s))
        return poses

    def _free_poses(self, time_s: float) -> list[tuple[float, ...]]:
        self._step_to(time_s)
        robots = [
            (robot.flight and self._scripted(robot.flight, time_s)) or _level(pose)
            for robot, pose in zip(self.robots, self._robot_poses(time_s, time_s), strict=True)
        ]
        return robots + [_level(self._scripted(it.script, time_s) or _NOWHERE) for it in self.occluders]

    def _step_to(self, time_s: float) -> None:
        while self._unscripted and (self._steps + 1) * STEP_S <= time_s:
            self._steps += 1
            start_s = self._steps * STEP_S
            starts = [
                _obstacle(robot, start_s) if robot.scripted else start.driven(speed, turn, STEP_S)
                for robot, start, (speed, turn) in zip(self.robots, *self._history[-1], strict=True)
            ]
            orders = self._orders * (start_s < self._orders_end_s)[:, None]
            self._history.append(
                (starts, self._traffic.twists(np.array(starts), self._wandering, orders).tolist())
            )

    def _arena(self, viewpoint: Floats) -> Arena:
        radii = np.array([robot.radius_cm for robot in self.robots])
        places = np.array([(marker.x, marker.y) for marker in self.markers]).reshape(-1, 2)
        reaches = np.array([marker.reach_cm for marker in self.markers])
        # A raised deck hides what lies beyond it; its shadow falls on what lies below it.
        nearer = np.array([1 - robot.deck_cm / viewpoint[2] for robot in self.robots]).reshape(-1, 1, 1)
        sight_lines = viewpoint[:2] + (places - viewpoint[:2]) * nearer
        centres = np.concatenate([sight_lines, np.broadcast_to(places, sight_lines.shape)], axis=1)
        return Arena(np.array(self.size_cm) / 2, radii, centres, radii[:, None] + np.tile(reaches, 2))

    def _starts(self, arena: Arena, rng: np.random.Generator) -> list[Pose]:
        starts = [_obstacle(robot, 0.0) for robot in self.robots]
        for row, robot in enumerate(self.robots):
            if not robot.scripted and robot.start is None:
                x, y = arena.free_spot(row, np.array(starts)[:, :2], rng).tolist()
                starts[row] = Pose(x, y, rng.uniform(-math.pi, math.pi))
        return starts

"""A table, and where everything on it is at each moment."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from aprilcam.errors import InvalidArgument, UnknownRobot, listing
from aprilcam.model.documents import Playfield, Robots
from aprilcam.sim.camera import Floats
from aprilcam.sim.things import Occluder, PlacedTag, Pose, RobotState, Script, SimRobot, SimTag, wrapped
from aprilcam.sim.traffic import STEP_S, Arena, Traffic

COMMAND_LASTS_S = 0.5
TOP_SPEED_CM_S = 200.0
TOP_TURN_RAD_S = 20.0
_MARKER_CM = 4.6  # where the playfield gives no size
_NOWHERE = Pose(math.nan, math.nan, math.nan)
_FAR_AWAY = Pose(1e6, 1e6)
_INSTANT_S = 1e-5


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
    ) -> None:
        """Wanderers leave the markers uncovered as seen from `viewpoint`. No `marker_yaw_rad` is random."""
        rng = np.random.default_rng(seed)
        self.playfield = playfield
        self.size_cm = playfield.width_cm, playfield.height_cm
        self.seed = seed
        self.robots = tuple(robots)
        self.occluders = list(occluders)
        self.markers = [
            SimTag(
                *marker.tag,
                marker.size_cm or _MARKER_CM,
                marker.x,
                marker.y,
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
        self._wandering = np.array([robot.script is None for robot in self.robots], bool)
        self._unscripted = bool(self._wandering.any())
        self._orders = np.zeros((len(self.robots), 2))
        self._orders_end_s = np.zeros(len(self.robots))
        self._twists = np.zeros((len(self.robots), 2))
        self._steps = 0
        self._step_starts = self._starts(arena, rng)

    def advance_to(self, time_s: float) -> None:
        if time_s < self.time_s:
            raise InvalidArgument(f"the simulation is at {self.time_s} s and cannot go back to {time_s} s")
        while self._unscripted and (self._steps + 1) * STEP_S <= time_s:
            self._step()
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

    def poses(self, offset_s: float = 0.0) -> Floats:
        """Robots, then occluders, a moment from now, as rows of x, y and yaw; NaN for those off the table."""
        time_s = self.time_s + offset_s
        hands = [self._scripted(occluder.script, time_s) for occluder in self.occluders]
        return np.array(self._robot_poses(time_s) + hands, float).reshape(-1, 3)

    def states(self) -> dict[str, RobotState]:
        before, now, after = (self._robot_poses(self.time_s + gap) for gap in (-_INSTANT_S, 0, _INSTANT_S))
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

    def tags(self) -> list[PlacedTag]:
        carried = [
            PlacedTag(tag.carried_by(pose), robot.name)
            for robot, pose in zip(self.robots, self._robot_poses(self.time_s), strict=True)
            if pose is not _NOWHERE
            for tag in robot.tags
        ]
        return [PlacedTag(marker, None) for marker in self.markers] + carried

    def robots_document(self) -> Robots:
        mounts = [
            {"family": tag.family, "number": tag.number, "size_cm": tag.size_cm, "mount_yaw_rad": tag.yaw_rad}
            | {"mount_x": tag.x, "mount_y": tag.y, "mount_z": tag.z}
            | ({} if robot.name == str(tag.id) else {"name": robot.name})
            for robot in self.robots
            for tag in robot.tags
        ]
        return Robots.parse({"robots": mounts})

    def _scripted(self, script: Script, time_s: float) -> Pose:
        """A thing comes and goes between frames, never during an exposure."""
        now = script(self.time_s)
        return _NOWHERE if now is None else script(time_s) or now

    def _robot_poses(self, time_s: float) -> list[Pose]:
        since_s = time_s - self._steps * STEP_S
        return [
            self._scripted(robot.script, time_s) if robot.script else start.driven(speed, turn, since_s)
            for robot, start, (speed, turn) in zip(
                self.robots, self._step_starts, self._twists.tolist(), strict=True
            )
        ]

    def _step(self) -> None:
        self._steps += 1
        time_s = self._steps * STEP_S
        self._step_starts = [
            (robot.script(time_s) or _FAR_AWAY) if robot.script else start.driven(speed, turn, STEP_S)
            for robot, start, (speed, turn) in zip(
                self.robots, self._step_starts, self._twists.tolist(), strict=True
            )
        ]
        orders = self._orders * (time_s < self._orders_end_s)[:, None]
        self._twists = self._traffic.twists(np.array(self._step_starts), self._wandering, orders)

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
        starts = [(robot.script(0.0) if robot.script else robot.start) or _FAR_AWAY for robot in self.robots]
        for row, robot in enumerate(self.robots):
            if robot.script is None and robot.start is None:
                x, y = arena.free_spot(row, np.array(starts)[:, :2], rng).tolist()
                starts[row] = Pose(x, y, rng.uniform(-math.pi, math.pi))
        return starts

"""Everything that the journal notices on one playfield."""

import math
from collections import deque
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from aprilcam.field.places.features import features_of
from aprilcam.journal.bodies import is_ahead, is_at_edge, robot_in_the_way, size_of
from aprilcam.journal.commands import Command
from aprilcam.journal.drawings import surveyed_zones
from aprilcam.journal.drive import Drive
from aprilcam.journal.encounters import Encounter, Encounters
from aprilcam.journal.layout import XY, CourseLayout, Gate, Route, Zone
from aprilcam.journal.marker_watch import MarkerWatch
from aprilcam.journal.records import RobotSituation
from aprilcam.journal.robot_watch import Outlet, RobotWatch
from aprilcam.journal.roster import Roster
from aprilcam.journal.situations import situation_of
from aprilcam.journal.state_frames import StateFrame
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.frame_ring import RING_S

TOUCH_CM = 0.2
CLOCK_JUMP_S = 1.0
SILENCE_S = 3.0
MAX_BATCH_FRAMES = 16
_KNOWN_SIZES = 4096


class FieldWatch:
    """Frames and commands wait until `follow`, which must come before any other change or question."""

    def __init__(self, name: str, outlet: Outlet) -> None:
        self.name = name
        self.roster = Roster(self._new_robot)
        self.robots = self.roster.robots
        self.history: deque[StateFrame] = deque()
        self.layout = CourseLayout()
        self.stamp = self._received = -math.inf
        self._outlet = outlet
        self._use_mounts(Robots())
        self._size_cm = (math.inf, math.inf)
        self._surveyed: list[Zone] = []
        self._drawn: Sequence[Zone] = []
        self._features: dict[str, XY] = {}
        self._encounters = Encounters()
        self._markers = MarkerWatch(name, outlet.emit)
        self._frames: list[StateFrame] = []
        self._commands: dict[int, list[tuple[str, Command]]] = {}  # by the frame that they came before
        self._states = np.zeros((0, 0))  # of the frame being followed

    def configure(self, playfield: Playfield, mounts: Robots) -> None:
        self._use_mounts(mounts)
        self._size_cm, features = (playfield.width_cm, playfield.height_cm), features_of(playfield)
        self._surveyed = surveyed_zones(features)
        self._features = {each.slug: (each.position.x, each.position.y) for each in features}
        self._markers.keep_only(set(map(str, playfield.markers)))
        self.draw(self._drawn, self.layout.routes, self.layout.gates)

    def draw(self, zones: Sequence[Zone], routes: Sequence[Route], gates: Sequence[Gate]) -> None:
        self._drawn, layout = zones, self.layout
        wanted = [*self._surveyed, *zones], list(routes), list(gates)
        if wanted != (layout.zones, layout.routes, layout.gates):
            self.layout = CourseLayout(*wanted)
            for name in self.roster.columns:
                self.roster.unsettle(name)

    def rename(self, new_names: Mapping[str, str]) -> None:
        """A renamed robot keeps its drive and its zones, and neither leaves nor appears."""
        with self.roster.changing() as robots:
            for name, robot in [
                (new_names[old], robots.pop(old)) for old in new_names.keys() & robots.keys()
            ]:
                # The new name may be that of another robot, which has taken this tag on.
                if name in robots and robots[name].has_appeared:
                    robot.abandon_drive(f"its tag is now {name}'s")
                else:
                    robot.rename(name)
                    robots[name] = robot

    def stamp_at(self, received: float) -> float:
        """From this host's clock to that of the poses, which may be simulated or another host's."""
        return self.stamp + received - self._received if self.history else received

    def jumps_back(self, stamp: float) -> bool:
        return stamp < self.stamp - CLOCK_JUMP_S

    def add(self, frame: StateFrame, received: float) -> None:
        if self.jumps_back(frame.stamp):
            self._reset_timers(frame.stamp)
        elif frame.stamp <= self.stamp:
            return
        self.stamp, self._received = frame.stamp, received
        self.history.append(frame)
        while self.history[0].stamp < frame.stamp - RING_S:
            self.history.popleft()
        if frame.calibration_stale and not frame.names:  # the tags are there; only their places are unknown
            self.abandon_drives("stale calibration")
            return
        self._frames.append(frame)
        if len(self._frames) == MAX_BATCH_FRAMES:
            self.follow()

    def hear(self, robot: str, command: Command) -> None:
        self._commands.setdefault(len(self._frames), []).append((robot, command))

    def follow(self) -> None:
        frames, commands, self._frames, self._commands = self._frames, self._commands, [], {}
        if frames:
            self._follow_batch(frames, commands)
        self._give(commands.get(len(frames), ()))

    def notice_silence(self, now: float) -> None:
        if now - self._received > SILENCE_S:
            self.abandon_drives("no more frames")

    def abandon_drives(self, cause: str) -> None:
        self.follow()
        for drive in list(self.drives()):
            self.robots[drive.robot].abandon_drive(cause)
            self.roster.unsettle(drive.robot)

    def drives(self, ids: Container[str] | None = None) -> Iterator[Drive]:
        for name in self.roster.columns:
            if (drive := self.robots[name].reporter.drive) and (ids is None or drive.id in ids):
                self.roster.current(name)
                yield drive

    def situations(self, stamp: float) -> list[RobotSituation]:
        robots = map(self.roster.current, sorted(self.robots))
        return [situation_of(robot, self._features, stamp) for robot in robots if robot.has_appeared]

    def _follow_batch(self, frames: list[StateFrame], commands: dict[int, list[tuple[str, Command]]]) -> None:
        roster, layout = self.roster, self.layout
        batch = roster.add(frames)
        for name in {name for heard in commands.values() for name, _ in heard}:
            roster.unsettle(name)
        names = roster.unsettled(batch)
        followed = [(roster.current(name), batch[:, roster.columns[name]].tolist()) for name in names]
        self._encounters.prepare(
            roster.names, [self._size(name).personal_space_cm for name in roster.names], batch
        )
        for index, frame in enumerate(frames):
            self._states = batch[index]
            self._give(commands.get(index, ()))
            for robot, states in followed:
                if math.isnan(states[index][0]):
                    robot.missed(frame.stamp)
                else:
                    robot.seen(layout, frame.stamp, states[index])
            for encounter in self._encounters.update(index, frame.stamp, self._has_touched):
                self._report_encounter(encounter)
            self._markers.update(frame.stamp, frame.markers_seen)
        roster.finish(len(frames), names, layout)

    def _give(self, commands: Sequence[tuple[str, Command]]) -> None:
        for name, command in commands:
            if robot := self.robots.get(name):
                robot.commands.add(command)
                self.roster.unsettle(name)

    def _use_mounts(self, mounts: Robots) -> None:
        self._size = lru_cache(_KNOWN_SIZES)(partial(size_of, mounts))

    def _new_robot(self, name: str) -> RobotWatch:
        return RobotWatch(name, self.name, self._outlet, self.robots, self._obstacle_of)

    def _reset_timers(self, stamp: float) -> None:
        """For a recording that loops: no timer holds across the jump, but no tag has come or gone."""
        self.abandon_drives("the clock jumped back")
        with self.roster.changing() as robots:
            for name, old in robots.items():
                robot = robots[name] = self._new_robot(name)
                robot.present.state, robot.has_appeared = old.present.state, old.has_appeared
                robot.reporter.samples.append(old.latest._replace(timestamp=stamp))
        self._markers.interrupt()
        self._encounters = Encounters()
        self.history.clear()

    def _has_touched(self, encounter: Encounter) -> bool:
        """By their sizes, or because one is told to drive on at the other and cannot."""
        one, other = encounter.robots
        if encounter.distance_cm <= self._size(one).least_cm + self._size(other).least_cm + TOUCH_CM:
            return True
        first, second = self.robots.get(one), self.robots.get(other)
        if not (first and second and (first.push or second.push)):
            return False
        offset = self.roster.place(other, self._states) - self.roster.place(one, self._states)
        return is_ahead(first.push, offset) or is_ahead(second.push, -offset)

    def _obstacle_of(self, robot: RobotWatch) -> tuple[str, str | None]:
        name, roster = robot.reporter.robot, self.roster
        places = {
            each: roster.place(each, self._states)
            for each in roster.columns
            if self.robots[each].present.state
        }
        if other := robot_in_the_way(self._size, places, name, robot.push):
            return f"against {other}", other
        at_edge = is_at_edge(self._size_cm, robot.place, self._size(name).most_cm, robot.push)
        return "at the playfield's edge" if at_edge else "", None

    def _report_encounter(self, encounter: Encounter) -> None:
        if not set(encounter.robots) <= self.robots.keys():
            return
        first, second = (self.robots[name].reporter for name in encounter.robots)
        kind, deed, their_deed, details = encounter.described()
        second.observe(kind, encounter.stamp, their_deed)
        if second.drive:
            details["other_drive_id"] = second.drive.id
        first.report(kind, encounter.stamp, deed, **details)

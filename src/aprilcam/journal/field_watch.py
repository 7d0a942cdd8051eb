"""Everything that the journal notices on one playfield."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from aprilcam.field.places.features import features_of
from aprilcam.journal.bodies import BodySize, is_ahead, is_at_edge, robot_in_the_way, size_of
from aprilcam.journal.debounce import Debounced
from aprilcam.journal.drawings import surveyed_zones
from aprilcam.journal.drive import Drive
from aprilcam.journal.encounters import Encounter, Encounters
from aprilcam.journal.entries import Entry
from aprilcam.journal.layout import XY, CourseLayout, Floats, Gate, Route, Zone
from aprilcam.journal.records import RobotSituation
from aprilcam.journal.ring import RING_S
from aprilcam.journal.robot_watch import LOSE_S, Outlet, RobotWatch
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.records import Point
from aprilcam.model.robot_states import RobotStates

TOUCH_CM = 0.2
MARKER_LOSE_S = 2.0  # robots drive over markers all the time
MARKER_RETURN_S = 0.5
CLOCK_JUMP_S = 1.0
SILENCE_S = 3.0
FORGET_ROBOT_S = 600.0
_COLLISIONS = {  # by cause: what the faster robot did, and what the slower one did
    "parked": ("drove into {}, which was parked", "was hit by {}"),
    "head_on": ("collided head-on with {}", "collided head-on with {}"),
    "moving": ("ran into {}, which was moving", "was hit by {}"),
}


class FieldWatch:
    def __init__(self, name: str, callbacks: Outlet) -> None:
        self.name = name
        self.robots: dict[str, RobotWatch] = {}
        self.history: deque[tuple[float, list[str], Floats]] = deque()  # rows: x, y, yaw, vx, vy, turn rate
        self._outlet = callbacks
        self.layout = CourseLayout()
        self._mounts, self._size_cm = Robots(), (math.inf, math.inf)
        self._sizes: dict[str, BodySize] = {}
        self._surveyed: list[Zone] = []
        self._drawn: Sequence[Zone] = []
        self._features: dict[str, XY] = {}
        self._encounters = Encounters()
        self._markers: dict[str, Debounced] = {}
        self._stamp = self._received = -math.inf

    def survey(self, playfield: Playfield, mounts: Robots) -> None:
        self._mounts, self._sizes, self._size_cm = mounts, {}, (playfield.width_cm, playfield.height_cm)
        features = features_of(playfield)
        self._surveyed = surveyed_zones(features)
        self._features = {each.slug: (each.position.x, each.position.y) for each in features}
        surveyed_markers = set(map(str, playfield.markers))
        self._markers = {name: seen for name, seen in self._markers.items() if name in surveyed_markers}
        self.draw(self._drawn, self.layout.routes, self.layout.gates)

    def draw(self, zones: Sequence[Zone], routes: Sequence[Route], gates: Sequence[Gate]) -> None:
        self._drawn, layout = zones, self.layout
        wanted = [*self._surveyed, *zones], list(routes), list(gates)
        if wanted != (layout.zones, layout.routes, layout.gates):
            self.layout = CourseLayout(*wanted)

    def rename(self, new_names: Mapping[str, str]) -> None:
        """A renamed robot keeps its drive and its zones, and neither leaves nor appears."""
        moved = [(new_names[old], self.robots.pop(old)) for old in new_names.keys() & self.robots.keys()]
        for name, robot in moved:
            # The new name may be that of another robot, which has taken this tag on.
            if name in self.robots and self.robots[name].has_appeared:
                robot.abandon_drive(f"its tag is now {name}'s")
            else:
                robot.rename(name)
                self.robots[name] = robot

    def stamp_at(self, received: float) -> float:
        """From this host's clock to that of the poses, which may be simulated or another host's."""
        return self._stamp + received - self._received if self.history else received

    def jumps_back(self, stamp: float) -> bool:
        return stamp < self._stamp - CLOCK_JUMP_S

    def update(self, states: RobotStates, received: float) -> None:
        stamp, names = states.stamp, states.names
        if self.jumps_back(stamp):
            self._reset_timers(stamp)
        elif stamp <= self._stamp:
            return
        self._stamp, self._received = stamp, received
        table = np.column_stack((states.positions, states.yaws, states.velocities, states.turn_rates))
        self.history.append((stamp, names, table))
        while self.history[0][0] < stamp - RING_S:
            self.history.popleft()
        if states.calibration_stale and not names:
            self.abandon_drives(
                "stale calibration"
            )  # the tags are still there; only their places are unknown
            return
        for name, state in zip(names, table.tolist(), strict=True):
            (self.robots.get(name) or self._add_robot(name)).seen(self.layout, stamp, state)
        if len(names) != len(self.robots):
            for name in sorted(self.robots.keys() - names):
                robot = self.robots[name]
                robot.missed(stamp)
                if stamp - robot.latest.timestamp > (FORGET_ROBOT_S if robot.has_appeared else LOSE_S):
                    del self.robots[name]
        spaces = np.array([self._size(name).personal_space_cm for name in names])
        for encounter in self._encounters.update(states, spaces, self._has_touched):
            self._report_encounter(encounter)
        self._watch_markers(stamp, states.markers_seen)

    def notice_silence(self, now: float) -> None:
        if now - self._received > SILENCE_S:
            self.abandon_drives("no more frames")

    def abandon_drives(self, cause: str) -> None:
        for robot in self.robots.values():
            robot.abandon_drive(cause)

    def drives(self) -> Iterator[Drive]:
        return (robot.reporter.drive for robot in self.robots.values() if robot.reporter.drive)

    def situations(self, now: float) -> list[RobotSituation]:
        robots = sorted(self.robots.items())
        return [self._situation(name, robot, now) for name, robot in robots if robot.has_appeared]

    def _add_robot(self, name: str) -> RobotWatch:
        self.robots[name] = RobotWatch(name, self.name, self._outlet, self.robots, self._obstacle_of)
        return self.robots[name]

    def _reset_timers(self, stamp: float) -> None:
        """For a recording that loops: no timer holds across the jump, but no tag has come or gone."""
        self.abandon_drives("the clock jumped back")
        for name, old in list(self.robots.items()):
            robot = self._add_robot(name)
            robot.present.state, robot.has_appeared = old.present.state, old.has_appeared
            robot.reporter.samples.append(old.latest._replace(timestamp=stamp))
        for seen in self._markers.values():
            seen.interrupt()
        self._encounters = Encounters()
        self.history.clear()

    def _size(self, robot: str) -> BodySize:
        if robot not in self._sizes:
            self._sizes[robot] = size_of(self._mounts, robot)
        return self._sizes[robot]

    def _has_touched(self, encounter: Encounter) -> bool:
        """By their sizes, or because one is told to drive on at the other and cannot."""
        if encounter.distance_cm <= sum(self._size(name).least_cm for name in encounter.robots) + TOUCH_CM:
            return True
        watches = [self.robots[name] for name in encounter.robots if name in self.robots]
        return any(is_ahead(one.push, other.place - one.place) for one, other in permutations(watches, 2))

    def _obstacle_of(self, robot: RobotWatch) -> tuple[str, str | None]:
        name = robot.reporter.robot
        places = {other: watch.place for other, watch in self.robots.items() if watch.present.state}
        if other := robot_in_the_way(self._mounts, places, name, robot.push):
            return f"against {other}", other
        at_edge = is_at_edge(self._size_cm, robot.place, self._size(name).most_cm, robot.push)
        return "at the playfield's edge" if at_edge else "", None

    def _report_encounter(self, encounter: Encounter) -> None:
        (one, other), stamp, distance = encounter.robots, encounter.stamp, encounter.distance_cm
        if not {one, other} <= self.robots.keys():
            return
        details: dict[str, Any] = {
            "distance_cm": round(distance, 1),
            "closing_cm_s": round(encounter.closing_cm_s, 1),
        }
        near_miss = "had a near miss with {}, " + f"{distance:.0f} cm between centres"
        kind, (deed, their_deed) = "near_miss", (near_miss, near_miss)
        if encounter.collided:
            kind, (deed, their_deed), details["cause"] = (
                "collision",
                _COLLISIONS[encounter.cause],
                encounter.cause,
            )
        second = self.robots[other].reporter
        second.observe(kind, stamp, their_deed.format(one))
        if second.drive:
            details["other_drive_id"] = second.drive.id
        self.robots[one].reporter.report(kind, stamp, deed.format(other), other=other, **details)

    def _watch_markers(self, stamp: float, in_view: list[str]) -> None:
        for name in in_view:
            if name not in self._markers:
                self._markers[name] = Debounced(MARKER_RETURN_S, MARKER_LOSE_S, state=True)
        for name, seen in self._markers.items():
            if seen.update(name in in_view, stamp):
                kind, deed = (
                    ("tag_appeared", "came back into") if seen.state else ("tag_lost", "was lost from")
                )
                payload = {"label": f"marker {name} {deed} view", "marker": name, "playfield": self.name}
                self._outlet.emit(Entry(kind, seen.changed_at, payload))

    def _situation(self, name: str, robot: RobotWatch, now: float) -> RobotSituation:
        at, drive = robot.latest, robot.reporter.drive
        age_s = max(0.0, self.stamp_at(now) - at.timestamp)
        lost = age_s > LOSE_S + CLOCK_JUMP_S or not robot.present.state
        speed = 0.0 if lost else math.hypot(at.forward_cm_s, at.left_cm_s)
        heading = math.remainder(at.yaw_rad + math.atan2(at.left_cm_s, at.forward_cm_s), math.tau)
        gaps = ((math.dist((at.x_cm, at.y_cm), place), feature) for feature, place in self._features.items())
        gap_cm, feature = min(gaps, default=(None, None))
        return RobotSituation(
            name=name,
            playfield=self.name,
            world=Point(x=at.x_cm, y=at.y_cm),
            yaw_rad=at.yaw_rad,
            heading_rad=heading if speed else None,
            speed=speed,
            motion="lost" if lost else robot.motion,
            age_s=age_s,
            zone=robot.zones.zone,
            nearest_feature=feature,
            nearest_feature_distance_cm=gap_cm,
            drive_id=drive.id if drive else None,
            coupling=None if lost else robot.coupling,
        )

"""One robot's progress along drawn paths."""

import math
from collections.abc import Container

import numpy as np

from aprilcam.field.places.records import ARRIVED_CM
from aprilcam.journal.debounce import Debounced
from aprilcam.journal.layout import REACH_CM, XY, CourseLayout, Route, segment_distances
from aprilcam.journal.reporter import Reporter

CORRIDOR_CM = 10.0
DEPART_S = 0.3
REJOIN_S = 1.0
CROSS_TRACK_STEP_CM = 1.0  # sampled by distance, so that waiting on the path does not improve the figure


class _Follower:
    """Until it is `committed`, the robot may just be passing the path's start."""

    def __init__(self, route: Route, reporter: Reporter, committed: bool, arriving: bool) -> None:
        self.route = route
        self.committed = committed
        self.finished = False
        self.astray = Debounced(DEPART_S, REJOIN_S)
        self._reporter = reporter
        self._arriving = arriving
        self._looked_from = (0.0, 0.0)
        self._off_cm = 0.0
        self._measured_at = (math.inf, math.inf)
        self._last_at: XY | None = None
        self._aim_at(0)

    def update(self, stamp: float, at: XY) -> None:
        if math.dist(at, self._looked_from) >= self._clear_cm:
            self._look(stamp, at)
        self._last_at = at
        if self.finished:
            return
        self._measure(at)
        limit_cm = 0.8 * CORRIDOR_CM if self.astray.state else CORRIDOR_CM
        if self.astray.update(self._off_cm > limit_cm, stamp) and self.astray.state:
            self._depart()
        if self.committed and self._next and not self.astray.state:
            self._reporter.expect(self, "path", stamp, f"was due at {self._name(self._next)}", math.inf)

    def rest(self, stamp: float, at: XY) -> None:
        """Keeps following the path, since a controller may stop at every waypoint."""
        if self.committed and self._next and not self.astray.state:
            gap_cm = math.dist(at, self._targets[0])
            deed = f"missed {self._name(self._next)}, stopping {gap_cm:.0f} cm short"
            self._reporter.settle(self, False, self._reporter.observe("stopped_short", stamp, deed))

    def _measure(self, at: XY) -> None:
        drive, line = self._reporter.drive, self.route.line
        if drive and self.committed and math.dist(at, self._measured_at) >= CROSS_TRACK_STEP_CM:
            self._measured_at = at
            drive.cross_track.add(float(segment_distances(np.array(at), line[:-1], line[1:]).min()))

    def _name(self, waypoint: int) -> str:
        return f"waypoint {self.route.waypoints[waypoint]} of path {self.route.name}"

    def _aim_at(self, waypoint: int) -> None:
        line, waypoints = self.route.line, self.route.waypoints
        start = waypoints[max(0, waypoint - 1)]
        self._next, self._clear_cm = waypoint, 0.0
        self._rest_of_line = line[start:]
        # A robot may skip ahead, but not to a later waypoint that its present leg happens to pass.
        later = np.arange(waypoint, len(waypoints))
        points = line[waypoints[waypoint:]]
        apart = segment_distances(points, line[start], points[0]) >= 2 * REACH_CM
        apart[0] = True
        self._candidates, self._targets = later[apart], points[apart]

    def _look(self, stamp: float, at: XY) -> None:
        point, line = np.array(at), self._rest_of_line
        # From the whole step, and at the end to wait_until's tolerance, so that the two agree on an arrival.
        is_end = self._candidates == len(self.route.waypoints) - 1
        gaps = segment_distances(self._targets, np.array(self._last_at or at), point)
        gaps -= np.where(is_end, ARRIVED_CM, REACH_CM)
        self._off_cm = float(segment_distances(point, line[:-1], line[1:]).min())
        to_corridor_edge = min(abs(self._off_cm - CORRIDOR_CM), abs(self._off_cm - 0.8 * CORRIDOR_CM))
        self._looked_from, self._clear_cm = at, min(to_corridor_edge, float(gaps.min()))
        self.committed |= self._off_cm < REACH_CM and math.dist(at, self.route.points[0]) > 2 * CORRIDOR_CM
        if gaps.min() <= 0:
            self._reach(stamp, int(self._candidates[np.argmax(gaps <= 0)]))

    def _reach(self, stamp: float, waypoint: int) -> None:
        route, reporter = self.route, self._reporter
        names = {"path": route.name, "layer": route.layer}
        if waypoint or self._arriving:
            index, deed = route.waypoints[waypoint], f"reached {self._name(waypoint)}"
            seen = reporter.report("waypoint_reached", stamp, deed, index=index, **names)
            reporter.settle(self, waypoint == self._next, seen)
        self.committed |= waypoint > 0
        self.finished = waypoint == len(route.waypoints) - 1
        if self.finished:
            reporter.report("path_completed", stamp, f"completed path {route.name}", **names)
        else:
            self._aim_at(waypoint + 1)

    def _depart(self) -> None:
        self.finished = not self.committed
        if self.committed:
            route, stamp = self.route, self.astray.changed_at
            deed = f"strayed over {CORRIDOR_CM:.0f} cm off course before {self._name(self._next)}"
            seen = self._reporter.report("path_departed", stamp, deed, path=route.name, layer=route.layer)
            self._reporter.settle(self, False, seen)


class RouteWatch:
    """A path is followed by any robot that comes to its start, unless its id or layer names a robot."""

    def __init__(self, reporter: Reporter, robots: Container[str]) -> None:
        self._reporter = reporter
        self._robots = robots
        self._layout = CourseLayout()
        self._followers: list[_Follower] = []
        self._at_start: list[Route] = []
        self._looked_from = (0.0, 0.0)
        self._clear_cm = 0.0

    def update(self, layout: CourseLayout, stamp: float, x: float, y: float) -> None:
        if layout is not self._layout or math.dist((x, y), self._looked_from) >= self._clear_cm:
            self._look_for_starts(layout, x, y)
        if self._followers and self._reporter.drive:
            for follower in self._followers:
                follower.update(stamp, (x, y))
            self._followers = [follower for follower in self._followers if not follower.finished]

    def leeway_cm(self, layout: CourseLayout, at: XY) -> float:
        """How far the robot may go before `update` has anything to do."""
        if layout is not self._layout or (self._followers and self._reporter.drive):
            return 0.0
        return self._clear_cm - math.dist(at, self._looked_from)

    def rest(self, stamp: float, at: XY) -> None:
        for follower in self._followers:
            follower.rest(stamp, at)
        self._followers = [follower for follower in self._followers if not follower.astray.state]

    def _look_for_starts(self, layout: CourseLayout, x: float, y: float) -> None:
        if layout is not self._layout:
            for follower in [each for each in self._followers if each.route not in layout.routes]:
                self._followers.remove(follower)
                self._reporter.withdraw(follower)
        gaps = np.hypot(*(layout.route_starts - (x, y)).T)
        at_start = [layout.routes[index] for index in np.flatnonzero(gaps < CORRIDOR_CM)]
        for route in at_start:
            if route not in self._at_start and all(each.route != route for each in self._followers):
                self._start_following(route, arriving=route in self._layout.routes)
        self._layout, self._at_start, self._looked_from = layout, at_start, (x, y)
        self._clear_cm = float(np.abs(gaps - CORRIDOR_CM).min(initial=math.inf))

    def _start_following(self, route: Route, arriving: bool) -> None:
        owners = [name for name in (route.name, route.layer) if name in self._robots]
        if self._reporter.robot in owners or not owners:
            committed = bool(owners) or self._reporter.drive is None
            self._followers.append(_Follower(route, self._reporter, committed, arriving))

"""One robot's entries into zones and exits from them."""

import math
from dataclasses import dataclass

import numpy as np

from aprilcam.journal.layout import LONGEST_STEP_S, XY, CourseLayout, Zone
from aprilcam.journal.reporter import Reporter

LEAVE_S = 0.5
LEAVE_CM = 1.0
FORESIGHT_S = 0.6
FORESIGHT_EVERY_S = 0.2


@dataclass
class _Visit:
    zone: Zone
    outside_since: float | None = None


class ZoneWatch:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._layout = CourseLayout()
        self._visits: dict[tuple[str | None, str], _Visit] = {}
        self._looked_from = (0.0, 0.0)
        self._last_stamp, self._last_at = -math.inf, (0.0, 0.0)
        self._nearest_edge_cm = 0.0
        self._foreseen_at = -math.inf

    @property
    def zone(self) -> str | None:
        """The one entered last."""
        inside = (visit.zone for visit in reversed(self._visits.values()))
        return next((zone.name for zone in inside if not zone.is_waypoint), None)

    def update(self, layout: CourseLayout, stamp: float, x: float, y: float, vx: float, vy: float) -> None:
        # No edge can have been crossed until the robot has gone as far as the nearest one was.
        clear_cm = self._nearest_edge_cm - math.dist((x, y), self._looked_from)
        if clear_cm <= 0 or layout is not self._layout:
            self._look(layout, stamp, (x, y))
        self._last_stamp, self._last_at = stamp, (x, y)
        if stamp - self._foreseen_at > FORESIGHT_EVERY_S and math.hypot(vx, vy) * FORESIGHT_S > max(
            clear_cm, 0
        ):
            self._foreseen_at = stamp
            for index in np.flatnonzero(layout.distances(x + vx * FORESIGHT_S, y + vy * FORESIGHT_S) < 0):
                if (zone := layout.zones[index]).key not in self._visits:
                    deed = f"was heading for {zone.name}"
                    self._reporter.expect(zone.key, "predicted_zone_entry", stamp, deed, 3 * FORESIGHT_S)

    def leeway_cm(self, layout: CourseLayout) -> float:
        """How far the robot may go, or be heading, before `update` has anything to do."""
        if layout is not self._layout:
            return 0.0
        return self._nearest_edge_cm - math.dist(self._last_at, self._looked_from)

    def skip_to(self, stamp: float, at: XY) -> None:
        self._last_stamp, self._last_at = stamp, at

    def _look(self, layout: CourseLayout, stamp: float, at: XY) -> None:
        distances = layout.distances(*at)
        if layout is not self._layout:
            self._adopt(layout, [layout.zones[index] for index in np.flatnonzero(distances < 0)])
        entries = dict.fromkeys(np.flatnonzero(distances < 0).tolist(), stamp)
        elapsed_s, step_cm = stamp - self._last_stamp, math.dist(self._last_at, at)
        # A fast robot may pass right through a zone between two frames.
        if elapsed_s <= LONGEST_STEP_S and np.abs(distances).min(initial=math.inf) <= step_cm:
            shares = layout.entry_shares(self._last_at, at)
            for index in np.flatnonzero(shares <= 1).tolist():
                entries[index] = self._last_stamp + float(shares[index]) * elapsed_s
        for index in sorted(entries, key=entries.__getitem__):
            if layout.zones[index].key not in self._visits:
                self._enter(layout.zones[index], entries[index])
        near = {layout.zones[index].key: distances[index] for index in np.flatnonzero(distances < LEAVE_CM)}
        for key, visit in list(self._visits.items()):
            self._follow(visit, stamp, near.get(key, math.inf))
        settled = all(visit.outside_since is None for visit in self._visits.values())
        self._looked_from = at
        self._nearest_edge_cm = float(np.abs(distances).min(initial=math.inf)) if settled else 0.0

    def _adopt(self, layout: CourseLayout, around: list[Zone]) -> None:
        """Takes a new layout. A zone drawn round a robot, or erased, makes no event."""
        before, now = self._layout.zone_keys, layout.zone_keys
        for key in before - now:
            self._visits.pop(key, None)
            self._reporter.withdraw(key)
        self._visits |= {zone.key: _Visit(zone) for zone in around if zone.key not in before}
        self._layout = layout

    def _enter(self, zone: Zone, stamp: float) -> None:
        self._visits[zone.key] = _Visit(zone)
        kind, verb = ("waypoint_reached", "reached") if zone.is_waypoint else ("zone_entered", "entered")
        seen = self._reporter.report(kind, stamp, f"{verb} {zone.name}", zone=zone.name, layer=zone.layer)
        self._reporter.settle(zone.key, True, seen)

    def _follow(self, visit: _Visit, stamp: float, distance: float) -> None:
        zone = visit.zone
        if distance < 0:
            visit.outside_since = None
        elif visit.outside_since is None:
            visit.outside_since = stamp
        elif distance >= LEAVE_CM and stamp - visit.outside_since >= LEAVE_S:
            del self._visits[zone.key]
            if not zone.is_waypoint:
                names = {"zone": zone.name, "layer": zone.layer}
                self._reporter.report("zone_left", visit.outside_since, f"left {zone.name}", **names)

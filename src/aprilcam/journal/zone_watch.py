"""One robot's entries into zones and exits from them."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from aprilcam.journal.layout import CourseLayout, Zone
from aprilcam.journal.reporter import Reporter

ENTER_S = 0.06
LEAVE_S = 0.5
LEAVE_CM = 1.0
FORESIGHT_S = 0.6
FORESIGHT_EVERY_S = 0.2


@dataclass
class _Visit:
    zone: Zone
    since: float
    entered: bool
    outside_since: float | None = None


class ZoneWatch:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._layout = CourseLayout()
        self._visits: dict[Hashable, _Visit] = {}
        self._looked_from = (0.0, 0.0)
        self._nearest_edge_cm = 0.0
        self._foreseen_at = -math.inf

    @property
    def zone(self) -> str | None:
        """The one entered last."""
        inside = (visit.zone for visit in reversed(self._visits.values()) if visit.entered)
        return next((zone.name for zone in inside if not zone.is_waypoint), None)

    def update(self, layout: CourseLayout, stamp: float, x: float, y: float, vx: float, vy: float) -> None:
        # No edge can have been crossed until the robot has gone as far as the nearest one was.
        clear_cm = self._nearest_edge_cm - math.dist((x, y), self._looked_from)
        if clear_cm <= 0 or layout is not self._layout:
            self._look(layout, stamp, x, y)
        if stamp - self._foreseen_at > FORESIGHT_EVERY_S and math.hypot(vx, vy) * FORESIGHT_S > max(
            clear_cm, 0
        ):
            self._foreseen_at = stamp
            for index in np.flatnonzero(layout.distances(x + vx * FORESIGHT_S, y + vy * FORESIGHT_S) < 0):
                if (zone := layout.zones[index]).key not in self._visits:
                    deed = f"was heading for {zone.name}"
                    self._reporter.expect(zone.key, "predicted_zone_entry", stamp, deed, 3 * FORESIGHT_S)

    def _look(self, layout: CourseLayout, stamp: float, x: float, y: float) -> None:
        distances = layout.distances(x, y)
        near = [(layout.zones[index], distances[index]) for index in np.flatnonzero(distances < LEAVE_CM)]
        around = [zone for zone, distance in near if distance < 0]
        if layout is not self._layout:
            self._adopt(layout, stamp, around)
        for zone in around:
            self._visits.setdefault(zone.key, _Visit(zone, stamp, entered=False))
        for key, visit in list(self._visits.items()):
            self._follow(visit, stamp, min((cm for zone, cm in near if zone.key == key), default=math.inf))
        settled = all(visit.entered and visit.outside_since is None for visit in self._visits.values())
        self._looked_from = (x, y)
        self._nearest_edge_cm = float(np.abs(distances).min(initial=math.inf)) if settled else 0.0

    def _adopt(self, layout: CourseLayout, stamp: float, around: list[Zone]) -> None:
        """Takes a new layout. A zone drawn round a robot, or erased, makes no event."""
        before, now = self._layout.zone_keys, layout.zone_keys
        for key in before - now:
            self._visits.pop(key, None)
            self._reporter.withdraw(key)
        self._visits |= {
            zone.key: _Visit(zone, stamp, entered=True) for zone in around if zone.key not in before
        }
        self._layout = layout

    def _follow(self, visit: _Visit, stamp: float, distance: float) -> None:
        zone, report = visit.zone, self._reporter.report
        if distance < 0:
            visit.outside_since = None
            if not visit.entered and stamp - visit.since >= ENTER_S:
                visit.entered = True
                kind, verb = (
                    ("waypoint_reached", "reached") if zone.is_waypoint else ("zone_entered", "entered")
                )
                seen = report(kind, visit.since, f"{verb} {zone.name}", zone=zone.name, layer=zone.layer)
                self._reporter.settle(zone.key, True, seen)
        elif not visit.entered:
            del self._visits[zone.key]
        elif visit.outside_since is None:
            visit.outside_since = stamp
        elif distance >= LEAVE_CM and stamp - visit.outside_since >= LEAVE_S:
            del self._visits[zone.key]
            if not zone.is_waypoint:
                report(
                    "zone_left", visit.outside_since, f"left {zone.name}", zone=zone.name, layer=zone.layer
                )

"""A clear route for a round robot among obstacles, or what stands in its way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from aprilcam.field.routes.search import XY, shortest_way

CLEARANCES_CM = (2.5, 1.0)  # between footprints; the smaller only where the larger leaves no way
EDGE = "the playfield's edge"
_QUARTER_SIDES = 4
# Buffers have their corners on the circle, and here it is the sides that must be clear of it.
_ROUNDING = 1 / math.cos(math.pi / 4 / _QUARTER_SIDES)
_INSIDE_CM = 0.01


@dataclass(frozen=True)
class Obstacle:
    """Everything within `radius_cm` of the geometry."""

    name: str
    geometry: shapely.Geometry
    radius_cm: float = 0.0


@dataclass(frozen=True)
class Way:
    points: list[XY] = field(default_factory=list)
    clearance_cm: float = 0.0
    blocked_by: list[str] = field(default_factory=list)
    problem: str = ""


def plan(
    size_cm: XY,
    radius_cm: float,
    start: XY,
    goal: XY,
    obstacles: Sequence[Obstacle],
    beside: str | None = None,
) -> Way:
    """With `beside`, the goal is that obstacle, and the route ends as near to it as is clear."""
    for clearance_cm in CLEARANCES_CM:
        way = _Ground(size_cm, radius_cm, clearance_cm, obstacles).way(start, goal, beside)
        if way.points:
            break
    return way


class _Ground:
    """Where the robot's centre may be."""

    def __init__(
        self, size_cm: XY, radius_cm: float, clearance_cm: float, obstacles: Sequence[Obstacle]
    ) -> None:
        self._clearance_cm = clearance_cm
        east, north = (max(side / 2 - radius_cm, 2 * _INSIDE_CM) for side in size_cm)
        self._table = shapely.box(-east, -north, east, north)
        self._names = np.array([each.name for each in obstacles], dtype=object)
        self._shapes = np.array([each.geometry for each in obstacles], dtype=object)
        self._contact_cm = np.array([each.radius_cm + radius_cm for each in obstacles])
        reaches = (self._contact_cm + clearance_cm) * _ROUNDING
        self._grown = shapely.buffer(self._shapes, reaches, quad_segs=_QUARTER_SIDES)
        free = shapely.difference(self._table, shapely.union_all(self._grown))
        self._parts = [part for part in shapely.get_parts(free) if part.area > _INSIDE_CM]

    def way(self, start: XY, goal: XY, beside: str | None) -> Way:
        target = shapely.Point(goal)
        if beside is None and (blockers := self._touching(target, _INSIDE_CM)):
            return Way(blocked_by=blockers, problem="there is no room at the goal, because of")
        departure = self._departure(start)
        if departure is None:
            return Way(
                blocked_by=self._touching(shapely.Point(start), 0),
                problem="it has no room to move, because of",
            )
        part, first = departure
        last = self._beside(part, beside, first) if beside else goal
        if last is None or not part.contains(shapely.Point(last)):
            return self._walled_in(part, target)
        points = shortest_way(part, first, last)
        if points is None:
            return self._walled_in(part, target)
        return Way([start, *points] if first != start else points, self._clearance_cm)

    def _departure(self, start: XY) -> tuple[shapely.Polygon, XY] | None:
        """One that is too near something first goes straight to clear ground, never nearer to anything."""
        here = shapely.Point(start)
        for part in sorted(self._parts, key=here.distance)[:4]:
            if part.contains(here) and part.boundary.distance(here) > _INSIDE_CM / 2:
                return part, start
            if (inner := part.buffer(-_INSIDE_CM, join_style="mitre")).is_empty:
                continue
            leg = shapely.shortest_line(here, inner)
            allowed = np.minimum(shapely.distance(self._shapes, here), self._contact_cm)
            if (shapely.distance(self._shapes, leg) >= allowed - _INSIDE_CM).all():
                return part, leg.coords[1]
        return None

    def _beside(self, part: shapely.Polygon, name: str, start: XY) -> XY | None:
        around = shapely.buffer(self._grown[self._names == name][0], 10 * _INSIDE_CM)
        places = shapely.intersection(around, part.buffer(-_INSIDE_CM, join_style="mitre"))
        return None if places.is_empty else shapely.shortest_line(places, shapely.Point(start)).coords[0]

    def _walled_in(self, part: shapely.Polygon, target: shapely.Point) -> Way:
        """Names the walls of the smaller of the two enclosures."""
        other = min(self._parts, key=target.distance)
        if other is not part and other.area < part.area:
            return Way(
                blocked_by=self._touching(other.exterior, _INSIDE_CM), problem="the goal is closed off by"
            )
        return Way(blocked_by=self._touching(part.exterior, _INSIDE_CM), problem="it is closed in by")

    def _touching(self, geometry: shapely.Geometry, within_cm: float) -> list[str]:
        names = sorted(set(self._names[shapely.distance(self._grown, geometry) <= within_cm]))
        on_table = self._table.contains(geometry) and self._table.exterior.distance(geometry) > within_cm
        return names if on_table else [*names, EDGE]

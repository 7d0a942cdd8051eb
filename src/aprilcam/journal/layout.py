"""The places on a playfield that robots enter and the paths that they follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

XY = tuple[float, float]
Floats = NDArray[np.float64]

REACH_CM = 5.0
# A path of more points than this is a curve, on which a waypoint at each would flood the timeline.
MAX_PLAIN_WAYPOINTS = 20
CURVE_WAYPOINT_SPACING_CM = 15.0


@dataclass(frozen=True)
class Zone:
    """A polygon, or with one point and a radius a circle. A drawn marker is a waypoint: it is never left."""

    name: str
    layer: str | None
    points: tuple[XY, ...]
    radius_cm: float = 0.0
    is_waypoint: bool = False

    @property
    def key(self) -> tuple[str | None, str]:
        """Identifies the zone even when it is redrawn elsewhere."""
        return self.layer, self.name


@dataclass(frozen=True)
class Route:
    name: str
    layer: str
    points: tuple[XY, ...]

    @cached_property
    def line(self) -> Floats:
        return np.array(self.points, float)

    @cached_property
    def waypoints(self) -> list[int]:
        """Indices into `points`."""
        if len(self.points) <= MAX_PLAIN_WAYPOINTS:
            return list(range(len(self.points)))
        along = np.cumsum(np.hypot(*np.diff(self.line, axis=0, prepend=self.line[:1]).T))
        spaced = np.unique(along // CURVE_WAYPOINT_SPACING_CM, return_index=True)[1]
        return sorted({*spaced.tolist(), len(self.points) - 1})


def segment_distances(point: Floats, starts: Floats, ends: Floats) -> Floats:
    along, offset = ends - starts, point - starts
    share = (offset * along).sum(-1) / np.maximum((along * along).sum(-1), 1e-12)
    gap = offset - np.minimum(np.maximum(share, 0), 1)[..., None] * along
    distances: Floats = np.hypot(gap[..., 0], gap[..., 1])
    return distances


class CourseLayout:
    def __init__(self, zones: Sequence[Zone] = (), routes: Sequence[Route] = ()) -> None:
        self.zones = list(zones)
        self.zone_keys = {zone.key for zone in zones}
        self.routes = list(routes)
        self.route_starts = np.array([route.points[0] for route in routes], float).reshape(-1, 2)
        self._starts = np.array([point for zone in zones for point in zone.points], float)
        self._ends = np.array([point for zone in zones for point in zone.points[1:] + zone.points[:1]], float)
        self._first_edges = np.cumsum([0] + [len(zone.points) for zone in zones])[:-1]
        self._radii = np.array([zone.radius_cm for zone in zones])
        if zones:
            run, rise = (self._ends - self._starts).T
            self._slopes = run / np.where(rise == 0, 1, rise)

    def distances(self, x: float, y: float) -> Floats:
        """From the edge of each zone, negative inside it."""
        if not self.zones:
            return np.empty(0)
        starts, ends = self._starts, self._ends
        nearest = np.minimum.reduceat(segment_distances(np.array((x, y)), starts, ends), self._first_edges)
        straddles = (starts[:, 1] > y) != (ends[:, 1] > y)
        crossed = straddles & (x < starts[:, 0] + (y - starts[:, 1]) * self._slopes)
        inside = np.logical_xor.reduceat(crossed, self._first_edges)
        distances: Floats = np.where(inside, -nearest, nearest) - self._radii
        return distances

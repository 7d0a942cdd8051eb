"""The places on a playfield that robots enter and the paths that they follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

XY = tuple[float, float]
Floats = NDArray[np.float64]

REACH_CM = 5.0
LONGEST_STEP_S = 1.0  # a robot that was unseen for longer may have gone any way, or been carried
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


@dataclass(frozen=True)
class Gate:
    name: str
    layer: str
    points: tuple[XY, ...]  # its left and right ends, going forward

    def ahead_cm(self, at: XY) -> float:
        """How far past the line; negative before it."""
        (x0, y0), (x1, y1) = self.points
        return ((x1 - x0) * (at[1] - y0) - (y1 - y0) * (at[0] - x0)) / math.dist(*self.points)


def crossing_shares(before: XY, after: XY, starts: Floats, ends: Floats) -> Floats:
    """How far along a step each segment is crossed, from 0 to 1; infinite if it is not.

    A point on the line counts as past it, so a step that ends there and the next one cross it only once.
    """
    (run, rise), (x0, y0), (x1, y1) = (ends - starts).T, (before - starts).T, (after - starts).T
    side_before, side_after = run * y0 - rise * x0, run * y1 - rise * x1
    changed = (side_before >= 0) != (side_after >= 0)
    share = side_before / np.where(changed, side_before - side_after, 1)
    along = (x0 + share * (x1 - x0)) * run + (y0 + share * (y1 - y0)) * rise
    return np.where(changed & (along >= 0) & (along <= run * run + rise * rise), share, np.inf)


def segment_distances(point: Floats, starts: Floats, ends: Floats) -> Floats:
    along, offset = ends - starts, point - starts
    share = (offset * along).sum(-1) / np.maximum((along * along).sum(-1), 1e-12)
    gap = offset - np.minimum(np.maximum(share, 0), 1)[..., None] * along
    distances: Floats = np.hypot(gap[..., 0], gap[..., 1])
    return distances


class CourseLayout:
    def __init__(
        self, zones: Sequence[Zone] = (), routes: Sequence[Route] = (), gates: Sequence[Gate] = ()
    ) -> None:
        self.gates = list(gates)
        self.gate_ends = np.array([gate.points for gate in gates], float).reshape(-1, 2, 2).swapaxes(0, 1)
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

    def entry_shares(self, before: XY, after: XY) -> Floats:
        """How far along a step that starts outside them each zone is first met; infinite if it is not."""
        if not self.zones or before == after:
            return np.full(len(self.zones), np.inf)
        edges = np.minimum.reduceat(
            crossing_shares(before, after, self._starts, self._ends), self._first_edges
        )
        step, offsets = np.subtract(after, before), self._starts[self._first_edges] - before
        nearest = offsets @ step / (step @ step)
        half_chord_squared = nearest**2 - ((offsets**2).sum(1) - self._radii**2) / (step @ step)
        circles = nearest - np.sqrt(np.maximum(half_chord_squared, 0))
        met = (self._radii > 0) & (half_chord_squared > 0) & (circles >= 0) & (circles <= 1)
        return np.where(met, circles, edges)

"""The ground that a feature or a drawn shape covers."""

import math
from dataclasses import dataclass
from itertools import pairwise

from aprilcam.field.annotations.outlines import outline, rectangle_outline
from aprilcam.field.annotations.records import CircleShape, PolygonShape, Shape
from aprilcam.field.places.records import Feature

UNDECLARED_SIZE_CM = 5.0


@dataclass(frozen=True)
class Disc:
    centre: tuple[float, float]
    radius: float

    def depth(self, x: float, y: float) -> float:
        """How far inside the edge; negative outside."""
        return self.radius - math.dist((x, y), self.centre)


@dataclass(frozen=True)
class PolygonRegion:
    ring: list[list[float]]  # ends on its first point

    @property
    def centre(self) -> tuple[float, float]:
        area = x = y = 0.0
        for (x0, y0), (x1, y1) in pairwise(self.ring):
            cross = x0 * y1 - x1 * y0
            area, x, y = area + cross, x + (x0 + x1) * cross, y + (y0 + y1) * cross
        xs, ys = zip(*self.ring, strict=True)
        # The lobes of an outline that crosses itself cancel, which can throw the centroid anywhere.
        if area and min(xs) <= x / (3 * area) <= max(xs) and min(ys) <= y / (3 * area) <= max(ys):
            return x / (3 * area), y / (3 * area)
        return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2

    def depth(self, x: float, y: float) -> float:
        inside, nearest = False, math.inf
        for (x0, y0), (x1, y1) in pairwise(self.ring):
            dx, dy = x1 - x0, y1 - y0
            if (y0 > y) != (y1 > y) and x < x0 + dx * (y - y0) / dy:
                inside = not inside
            along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy or 1), 0), 1)
            nearest = min(nearest, math.hypot(x0 + along * dx - x, y0 + along * dy - y))
        return nearest if inside else -nearest


Region = Disc | PolygonRegion


def meets(region: Region, start: tuple[float, float], end: tuple[float, float]) -> bool:
    """Whether a straight step touches it, to within 1 mm. Each stride is as long as is surely clear."""
    length, gone = math.dist(start, end), 0.0
    while gone < length:
        x, y = (a + (b - a) * gone / length for a, b in zip(start, end, strict=True))
        if (depth := region.depth(x, y)) >= 0:
            return True
        gone += max(-depth, 0.1)
    return False


def region_of(thing: Feature | Shape) -> Region | None:
    if isinstance(thing, CircleShape):
        return Disc((thing.center_x, thing.center_y), thing.radius_cm)
    if isinstance(thing, PolygonShape):
        return PolygonRegion(outline(thing))
    if not isinstance(thing, Feature):
        return None
    x, y = thing.position.x, thing.position.y
    if thing.kind == "dot":
        return Disc((x, y), (thing.diameter_cm or UNDECLARED_SIZE_CM) / 2)
    width, height = thing.width_cm or UNDECLARED_SIZE_CM, thing.height_cm or UNDECLARED_SIZE_CM
    return PolygonRegion(rectangle_outline(x, y, width, height))

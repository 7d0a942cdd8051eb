"""Any shape as a line and a caption, which is all that a renderer needs."""

import math

from aprilcam.field.annotations.colors import DEFAULT_COLOR, Rgba, rgba
from aprilcam.field.annotations.records import (
    CircleShape,
    GateShape,
    MarkerShape,
    PathShape,
    PolygonShape,
    Shape,
    TextShape,
)
from aprilcam.model.text import without_accents

CIRCLE_SIDES = 64


def outline(shape: Shape) -> list[list[float]]:
    """A closed shape ends on its first point. A marker or a text is its one point."""
    if isinstance(shape, PathShape | GateShape):
        return shape.points
    if isinstance(shape, PolygonShape):
        return [*shape.points, shape.points[0]]
    if isinstance(shape, CircleShape):
        angles = [math.tau * side / CIRCLE_SIDES for side in (*range(CIRCLE_SIDES), 0)]
        x, y, radius = shape.center_x, shape.center_y, shape.radius_cm
        return [[x + radius * math.cos(angle), y + radius * math.sin(angle)] for angle in angles]
    return [[shape.x, shape.y]]


def rectangle_outline(x: float, y: float, width: float, height: float) -> list[list[float]]:
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))
    return [[x + east * width / 2, y + north * height / 2] for east, north in signs]


def caption(shape: Shape) -> str | None:
    if isinstance(shape, TextShape):
        return shape.text
    return shape.label if isinstance(shape, MarkerShape) else None


def paint(css: str | None, default: str = DEFAULT_COLOR) -> Rgba:
    """A playfield's colours are free text, so one that is not visible CSS gets the default."""
    parts = rgba(css or default)
    return parts if parts and parts[3] else paint(default)


def in_ascii(text: str) -> str:
    """For OpenCV's and RViz's fonts, which have no other letters."""
    return without_accents(text).encode("ascii", "replace").decode()

"""A grid, the tags' ids, the robots' trails and the annotations, drawn over a picture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aprilcam.field.annotations.outlines import caption, outline, paint, rectangle_outline
from aprilcam.field.annotations.records import DEFAULT_LINE_WIDTH, Annotation
from aprilcam.field.views.canvas import Canvas, Pixels
from aprilcam.field.views.extent import border_cm
from aprilcam.model.documents.playfield import Playfield
from aprilcam.model.records import TagRecord

_GRID = (0.25, 0.25, 0.25, 0.35)
_AXES = (0.0, 0.55, 0.75, 0.8)
_WHITE = (1.0, 1.0, 1.0, 1.0)
_ROBOT = (0.2, 1.0, 0.3, 1.0)
_TRAIL = (1.0, 0.1, 0.8, 1.0)
_MARKER = (1.0, 0.95, 0.3, 1.0)
_MOST_GRID_LINES = 16
_MOST_STEPS = 4000


@dataclass(frozen=True)
class Floor:
    """How a playfield lies in the picture."""

    playfield: Playfield
    project: Callable[[Pixels], Pixels]

    def point(self, x: float, y: float) -> Pixels:
        pixel: Pixels = self.project(np.array([[x, y]], dtype=np.float64))[0]
        return pixel

    def stroke(self, points: ArrayLike) -> Pixels:
        """In short steps, since a lens bends what is straight on the floor."""
        corners = np.asarray(points, dtype=np.float64)
        along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))])
        steps = min(math.ceil(along[-1] / self.playfield.width_cm * 30), _MOST_STEPS)
        stops = np.union1d(along, np.linspace(0, along[-1], steps + 1))
        return self.project(np.column_stack([np.interp(stops, along, axis) for axis in corners.T]))


def grid_step_cm(playfield: Playfield) -> float:
    least = max(playfield.width_cm, playfield.height_cm) / _MOST_GRID_LINES
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= least)


def draw_grid(canvas: Canvas, floor: Floor) -> None:
    field = floor.playfield
    east, north, step = field.width_cm / 2, field.height_cm / 2, grid_step_cm(field)
    xs, ys = (
        [step * index for index in range(-int(end // step), int(end // step) + 1)] for end in (east, north)
    )
    lines = [[(x, -north), (x, north)] for x in xs] + [[(-east, y), (east, y)] for y in ys]
    axes = [[(0.0, -north), (0.0, north)], [(-east, 0.0), (east, 0.0)]]
    edge = rectangle_outline(0, 0, field.width_cm, field.height_cm)
    canvas.lines([floor.stroke(line) for line in lines], _GRID, 1)
    canvas.lines([floor.stroke(edge), *(floor.stroke(axis) for axis in axes)], _AXES, 1)
    every = 1 if canvas.width >= 640 else 2
    outside = 0.75 * border_cm(field)

    def label(value: float, name: str, beside: Pixels, on_edge: Pixels) -> None:
        in_picture = 0 <= beside[0] < canvas.width and 0 <= beside[1] < canvas.height
        if round(value / step) % every == 0:
            words = f"{value:g}" if value else f"{name}=0"
            canvas.text(words, beside if in_picture else on_edge, _WHITE, size=0.42)

    for x in xs:
        label(x, "x", floor.point(x, -north - outside), floor.point(x, -north))
    for y in ys:
        label(y, "y", floor.point(-east - outside, y), floor.point(-east, y))


def draw_annotations(canvas: Canvas, floor: Floor, annotations: Sequence[Annotation]) -> None:
    for annotation in annotations:
        shape, color = annotation.shape, paint(annotation.style.color)
        width = annotation.style.line_width or DEFAULT_LINE_WIDTH
        pixels = floor.stroke(outline(shape))
        canvas.lines([pixels], color, width)
        if shape.type == "path":
            behind = pixels[np.linalg.norm(pixels - pixels[-1], axis=1) > 1]
            canvas.arrowhead(behind[-1] if len(behind) else pixels[-1], pixels[-1], color, width)
        elif shape.type == "gate":
            (x0, y0), (x1, y1) = shape.points
            x, y, reach = (x0 + x1) / 2, (y0 + y1) / 2, border_cm(floor.playfield) / math.dist(*shape.points)
            forward = floor.stroke([(x, y), (x + (y0 - y1) * reach / 2, y + (x1 - x0) * reach / 2)])
            canvas.lines([forward], color, 1)
            canvas.arrowhead(forward[0], forward[-1], color, 1)
            canvas.text(annotation.id, pixels[0], color, rise=10, size=0.45)
        elif shape.type == "marker":
            canvas.ring(pixels[0], 6, color, width)
        if words := caption(shape):
            canvas.text(words, pixels[0], color, rise=20 if shape.type == "marker" else 0, size=0.55)


def draw_trails(canvas: Canvas, floor: Floor, trails: Sequence[Sequence[Sequence[float]]]) -> None:
    canvas.lines([floor.project(np.array(trail, np.float64)) for trail in trails], _TRAIL, 1)


def draw_tags(
    canvas: Canvas, tags: Sequence[TagRecord], floor: Floor | None, place: Callable[[Pixels], Pixels]
) -> None:
    """`place` takes the camera's pixels to this picture's. An arrow starts on the floor under a robot."""
    labels = []
    for record in tags:
        corners = place(np.array([(corner.x, corner.y) for corner in record.pixel_corners]))
        if not np.isfinite(corners).all():
            continue
        is_marker = floor is not None and record.robot is None
        color = _MARKER if is_marker else _ROBOT
        canvas.lines([corners[[0, 1, 2, 3, 0]]], color, 1)
        words = f"{record.tag.family} {record.tag.number}"
        if record.robot and record.robot != words.replace(" ", "_"):
            words = f"{record.robot} ({words})"
        top = np.array([corners[:, 0].mean(), corners[:, 1].min()])
        labels.append((words, top, color))
        if floor and not is_marker and record.world and record.yaw_rad is not None:
            x, y, reach = record.world.x, record.world.y, border_cm(floor.playfield)
            tail = floor.point(x, y)
            tip = floor.point(x + reach * math.cos(record.yaw_rad), y + reach * math.sin(record.yaw_rad))
            canvas.ring(tail, 3, color, 2)
            canvas.lines([np.array([tail, tip])], color, 2)
            canvas.arrowhead(tail, tip, color, 2)
    for words, top, color in labels:  # last, so that no arrow crosses an id
        canvas.text(words, top, color, rise=12, size=0.42)

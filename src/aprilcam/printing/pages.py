"""Pages as plain shapes in millimetres, with y running down, and the papers they are printed on."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

Point = tuple[float, float]
BLACK, GREY, WHITE = 0.0, 0.55, 1.0


class Paper(str, Enum):
    a4 = "a4"
    letter = "letter"
    a3 = "a3"
    tabloid = "tabloid"

    @property
    def size_mm(self) -> Point:
        sizes = {"a4": (210, 297), "letter": (215.9, 279.4), "a3": (297, 420), "tabloid": (279.4, 431.8)}
        return sizes[self.value]

    @property
    def usable_mm(self) -> Point:
        """Alike for A4 and Letter, and for A3 and Tabloid: the wrong one of a pair crops nothing."""
        return (190, 258) if self in (Paper.a4, Paper.letter) else (259, 398)


@dataclass(frozen=True)
class Boxes:
    """Filled as one shape, so that no hairline shows where two of them meet."""

    boxes: tuple[tuple[float, float, float, float], ...]  # left, top, right, bottom
    shade: float = BLACK


@dataclass(frozen=True)
class Polygon:
    points: tuple[Point, ...]
    shade: float = BLACK


@dataclass(frozen=True)
class Line:
    points: tuple[Point, ...]
    width_mm: float = 0.2
    shade: float = BLACK


@dataclass(frozen=True)
class Text:
    at: Point  # on the baseline
    text: str
    size_mm: float = 3.0
    align: Literal["left", "middle", "right"] = "left"
    shade: float = BLACK


Shape = Boxes | Polygon | Line | Text


@dataclass(frozen=True)
class Page:
    """The shapes' origin is the corner of the usable area, which is centred on the paper."""

    paper: Paper
    shapes: tuple[Shape, ...]

    @property
    def border_mm(self) -> Point:
        (width, height), (usable_width, usable_height) = self.paper.size_mm, self.paper.usable_mm
        return (width - usable_width) / 2, (height - usable_height) / 2


def outline(left: float, top: float, right: float, bottom: float, shade: float = GREY) -> Line:
    return Line(((left, top), (right, top), (right, bottom), (left, bottom), (left, top)), shade=shade)


def arrow_up(x: float, tip_y: float, size_mm: float) -> Polygon:
    return Polygon(((x, tip_y), (x + 0.6 * size_mm, tip_y + size_mm), (x - 0.6 * size_mm, tip_y + size_mm)))

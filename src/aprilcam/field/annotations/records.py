"""What can be drawn, and within which limits."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator

from aprilcam.field.annotations.colors import checked_color
from aprilcam.model.documents.base import Coordinate, Length
from aprilcam.model.records import Record
from aprilcam.model.text import can_be_shown, is_blank

MAX_NAME_LENGTH = 64
MAX_TEXT_LENGTH = 200
MAX_POINTS = 2000
MAX_LINE_WIDTH = 50
MIN_GATE_CM = 0.1
MAX_TTL_S = 7 * 24 * 3600
DEFAULT_LINE_WIDTH = 2.0

IfExists = Literal["replace", "refuse", "rename"]


def _readable(text: str) -> str:
    if is_blank(text):
        raise ValueError("is blank")
    if not all(map(can_be_shown, text)):
        raise ValueError(f"{text!r:.60} holds a line break or another character that cannot be shown")
    return text


def _as_pair(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"x", "y"}:
        value = [value["x"], value["y"]]
    elif hasattr(value, "x") and hasattr(value, "y"):
        value = [value.x, value.y]
    if isinstance(value, str | dict) or not hasattr(value, "__len__") or len(value) != 2:
        raise ValueError(f"a point is [x, y], not {value!r:.60}")
    return value


Pair = Annotated[list[Coordinate], Field(min_length=2, max_length=2), BeforeValidator(_as_pair)]
Key = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_readable)]
Caption = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_readable)]
Color = Annotated[str, AfterValidator(checked_color)]
LineWidth = Annotated[float, Field(gt=0, le=MAX_LINE_WIDTH)]
Lifetime = Annotated[float, Field(gt=0, le=MAX_TTL_S)]


class _Finite(Record):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class MarkerShape(_Finite):
    type: Literal["marker"] = "marker"
    x: Coordinate
    y: Coordinate
    label: Caption | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _empty_is_none(cls, label: Any) -> Any:
        return None if label == "" else label


class PathShape(_Finite):
    type: Literal["path"] = "path"
    points: list[Pair] = Field(min_length=2, max_length=MAX_POINTS)

    @field_validator("points")
    @classmethod
    def _has_length(cls, points: list[list[float]]) -> list[list[float]]:
        if all(point == points[0] for point in points):
            raise ValueError("the path has no length: all its points are the same")
        return points


class GateShape(_Finite):
    """A robot that crosses it forward has the first point on its left."""

    type: Literal["gate"] = "gate"
    points: list[Pair] = Field(min_length=2, max_length=2)

    @field_validator("points")
    @classmethod
    def _has_width(cls, points: list[list[float]]) -> list[list[float]]:
        if math.dist(*points) < MIN_GATE_CM:
            raise ValueError(f"a gate's two points must be at least {MIN_GATE_CM:g} cm apart")
        return points


class PolygonShape(_Finite):
    type: Literal["polygon"] = "polygon"
    points: list[Pair] = Field(min_length=3, max_length=MAX_POINTS)

    @field_validator("points")
    @classmethod
    def _has_area(cls, points: list[list[float]]) -> list[list[float]]:
        x0, y0 = points[0]
        x1, y1 = max(points, key=lambda point: math.dist(point, points[0]))
        if all(abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) < 1e-6 for x, y in points):
            raise ValueError("the polygon has no area: its points lie on one line")
        return points


class CircleShape(_Finite):
    type: Literal["circle"] = "circle"
    center_x: Coordinate
    center_y: Coordinate
    radius_cm: Length


class TextShape(_Finite):
    type: Literal["text"] = "text"
    x: Coordinate
    y: Coordinate
    text: Caption


Shape = MarkerShape | PathShape | GateShape | PolygonShape | CircleShape | TextShape


class Style(_Finite):
    color: Color | None = None
    line_width: LineWidth | None = None


class Annotation(_Finite):
    layer: Key
    id: Key
    shape: Annotated[Shape, Field(discriminator="type")]
    style: Style = Field(default_factory=Style)
    ttl_seconds: Lifetime | None = None
    keep: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.layer}/{self.id}"

    def message_fields(self) -> dict[str, Any]:
        fields = self.model_dump()
        fields["shape"]["points"] = [{"x": x, "y": y} for x, y in fields["shape"].get("points", ())]
        return fields


class AnnotationSet(Record):
    annotations: list[Annotation]
    revision: int

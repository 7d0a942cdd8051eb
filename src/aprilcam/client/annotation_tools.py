"""Drawing on a playfield."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationError

from aprilcam.client.base import ClientBase, Effect, PlayfieldName, tool
from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.course import Course, course_of
from aprilcam.field.annotations.records import (
    Annotation,
    AnnotationSet,
    CircleShape,
    GateShape,
    IfExists,
    MarkerShape,
    PathShape,
    PolygonShape,
    Shape,
    Style,
    TextShape,
)
from aprilcam.model.documents.base import first_problem

Points = Annotated[Sequence[Sequence[float]], Field(description="[[x, y], ...]")]


class AnnotationTools(ClientBase):
    @tool(Effect.REPLACES)
    def draw_path(
        self, playfield: PlayfieldName, layer: str, id: str, points: Points, color: str | None = None,
        line_width: float | None = None, ttl_seconds: float | None = None, keep: bool = False,
    ) -> None:  # fmt: skip
        """Draw a route. In a layer named after a robot it is that robot's path; drawing moves nothing itself.
        For every draw tool: the same layer and id replaces a drawing, `layer/id` names it as a place, `color`
        is CSS, `line_width` is pixels, `ttl_seconds` removes it later, and `keep` outlives a restart."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, PathShape, points=points)

    @tool(Effect.REPLACES)
    def draw_marker(
        self, playfield: PlayfieldName, layer: str, id: str, x: float, y: float, label: str | None = None,
        color: str | None = None, line_width: float | None = None, ttl_seconds: float | None = None,
        keep: bool = False,
    ) -> None:  # fmt: skip
        """Mark a point. Options as for draw_path."""
        marker = {"x": x, "y": y, "label": label}
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, MarkerShape, **marker)

    @tool(Effect.REPLACES)
    def draw_polygon(
        self, playfield: PlayfieldName, layer: str, id: str, points: Points, color: str | None = None,
        line_width: float | None = None, ttl_seconds: float | None = None, keep: bool = False,
    ) -> None:  # fmt: skip
        """Draw a zone; entries and exits are events. Routes avoid it if its layer or id has "keep-out"."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, PolygonShape, points=points)

    @tool(Effect.REPLACES)
    def draw_circle(
        self, playfield: PlayfieldName, layer: str, id: str, center_x: float, center_y: float,
        radius_cm: float, color: str | None = None, line_width: float | None = None,
        ttl_seconds: float | None = None, keep: bool = False,
    ) -> None:  # fmt: skip
        """Draw a round zone, which acts as draw_polygon's do."""
        circle = {"center_x": center_x, "center_y": center_y, "radius_cm": radius_cm}
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, CircleShape, **circle)

    @tool(Effect.REPLACES)
    def draw_gate(
        self, playfield: PlayfieldName, layer: str, id: str, points: Points, color: str | None = None,
        line_width: float | None = None, ttl_seconds: float | None = None, keep: bool = False,
    ) -> None:  # fmt: skip
        """Draw a timing line between two points. Each crossing is a gate_crossed event, `forward` if the
        first point is on the robot's left."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, GateShape, points=points)

    @tool(Effect.REPLACES)
    def draw_text(
        self, playfield: PlayfieldName, layer: str, id: str, x: float, y: float, text: str,
        color: str | None = None, line_width: float | None = None, ttl_seconds: float | None = None,
        keep: bool = False,
    ) -> None:  # fmt: skip
        """Write one short line, centred on a point."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, keep, TextShape, x=x, y=y, text=text)

    @tool(Effect.REPLACES)
    def remove_annotation(self, playfield: PlayfieldName, layer: str, id: str) -> None:
        """Remove one drawing, if it is there."""
        # A None on the wire would mean every id.
        self._ask("Erase", "erase", None, playfield=playfield, layer=_given(layer), id=_given(id))

    @tool(Effect.REPLACES)
    def clear_layer(self, playfield: PlayfieldName, layer: str | None = None) -> None:
        """Remove a layer's drawings. With no layer, remove everyone's, kept ones included."""
        self._ask("Erase", "erase", None, playfield=playfield, layer=layer)

    @tool(Effect.READS)
    def list_annotations(self, playfield: PlayfieldName, layer: str | None = None) -> AnnotationSet:
        """What anyone has drawn. `revision` rises with every change."""
        return self._ask(
            "ListAnnotations", "list_annotations", AnnotationSet, playfield=playfield, layer=layer
        )

    def add_annotation(self, playfield: str, annotation: Annotation, if_exists: IfExists = "refuse") -> str:
        """Draw any shape, and return its id. Where the id is in use, "refuse" raises NameTaken and "rename"
        takes the next free one."""
        self._refuse_if_read_only("add_annotation")
        fields = annotation.message_fields()
        return self._ask("Draw", "draw", str, playfield=playfield, annotation=fields, if_exists=if_exists)

    def get_course(self, playfield: str = "", layer: str | None = None) -> dict[str, Any]:
        """The drawings that do not expire, as a document for `load_course`."""
        return course_of(self.list_annotations(playfield, layer).annotations)

    def load_course(self, document: dict[str, Any], playfield: str = "") -> int:
        """Draw and keep a course, replacing drawings of the same names. Returns how many it has."""
        self._refuse_if_read_only("load_course")
        Course.parse(document)
        return self._ask("LoadCourse", "load_course", int, playfield=playfield, document=document)

    def _draw(
        self, playfield: str, layer: str, id: str, color: str | None, line_width: float | None,
        ttl_seconds: float | None, keep: bool, kind: type[Shape], **geometry: Any,
    ) -> None:  # fmt: skip
        try:
            shape, style = kind(**geometry), Style(color=color, line_width=line_width)
            drawn = Annotation(
                layer=layer, id=id, shape=shape, style=style, ttl_seconds=ttl_seconds, keep=keep
            )
        except ValidationError as error:
            raise InvalidArgument(first_problem(error)) from None
        self.add_annotation(playfield, drawn, "replace")


def _given(key: str | None) -> str:
    return "" if key is None else key

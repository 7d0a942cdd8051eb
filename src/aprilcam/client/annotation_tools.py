"""Drawing on a playfield."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationError

from aprilcam.client.base import ClientBase, Effect, PlayfieldName, tool
from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.records import (
    MAX_POINTS,
    Annotation,
    AnnotationSet,
    CircleShape,
    MarkerShape,
    PathShape,
    PolygonShape,
    Shape,
    Style,
    TextShape,
)
from aprilcam.model.documents.base import first_problem

Layer = Annotated[str, Field(description="A group of your choice, such as your own name.")]
Id = Annotated[str, Field(description="Unique within the layer.")]
Points = Annotated[
    Sequence[Sequence[float]], Field(description=f"[[x, y], ...] in cm; at most {MAX_POINTS}.")
]
Color = Annotated[str | None, Field(description="CSS, such as red or #ff8c00.")]
LineWidth = Annotated[float | None, Field(description="Screen pixels; 2 if left out.")]
Lifetime = Annotated[float | None, Field(description="Removes itself after this long.")]


class AnnotationTools(ClientBase):
    @tool(Effect.REPLACES)
    def draw_marker(
        self, playfield: PlayfieldName, layer: Layer, id: Id, x: float, y: float, label: str | None = None,
        color: Color = None, line_width: LineWidth = None, ttl_seconds: Lifetime = None,
    ) -> None:  # fmt: skip
        """Mark a point (cm) for every viewer and agent. Replaces any drawing with this layer and id.
        `layer/id` can then be a target of measure and wait_until."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, MarkerShape, x=x, y=y, label=label)

    @tool(Effect.REPLACES)
    def draw_path(
        self, playfield: PlayfieldName, layer: Layer, id: Id, points: Points,
        color: Color = None, line_width: LineWidth = None, ttl_seconds: Lifetime = None,
    ) -> None:  # fmt: skip
        """Draw a route through two or more points, for viewers to see and a robot's own program to follow:
        drawing moves nothing by itself. Replaces any drawing with this layer and id."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, PathShape, points=points)

    @tool(Effect.REPLACES)
    def draw_polygon(
        self, playfield: PlayfieldName, layer: Layer, id: Id, points: Points,
        color: Color = None, line_width: LineWidth = None, ttl_seconds: Lifetime = None,
    ) -> None:  # fmt: skip
        """Draw a zone with three or more corners; it closes itself. Robots entering and leaving it become
        events, and wait_until can wait for them. Replaces any drawing with this layer and id."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, PolygonShape, points=points)

    @tool(Effect.REPLACES)
    def draw_circle(
        self, playfield: PlayfieldName, layer: Layer, id: Id, center_x: float, center_y: float,
        radius_cm: float, color: Color = None, line_width: LineWidth = None, ttl_seconds: Lifetime = None,
    ) -> None:  # fmt: skip
        """Draw a round zone (cm). Robots entering and leaving it become events, and wait_until can wait
        for them. Replaces any drawing with this layer and id."""
        circle = {"center_x": center_x, "center_y": center_y, "radius_cm": radius_cm}
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, CircleShape, **circle)

    @tool(Effect.REPLACES)
    def draw_text(
        self, playfield: PlayfieldName, layer: Layer, id: Id, x: float, y: float, text: str,
        color: Color = None, line_width: LineWidth = None, ttl_seconds: Lifetime = None,
    ) -> None:  # fmt: skip
        """Write one short line, centred on a point (cm). Replaces any drawing with this layer and id."""
        self._draw(playfield, layer, id, color, line_width, ttl_seconds, TextShape, x=x, y=y, text=text)

    @tool(Effect.REPLACES)
    def remove_annotation(self, playfield: PlayfieldName, layer: Layer, id: Id) -> None:
        """Remove one drawing. Removing one that is not there does nothing."""
        # A None on the wire would mean every id.
        self._ask("Erase", "erase", None, playfield=playfield, layer=_given(layer), id=_given(id))

    @tool(Effect.REPLACES)
    def clear_layer(self, playfield: PlayfieldName, layer: str | None = None) -> None:
        """Remove a layer's drawings. With no layer, remove all drawings, other agents' included."""
        self._ask("Erase", "erase", None, playfield=playfield, layer=layer)

    @tool(Effect.READS)
    def list_annotations(self, playfield: PlayfieldName, layer: str | None = None) -> AnnotationSet:
        """What anyone has drawn, in one layer or all. `revision` rises with every change, expiry included.
        Drawings last until the daemon stops."""
        return self._ask(
            "ListAnnotations", "list_annotations", AnnotationSet, playfield=playfield, layer=layer
        )

    def _draw(
        self, playfield: str, layer: str, id: str, color: str | None, line_width: float | None,
        ttl_seconds: float | None, kind: type[Shape], **geometry: Any,
    ) -> None:  # fmt: skip
        try:
            shape, style = kind(**geometry), Style(color=color, line_width=line_width)
            annotation = Annotation(layer=layer, id=id, shape=shape, style=style, ttl_seconds=ttl_seconds)
        except ValidationError as error:
            raise InvalidArgument(first_problem(error)) from None
        self._ask("Draw", "draw", None, playfield=playfield, annotation=annotation.message_fields())


def _given(key: str | None) -> str:
    return "" if key is None else key

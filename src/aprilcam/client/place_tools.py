"""Finding things, measuring between them and waiting for a robot."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from aprilcam.client.base import CALL_TIMEOUT_S, ClientBase, Effect, PlayfieldName, tool
from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.records import Pair
from aprilcam.field.places.records import (
    ARRIVED_CM,
    Condition,
    Feature,
    Measurement,
    PlannedRoute,
    Robot,
    Timeout,
    Tolerance,
    Waited,
)
from aprilcam.model.documents.base import first_problem

AnyPlayfield = Annotated[str | None, Field(description="Needed only where there are several.")]
_PLACE = Field(description="A robot, layer/id, a feature ('blue dot') or [x, y].")
Reference = str | Sequence[float] | Mapping[str, float]


class PlaceTools(ClientBase):
    @tool(Effect.READS)
    def where(self, playfield: PlayfieldName, query: str) -> list[Feature]:
        """Find fixed dots, rectangles and markers by a phrase such as "the blue dot" or "tag 1", best first.
        For robots use list_robots."""
        return self._ask("Where", "where", list[Feature], playfield=playfield, query=query)

    @tool(Effect.READS)
    def list_robots(self, playfield: AnyPlayfield = None) -> list[Robot]:
        """Every robot by name, with its pose (cm, radians) fused from all cameras. One that is out of view
        has status "lost" and keeps its last pose, `age_s` seconds old: do not steer by that."""
        return self._ask("ListRobots", "list_robots", list[Robot], playfield=playfield)

    @tool(Effect.READS)
    def measure(
        self,
        from_: Annotated[Reference, _PLACE],
        to: Annotated[Reference, _PLACE],
        playfield: AnyPlayfield = None,
    ) -> Measurement:
        """Distance (cm) and bearing (radians from east) from one place to another. From a robot, `turn_rad`
        is the turn that would face it there, left positive. A path stands for its last point, a zone for its
        centre."""
        start, end = _place("from", from_), _place("to", to)
        return self._ask("Measure", "measure", Measurement, playfield=playfield, start=start, end=end)

    @tool(Effect.REPLACES)
    def plan_route(
        self,
        robot: Annotated[str, Field(description="A name or tag number.")],
        to: Annotated[Reference, _PLACE],
        avoid: Annotated[Sequence[Reference] | str, Field(description="More places, or layers.")] = (),
        playfield: AnyPlayfield = None,
    ) -> PlannedRoute:
        """Draw the shortest route that clears other robots, keep-out zones and the field's edge, as this
        robot's path; or say what blocks it. It moves nothing itself, but a robot that follows its path sets
        off: then call wait_until."""
        avoided = [
            _place("avoid", each) for each in ([avoid] if isinstance(avoid, str) else avoid) if each != ""
        ]
        return self._ask(
            "PlanRoute", "plan_route", PlannedRoute, playfield=playfield, robot=robot, to=_place("to", to),
            avoid=avoided,
        )  # fmt: skip

    @tool(Effect.READS)
    def wait_until(
        self,
        robot: Annotated[str, Field(description="A name or tag number.")],
        condition: Condition,
        target: Annotated[Reference | None, _PLACE] = None,
        timeout_s: Timeout = 30.0,
        tolerance_cm: Annotated[Tolerance, Field(description="How near counts as arrived.")] = ARRIVED_CM,
        playfield: AnyPlayfield = None,
    ) -> Waited:
        """Block until a robot meets the condition; use it instead of polling. A timeout is a normal result,
        with `met` false and a `reason`."""
        request = {
            "playfield": playfield,
            "robot": robot,
            "condition": condition,
            "target": None if target is None else _place("target", target),
            "wait_s": timeout_s,
            "tolerance_cm": tolerance_cm,
        }
        return self._ask("WaitUntil", "wait_until", Waited, max(0.0, timeout_s) + CALL_TIMEOUT_S, **request)


def _place(argument: str, reference: Any) -> dict[str, Any]:
    if isinstance(reference, str | int):
        return {"name": reference}
    try:
        x, y = TypeAdapter(Pair).validate_python(reference)
    except ValidationError as error:
        raise InvalidArgument(f"{argument}: {first_problem(error)}") from None
    return {"position": {"x": x, "y": y}}

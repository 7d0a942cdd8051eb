"""The client's tool methods, described for MCP."""

import contextlib
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints

from mcp import types
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from aprilcam.client import Client
from aprilcam.client.base import Effect, defaulted_name, tools_of
from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.field.views.records import EncodedImage
from aprilcam.mcp.schemas import LeanSchema, abridged, flattened
from aprilcam.model.documents.base import first_problem

GUIDE_TOOL = "get_guide"
HISTORY_TOOL = "get_tag_history"
WAIT_TOOL = "wait_until"
_MOST_USED = (
    GUIDE_TOOL, "list_robots", "get_frame", "plan_route", WAIT_TOOL, "measure", "where", "get_situation",
    "list_cameras", "get_tags", "get_tag", "get_events", "get_snapshot", "get_drive_graph", "doctor",
    "draw_path", "draw_marker", "draw_polygon", "draw_circle", "draw_gate", "draw_text", "remove_annotation",
    "clear_layer", "list_annotations", "register_tag", "get_playfield", "start_race", "get_race", "stop_race",
    "start_recording", "stop_recording", "export_clip", "search_clips", "subscribe_events", HISTORY_TOOL,
    "get_health", "diagnose_freeze", "calibrate", "list_tag_parameters", "list_playfields",
)  # fmt: skip
_DAEMON = Annotated[str | None, Field(description="HOST[:DOMAIN_ID]; leave out for the usual one.")]
_FORMAT = Annotated[Literal["base64", "file"], Field(description="file: save it and return only its path.")]
_ARGUMENTS = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Tool:
    name: str
    method: Callable[..., Any]
    effect: Effect

    @cached_property
    def result_type(self) -> Any:
        return self._hints["return"]

    @cached_property
    def results(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.result_type)

    @cached_property
    def wraps_result(self) -> bool:
        """Most clients take only an object as structured content, so anything else goes under `result`."""
        return self.result_schema.get("type") != "object"

    @cached_property
    def listing(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            description=" ".join((self.method.__doc__ or "").split()),
            input_schema=abridged(self.argument_schema),
            output_schema=None if self.result_type is EncodedImage else self._output_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=self.effect is Effect.READS,
                destructive_hint=self.effect is Effect.REPLACES,
                idempotent_hint=self.effect is not Effect.ADDS,
                open_world_hint=False,
            ),
        )

    def parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The method's keyword arguments, with `daemon` and `format` where the tool has them."""
        known = self.argument_schema["properties"]
        for name in given.keys() - known.keys():
            raise InvalidArgument(f"{self.name} has no argument {name!r:.60}; it takes {', '.join(known)}")
        required = self.argument_schema.get("required", ())
        # Agents send null for what they mean to leave out.
        meant = {name: value for name, value in given.items() if value is not None or name in required}
        try:
            return dict(
                self._arguments.model_validate({name: self._read(name, meant[name]) for name in meant})
            )
        except ValidationError as error:
            kind = MalformedDocument if error.errors()[0]["loc"][:1] == ("document",) else InvalidArgument
            raise kind(self._explain(error)) from None

    def _read(self, name: str, value: Any) -> Any:
        accepted = self._json_types(name)
        if isinstance(value, bool) and "boolean" not in accepted:
            raise InvalidArgument(f"{name}: should be {' or '.join(accepted)}, not true or false")
        if isinstance(value, str) and accepted in (["array"], ["object"]):
            with contextlib.suppress(ValueError, RecursionError):  # some clients send these as JSON text
                return json.loads(value)
        return value

    def _explain(self, error: ValidationError) -> str:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if len(accepted := self._json_types(name)) > 1 and problem["type"] != "missing":
            hint = self.argument_schema["properties"][name].get(
                "description", f"give {' or '.join(accepted)}"
            )
            causes = [each["msg"] for each in error.errors() if each["type"] == "finite_number"]
            return f"{name}: cannot be {problem['input']!r:.60}. {(*causes, hint)[0]}"
        return first_problem(error)

    def _json_types(self, name: str) -> list[str]:
        schema = self.argument_schema["properties"][name]
        return [option.get("type", "object") for option in schema.get("anyOf", [schema])]

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.method, include_extras=True)

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for name, parameter in list(inspect.signature(self.method).parameters.items())[1:]:
            default = ... if parameter.default is parameter.empty else parameter.default
            if name == defaulted_name(self.method):
                default = ""
            fields[name] = self._hints[name], Field(default, alias=name.removesuffix("_"))
        if self.result_type is EncodedImage:
            del fields["max_bytes"]  # follows from the format
            fields["format"] = _FORMAT, "base64"
        if self.name != GUIDE_TOOL:
            fields["daemon"] = _DAEMON, None
        return create_model(self.name, __config__=_ARGUMENTS, **fields)

    @cached_property
    def argument_schema(self) -> dict[str, Any]:
        return self._arguments.model_json_schema(schema_generator=LeanSchema)

    @cached_property
    def result_schema(self) -> dict[str, Any]:
        return self.results.json_schema(mode="serialization", schema_generator=LeanSchema)

    def _output_schema(self) -> dict[str, Any]:
        flat = flattened(self.result_schema, self.result_schema.get("$defs", {}))
        return (
            {"type": "object", "properties": {"result": flat}, "required": ["result"]}
            if self.wraps_result
            else flat
        )


def all_tools() -> dict[str, Tool]:
    """The most used first, since some clients keep only 40."""
    tools = {name: Tool(name, method, effect) for name, method, effect in tools_of(Client)}
    return {name: tools[name] for name in (*_MOST_USED, *sorted(tools.keys() - set(_MOST_USED)))}

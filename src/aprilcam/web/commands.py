"""The client's methods that the page's buttons call."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import ValidationError, validate_call
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from aprilcam.client.base import Effect
from aprilcam.errors import InvalidArgument, ReadOnly
from aprilcam.model.documents.base import first_problem
from aprilcam.web.threads import in_thread

MAX_BODY_BYTES = 1024 * 1024  # a course may hold 20,000 points
COMMANDS = frozenset(
    {"calibrate", "locate_camera", "doctor", "probe_cameras", "forget_camera"}
    | {"survey_playfield", "adopt_markers", "measure_accuracy"}
    | {"register_tag", "list_tag_parameters", "calibrate_mount"}
    | {"add_annotation", "remove_annotation", "get_course", "load_course"}
    | {"start_race", "stop_race", "get_race", "list_races"}
    | {"export_clip", "find_events", "start_recording", "stop_recording", "list_takes", "get_take_poses"}
)
# No tools, and so with no declared effect.
_READ_ONLY_METHODS = ("get_course", "list_races", "find_events", "get_take_poses")

T = TypeVar("T")


async def run_command(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in COMMANDS:
        raise HTTPException(404, "The page has no such command; /mcp has every tool.")
    method = getattr(request.app.state.link.client, name)
    if name not in _READ_ONLY_METHODS and getattr(method, "effect", None) is not Effect.READS:
        require_operator(request)
    return Response(to_json(await call_with_body(method, request)), media_type="application/json")


def require_operator(request: Request) -> None:
    if request.scope["role"] != "operator":
        raise ReadOnly("a viewer's token cannot change anything")


async def call_with_body(function: Callable[..., T], request: Request) -> T:
    arguments = await _arguments(request)
    try:
        return await in_thread(lambda: validate_call(function)(**arguments))
    except ValidationError as error:
        raise InvalidArgument(first_problem(error)) from None


async def _arguments(request: Request) -> dict[str, object]:
    # No form on another site can send this type without the browser asking first.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send application/json.")
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"A request holds at most {MAX_BODY_BYTES} bytes.")
    try:
        arguments = from_json(body)
    except ValueError as error:
        raise InvalidArgument(f"the request is not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise InvalidArgument("the request must be a JSON object of arguments")
    return arguments

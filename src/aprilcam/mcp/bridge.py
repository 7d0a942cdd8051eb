"""One tool call, from its JSON arguments to its MCP result. Blocks."""

import logging
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from mcp import types
from pydantic import BaseModel
from pydantic_core import to_json

from aprilcam.client import Client
from aprilcam.client.base import Effect
from aprilcam.errors import AprilCamError, InternalError, InvalidArgument, ReadOnly
from aprilcam.field.places.records import Waited
from aprilcam.field.views.records import EncodedImage
from aprilcam.mcp.connections import Connections
from aprilcam.mcp.pictures import MAX_INLINE_BYTES, PictureFolder, inline
from aprilcam.mcp.tools import GUIDE_TOOL, HISTORY_TOOL, WAIT_TOOL, Tool, all_tools
from aprilcam.mcp.truncation import fitted

LONGEST_WAIT_S = 55.0  # many clients cancel a call at 60 s, whatever progress it sends
logger = logging.getLogger(__name__)


class Bridge:
    def __init__(self, daemon: str | None, read_only: bool, client: Client | None) -> None:
        self._tools = all_tools()
        self._read_only = read_only or bool(client and client.read_only)
        self._connections = Connections(daemon, client)
        self._folder = None if client else PictureFolder()

    @property
    def offered(self) -> list[Tool]:
        return [tool for tool in self._tools.values() if self._allows(tool)]

    def call(self, name: str, given: Mapping[str, Any]) -> types.CallToolResult:
        try:
            return self._call(name, given)
        except AprilCamError as error:
            failure = error
        except Exception as error:
            logger.exception("%s failed", name)
            failure = InternalError(type(error).__name__)
        return types.CallToolResult(content=[_text(f"{failure.kind}: {failure}")], is_error=True)

    def _allows(self, tool: Tool) -> bool:
        return tool.effect is Effect.READS or not self._read_only

    def _call(self, name: str, given: Mapping[str, Any]) -> types.CallToolResult:
        tool = self._tools.get(name)
        if tool is None:
            guesses = ", ".join(get_close_matches(name[:60], self._tools, cutoff=0))
            raise InvalidArgument(f"no tool {name!r:.60}; the nearest are {guesses}")
        if not self._allows(tool):
            raise ReadOnly(f"{name} changes things, and this server may only read")
        arguments = tool.parse(given)
        with self._connections.use(arguments.pop("daemon", None)) as client:
            if tool.result_type is EncodedImage:
                return types.CallToolResult(content=self._picture(tool, client, arguments))
            result = _result_of(tool, client, arguments)
        value = tool.results.dump_python(result, mode="json")
        if name == HISTORY_TOOL and arguments["frames"] is None:
            _note_skipped_frames(value)
        # Documents are never cut: one that is pushed back would lose what was left out.
        if isinstance(result[0] if isinstance(result, list) and result else result, BaseModel):
            value = fitted(value)
        return types.CallToolResult(
            content=[_text(value if name == GUIDE_TOOL else to_json(value).decode())],
            structured_content={"result": value} if tool.wraps_result else value,
        )

    def _picture(self, tool: Tool, client: Client, arguments: dict[str, Any]) -> list[types.ContentBlock]:
        if arguments.pop("format") == "base64":
            return inline(tool.method(client, **arguments, max_bytes=MAX_INLINE_BYTES))
        if not self._folder:
            raise InvalidArgument('format: a remote caller cannot open a file here; use "base64"')
        return [_text(str(self._folder.save(tool.method(client, **arguments))))]


def _result_of(tool: Tool, client: Client, arguments: dict[str, Any]) -> Any:
    if tool.name == WAIT_TOOL:
        return _wait(client, **arguments)
    if tool.name == HISTORY_TOOL:
        return client.read_tag_history(**arguments, compact=arguments["frames"] is None)
    return tool.method(client, **arguments)


def _wait(client: Client, timeout_s: float, **arguments: Any) -> Waited:
    waited = client.wait_until(timeout_s=min(timeout_s, LONGEST_WAIT_S), **arguments)
    if waited.met or timeout_s <= LONGEST_WAIT_S:
        return waited
    state, rest_s = (waited.reason or "").partition(": ")[2], timeout_s - LONGEST_WAIT_S
    reason = (
        f"not yet: {state}. One call waits {LONGEST_WAIT_S:g} s at most; call again with timeout_s={rest_s:g}"
    )
    return waited.model_copy(update={"timed_out": False, "reason": reason})


def _note_skipped_frames(frames: list[dict[str, Any]]) -> None:
    if frames and len(frames) <= frames[-1]["frame_index"] - frames[0]["frame_index"]:
        frames[0]["cut"] = (
            f"only {len(frames)} frames are shown; give `frames` for the newest with none skipped"
        )


def _text(text: str) -> types.TextContent:
    return types.TextContent(text=text.encode(errors="backslashreplace").decode())

"""The MCP server. It uses the SDK's low-level class, because MCPServer would split a list over many text
blocks and send none for null."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.lowlevel import Server

from aprilcam.client import Client
from aprilcam.errors import InvalidArgument
from aprilcam.mcp import offers
from aprilcam.mcp.bridge import Bridge
from aprilcam.model.version import VERSION

PROGRESS_EVERY_S = 2.0


async def _report_progress(session: Any, tool: str) -> None:
    """In seconds. The SDK sends nothing to a client that did not ask for it."""
    for tick in itertools.count(1):
        await anyio.sleep(PROGRESS_EVERY_S)
        seconds = tick * PROGRESS_EVERY_S
        await session.report_progress(seconds, message=f"{tool} has been waiting for {seconds:g} s")


def create_server(
    daemon: str | None = None, *, read_only: bool = False, client: Client | None = None
) -> Server[Any]:
    """Given a `client`, it serves remote callers: it reaches no other daemon and writes no files."""
    bridge = Bridge(daemon, read_only, client)
    # The default pool has 40 threads and also reads stdin, so 40 waiting calls would stall everything.
    threads = anyio.CapacityLimiter(math.inf)

    async def call(name: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(
            bridge.call, name, arguments, abandon_on_cancel=True, limiter=threads
        )

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in bridge.offered])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_report_progress, context.session, params.name)
            result = await call(params.name, params.arguments or {})
            tasks.cancel_scope.cancel()
        return result

    async def list_resources(_context: Any, _params: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[offers.SNAPSHOT])

    async def list_templates(_context: Any, _params: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[offers.EVENTS])

    async def read_resource(
        _context: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        result = await call(*offers.tool_call_for(params.uri))
        text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
        if result.is_error:
            raise MCPError(
                types.INVALID_PARAMS if text.startswith(InvalidArgument.kind) else types.INTERNAL_ERROR, text
            )
        contents = types.TextResourceContents(uri=params.uri, mime_type=offers.JSON, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(_context: Any, _params: Any) -> types.ListPromptsResult:
        prompts = [
            types.Prompt(name=name, description=summary) for name, (summary, _) in offers.PROMPTS.items()
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(_context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        return offers.prompt_named(params.name)

    return Server(
        "aprilcam",
        version=VERSION,
        instructions=offers.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )

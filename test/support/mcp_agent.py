"""The MCP SDK's own client on `aprilcam mcp` over stdio, for code that is not async."""

import json
import os
import sys
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types

# Where a checkout's build is. The SDK adds HOME, PATH and little else: no ROS_ variable gets through.
_INSTALLATION = ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH")


class ToolFailed(Exception):
    pass


class Agent:
    def __init__(self, *arguments: str, env: dict[str, str] | None = None, mode: Any = "auto") -> None:
        installation = {name: os.environ[name] for name in _INSTALLATION if name in os.environ}
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "aprilcam", "mcp", *arguments], env=installation | (env or {})
        )
        with ExitStack() as stack:
            self.portal = stack.enter_context(start_blocking_portal())
            client = Client(stdio_client(server, errlog=sys.__stderr__), mode=mode)
            self.client = stack.enter_context(self.portal.wrap_async_context_manager(client))
            self.tools = {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}
            self._stack = stack.pop_all()

    def begin(self, tool: str, /, **arguments: Any) -> "Future[types.CallToolResult]":
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def result(self, tool: str, /, **arguments: Any) -> types.CallToolResult:
        return self.begin(tool, **arguments).result(timeout=120)

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The JSON value, or for the guide and pictures the first block."""
        result = self.result(tool, **arguments)
        if result.is_error:
            raise ToolFailed(result.content[0].text)
        return result.content[0] if tool in ("get_guide", "get_frame") else json.loads(result.content[0].text)

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

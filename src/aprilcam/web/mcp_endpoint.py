"""The MCP server over streamable HTTP. The SDK is large, so it loads at the first request."""

import asyncio
from typing import TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from aprilcam.client import Client
from aprilcam.web.threads import in_thread

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class McpEndpoint:
    def __init__(self, target: str) -> None:
        self._target = target
        self._managers: dict[bool, StreamableHTTPSessionManager] = {}
        self._starting = asyncio.Lock()
        self._running: list[asyncio.Task[None]] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        read_only = scope["role"] != "operator"
        async with self._starting:
            if read_only not in self._managers:
                manager = await in_thread(self._create, read_only)
                started = asyncio.Event()
                self._running.append(asyncio.create_task(_run(manager, started)))
                await started.wait()
                self._managers[read_only] = manager
        await self._managers[read_only].handle_request(scope, receive, send)

    def _create(self, read_only: bool) -> "StreamableHTTPSessionManager":
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from aprilcam.mcp.server import create_server

        # A client of its own, so that agents and the page do not use up each other's rate limits.
        server = create_server(client=Client(self._target, read_only), read_only=read_only)
        # Without sessions, a restart of the gateway costs an agent nothing. The guard checks Host and Origin.
        return StreamableHTTPSessionManager(server, stateless=True)


async def _run(manager: "StreamableHTTPSessionManager", started: asyncio.Event) -> None:
    async with manager.run():
        started.set()
        await asyncio.Event().wait()

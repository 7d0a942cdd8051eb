"""Serving on stdin and stdout."""

import os
import select
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


class _Replies(anyio.AsyncFile[str]):
    """The SDK's own writer visits a thread twice for each reply, which is a tenth of a quick call's time."""

    async def write(self, text: Any) -> int:
        fits_at_once = len(text.encode()) <= select.PIPE_BUF and select.select([], [self.wrapped], [], 0)[1]
        return self.wrapped.write(text) if fits_at_once else await super().write(text)

    async def flush(self) -> None:
        """Nothing is left to do: each reply is a line, and the file is line-buffered."""


def serve_stdio(server: Server[Any]) -> None:
    wire = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(2, 1)  # whatever else prints, native libraries included, goes to stderr

    async def serve() -> None:
        async with stdio_server(stdout=_Replies(wire)) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    anyio.run(serve)

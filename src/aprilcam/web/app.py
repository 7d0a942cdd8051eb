"""The gateway's routes, and the server that runs them."""

import asyncio
import contextlib
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from aprilcam import errors
from aprilcam.bringup.web_access import Access
from aprilcam.model.command import COMMAND
from aprilcam.web.clips import clip_file, clip_list
from aprilcam.web.commands import run_command
from aprilcam.web.feeds import error_content
from aprilcam.web.guard import CHALLENGE, Guard
from aprilcam.web.link import Link
from aprilcam.web.mcp_endpoint import McpEndpoint
from aprilcam.web.races import race_csv
from aprilcam.web.sheets import sheet
from aprilcam.web.sockets import FeedSockets

# Resolved, because a colcon build may install each file as a link to the source tree.
STATIC = Path(__file__).resolve().parent / "static"

_HTTP_STATUS = {
    errors.ReadOnly: 403,
    errors.ClipDisabled: 403,
    errors.NameTaken: 409,
    errors.RateLimited: 429,
    errors.ClipRateLimited: 429,
    errors.InternalError: 500,
    errors.StorageFailed: 500,
    errors.ConnectionFailed: 503,
}


def serve(listener: socket.socket, access: Access, link: Link) -> None:
    guarded = Guard(_routes(link), access)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # Stopping cuts off whoever is still being served, which is no fault to log.
        with contextlib.suppress(asyncio.CancelledError):
            await guarded(scope, receive, send)

    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=1024,
        ws_per_message_deflate=False,  # it would compress each picture again for each viewer
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


def _routes(link: Link) -> Starlette:
    routes = [
        Route("/", _page),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/session", _session),
        Route("/api/tools/{name}", run_command, methods=["POST"]),
        Route("/api/sheet", sheet, methods=["POST"]),
        Route("/api/clips", clip_list),
        Route("/clips/{name}", clip_file),
        Route("/api/races/{number:int}.csv", race_csv),
        Route("/mcp", McpEndpoint(link.target)),
        WebSocketRoute("/ws/{feed}", FeedSockets(link).serve),
    ]
    app = Starlette(routes=routes, exception_handlers={errors.AprilCamError: _explain})
    app.state.link = link
    return app


async def _page(request: Request) -> Response:
    """Without a token it is a refusal, whose body is the page that asks for one."""
    page = (STATIC / "index.html").read_bytes()
    return HTMLResponse(page) if request.scope["role"] else HTMLResponse(page, 401, CHALLENGE)


async def _session(request: Request) -> Response:
    return JSONResponse({"role": request.scope["role"], "command": COMMAND})


async def _explain(_: Request, error: Exception) -> Response:
    assert isinstance(error, errors.AprilCamError)
    return JSONResponse(error_content(error), _HTTP_STATUS.get(type(error), 400))

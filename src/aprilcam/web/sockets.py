"""Feeds over WebSocket, one a connection."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from starlette.websockets import WebSocket, WebSocketDisconnect

from aprilcam.errors import AprilCamError, InvalidArgument, RateLimited, UnknownRobot
from aprilcam.web.feeds import Content, Mailbox, Update, error_content
from aprilcam.web.link import Link
from aprilcam.web.pose_selection import PoseSelection

SUBPROTOCOL = "aprilcam"
MAX_SOCKETS = 600  # a page holds up to nine

# Each feed is the method of Sources with that name, and takes these query parameters.
_FEEDS = {
    "poses": ("playfield",),
    "annotations": ("playfield",),
    "heights": ("playfield",),
    "race": ("playfield",),
    "picture": ("camera", "view"),
    "tags": ("camera",),
    "status": (),
    "field": (),
    "journal": (),
}
_POLICY_VIOLATION = 1008


class FeedSockets:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._open = 0

    async def serve(self, socket: WebSocket) -> None:
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
        self._open += 1
        try:
            await self._follow(socket)
        except (InvalidArgument, RateLimited) as error:
            await _refuse(socket, error)
        finally:
            self._open -= 1

    async def _follow(self, socket: WebSocket) -> None:
        name, query = socket.path_params["feed"], socket.query_params
        if self._open > MAX_SOCKETS:
            raise RateLimited(f"the gateway already has {MAX_SOCKETS} connections")
        if name not in _FEEDS:
            raise InvalidArgument(f"no feed {name!r:.40}; robots want /ws/poses")
        known = {*_FEEDS[name], "paced", *["robot", "rate"] * (name == "poses")}
        if unknown := set(query) - known:
            raise InvalidArgument(
                f"no parameter {min(unknown)!r:.40}; {name} takes {', '.join(sorted(known))}"
            )
        arguments = tuple(query.get(parameter, "") for parameter in _FEEDS[name])

        async def source() -> AsyncGenerator[Content, None]:
            async with contextlib.aclosing(getattr(await self._link.sources(), name)(*arguments)) as contents:
                async for content in contents:
                    yield content

        chosen = PoseSelection(query.get("robot"), query.get("rate"))
        asked = asyncio.Event() if query.get("paced", "0") not in ("0", "false") else None
        with self._link.feeds.following((name, arguments), source) as updates:
            sending = asyncio.create_task(_send(socket, updates, asked, chosen))
            try:
                while (await socket.receive())["type"] != "websocket.disconnect":
                    if asked:
                        asked.set()
            finally:
                sending.cancel()


async def _send(
    socket: WebSocket, updates: Mailbox[Update], asked: asyncio.Event | None, chosen: PoseSelection
) -> None:
    """A paced reader gets one message, and the newest again each time it sends anything. Network buffers
    then never hold old values, however slowly it reads."""
    with contextlib.suppress(WebSocketDisconnect):
        async for update in updates:
            try:
                selected = chosen.of(update)
            except (UnknownRobot, InvalidArgument) as error:
                return await _refuse(socket, error)
            if selected is None:
                continue
            encoded = selected.encoded
            if asked:
                asked.clear()
            await (socket.send_bytes(encoded) if isinstance(encoded, bytes) else socket.send_text(encoded))
            if asked:
                await asked.wait()


async def _refuse(socket: WebSocket, error: AprilCamError) -> None:
    await socket.send_json(error_content(error))
    await socket.close(_POLICY_VIOLATION)

"""Live values shared among viewers. A source runs once, and only while somebody follows it.

A feed keeps its newest value and nothing else, so a slow viewer misses values and nobody waits for it.
"""

import asyncio
import contextlib
import json
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import anyio

from aprilcam.errors import AprilCamError, InternalError

RETRY_S = 1.0
T = TypeVar("T")
Content = dict[str, Any] | bytes
Source = Callable[[], AsyncGenerator[Content, None]]

log = logging.getLogger(__name__)


def error_content(error: AprilCamError) -> dict[str, Any]:
    return {"error": error.kind, "message": str(error)}


@dataclass(frozen=True, eq=False)
class Update:
    content: Content

    @cached_property
    def encoded(self) -> str | bytes:
        if isinstance(self.content, bytes):
            return self.content
        return json.dumps(self.content, separators=(",", ":"))


class Mailbox(Generic[T]):
    def __init__(self) -> None:
        self.newest: T | None = None
        self._changed = asyncio.Event()

    def put(self, value: T) -> None:
        self.newest = value
        self._changed.set()
        self._changed = asyncio.Event()

    async def after(self, seen: T | None, timeout_s: float | None = None) -> T | None:
        """None when nothing newer than `seen` came in time."""
        if self.newest is seen:
            # Before Python 3.12, asyncio.wait_for can swallow a cancellation, and a feed would run for ever.
            with anyio.move_on_after(timeout_s):
                await self._changed.wait()
        return None if self.newest is seen else self.newest

    async def __aiter__(self) -> AsyncIterator[T]:
        value = None
        while (value := await self.after(value)) is not None:
            yield value


@dataclass
class _Feed:
    newest: Mailbox[Update]
    task: "asyncio.Task[None]"
    followers: int = 0


class Feeds:
    def __init__(self) -> None:
        self._feeds: dict[Hashable, _Feed] = {}

    @contextlib.contextmanager
    def following(self, key: Hashable, source: Source) -> Iterator[Mailbox[Update]]:
        if key not in self._feeds:
            newest = Mailbox[Update]()
            self._feeds[key] = _Feed(newest, asyncio.create_task(_pump(source, newest)))
        feed = self._feeds[key]
        feed.followers += 1
        try:
            yield feed.newest
        finally:
            feed.followers -= 1
            if not feed.followers:
                self._feeds.pop(key).task.cancel()


async def _pump(source: Source, newest: Mailbox[Update]) -> None:
    while True:
        try:
            async with contextlib.aclosing(source()) as contents:
                async for content in contents:
                    newest.put(Update(content))
        except AprilCamError as error:
            newest.put(Update(error_content(error)))
        except Exception as error:
            log.exception("a live feed failed")
            newest.put(Update(error_content(InternalError(type(error).__name__))))
        await asyncio.sleep(RETRY_S)

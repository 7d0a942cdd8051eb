"""The daemon behind the gateway."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from aprilcam.client import Client
from aprilcam.web.feeds import Feeds
from aprilcam.web.threads import in_thread

if TYPE_CHECKING:
    from aprilcam.web.sources import Sources


class Link:
    def __init__(self, target: str, clip_folder: Callable[[], Path]) -> None:
        self.target = target
        self.clip_folder = clip_folder
        self.feeds = Feeds()

    @cached_property
    def client(self) -> Client:
        return Client(self.target)

    async def sources(self) -> "Sources":
        module = await in_thread(import_module, "aprilcam.web.sources")
        sources: Sources = module.Sources(self.client)
        return sources

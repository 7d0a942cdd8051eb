"""One client for each daemon that has been asked for: the only state that the server keeps."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from aprilcam.bringup.network import Target
from aprilcam.client import Client
from aprilcam.errors import InvalidArgument

MAX_IDLE_CLIENTS = 8  # each holds threads and sockets


class Connections:
    def __init__(self, default: str | None, pinned: Client | None = None) -> None:
        self._default = pinned.target if pinned else Target.parse(default)
        self._pinned = pinned
        self._clients: dict[Target, Client] = {}  # least recently used first
        self._calls: Counter[Target] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def use(self, daemon: str | None) -> Iterator[Client]:
        target = Target.parse(daemon) if daemon and daemon.strip() else self._default
        if self._pinned:
            if target != self._default:
                raise InvalidArgument("this server reaches only its own daemon; leave `daemon` out")
            yield self._pinned
            return
        with self._lock:
            client = self._clients.pop(target) if target in self._clients else Client(str(target))
            self._clients[target] = client
            self._calls[target] += 1
            idle = [other for other in self._clients if not self._calls[other]]
            surplus = [self._clients.pop(other) for other in idle[:-MAX_IDLE_CLIENTS]]
        try:
            for unused in surplus:
                unused.close()
            yield client
        finally:
            with self._lock:
                self._calls -= Counter([target])

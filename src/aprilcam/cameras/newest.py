"""A hand-over between threads that keeps only the newest item."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Newest(Generic[T]):
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: T | None = None
        self._offered = 0

    def offer(self, item: T) -> None:
        with self._changed:
            self._item = item
            self._offered += 1
            self._changed.notify()

    def take(self, timeout_s: float | None = None) -> tuple[T | None, int]:
        """The item, or None after the timeout, and how many it replaced."""
        with self._changed:
            self._changed.wait_for(lambda: self._offered, timeout_s)
            item, replaced = self._item, max(self._offered - 1, 0)
            self._item, self._offered = None, 0
            return item, replaced

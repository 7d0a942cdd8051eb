"""Keeps a source that has no clock of its own to its frame rate."""

import time
from collections.abc import Callable


class Pacer:
    def __init__(
        self, clock: Callable[[], float] = time.time, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._clock = clock
        self._sleep = sleep
        self.due = clock()

    def wait(self, interval_s: float) -> int:
        """Sleeps until the next frame is due, and returns how many were missed."""
        now = self._clock()
        self.due = min(self.due, now) + interval_s
        if self.due > now:
            self._sleep(self.due - now)
            return 0
        missed = int((now - self.due) / interval_s)
        self.due += missed * interval_s
        return missed

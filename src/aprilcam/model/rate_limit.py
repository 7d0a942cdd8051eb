"""At most so many calls in any window of time, counted for each caller."""

import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable

from aprilcam.errors import AprilCamError, RateLimited


class RateLimit:
    def __init__(
        self,
        calls: int,
        window_s: float,
        what: str,
        error: type[AprilCamError] = RateLimited,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._calls, self._window_s = calls, window_s
        self._what, self._error, self._clock = what, error, clock
        self._admitted: OrderedDict[str, deque[float]] = OrderedDict()  # least recent caller first
        self._lock = threading.Lock()

    def admit(self, caller: str = "") -> None:
        """Counts one call, or raises with the time to wait. A refused call is not counted."""
        with self._lock:
            now = self._clock()
            self._forget_idle_callers(now)
            times = self._admitted.setdefault(caller, deque())
            while times and now - times[0] >= self._window_s:
                times.popleft()
            if len(times) >= self._calls:
                wait_s = math.ceil((times[0] + self._window_s - now) * 1000) / 1000
                limit = f"{self._what}: at most {self._calls} in {self._window_s:g} s"
                raise self._error(f"{limit}; retry in {wait_s:g} s", wait_s)
            times.append(now)
            self._admitted.move_to_end(caller)

    def refund(self, caller: str = "") -> None:
        """Takes back the caller's latest call, for work that failed."""
        with self._lock:
            if times := self._admitted.get(caller):
                times.pop()

    def _forget_idle_callers(self, now: float) -> None:
        while self._admitted:
            times = next(iter(self._admitted.values()))
            if times and now - times[-1] < self._window_s:
                return
            self._admitted.popitem(last=False)

"""Thinning a stream to a rate."""

import math


class Throttle:
    """Lets through `rate_hz` a second on average, even where that does not divide the stream's rate."""

    def __init__(self, rate_hz: float | None) -> None:
        self._period_s = 1 / rate_hz if rate_hz else 0.0
        self._due = -math.inf

    def admits(self, now: float) -> bool:
        if now < self._due:
            return False
        self._due = max(self._due + self._period_s, now + self._period_s / 2)
        return True

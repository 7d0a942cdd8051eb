"""When the journal wakes: about ten times a second, just after a frame's poses have left."""

from collections import deque
from itertools import pairwise

WAKE_EVERY_S = 0.1
_AFTER_FRAME_S = 0.002
_JITTER = 1.05


class Pacing:
    def __init__(self) -> None:
        self.arrivals: deque[float] = deque(maxlen=8)

    def pause_s(self, now: float) -> float:
        steps = sorted(later - earlier for earlier, later in pairwise(self.arrivals))
        if steps and (period := steps[len(steps) // 2]) > 0:
            pause = self.arrivals[-1] + WAKE_EVERY_S * _JITTER // period * period + _AFTER_FRAME_S - now
            if WAKE_EVERY_S / 4 < pause < WAKE_EVERY_S * _JITTER:
                return pause
        return WAKE_EVERY_S

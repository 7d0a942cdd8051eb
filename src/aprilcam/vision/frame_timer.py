"""The time between frames, for predicting motion."""

import math
from collections import deque


class FrameTimer:
    """Rounds the time between frames to whole periods: a camera is steadier than stamps taken on arrival."""

    def __init__(self) -> None:
        self._stamp = math.nan
        self._gaps: deque[float] = deque(maxlen=31)

    def seconds_since_last(self, stamp: float) -> float:
        gap, self._stamp = float(stamp - self._stamp), stamp
        usable = 1e-4 < gap < 2.0  # stamps that repeat, go back or leap say nothing about motion
        if usable:
            self._gaps.append(gap)
        period = sorted(self._gaps)[(len(self._gaps) - 1) // 2] if self._gaps else 1 / 30
        return period * max(1, math.floor(gap / period + 0.35)) if usable else period

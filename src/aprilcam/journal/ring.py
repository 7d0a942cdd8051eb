"""The last 30 seconds of one camera's compressed frames."""

from array import array
from collections import deque
from typing import NamedTuple

RING_S = 30.0
MAX_BYTES = 128 * 2**20


class RingFrame(NamedTuple):
    stamp: float
    received: float
    jpeg: "bytes | array[int]"


class Ring:
    """Over the byte limit it keeps fewer frames a second, so that it always covers 30 s."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._frames: deque[RingFrame] = deque()
        self._allowance = 0.0
        self._offered_at = 0.0

    def add(self, frame: RingFrame) -> None:
        frames = self._frames
        if frames and frame.stamp <= frames[-1].stamp:
            if frame.stamp > frames[-1].stamp - 1:
                return
            frames.clear()  # a recording has looped, and a clip needs one timeline
            self.size = 0
        # Bytes are let in at the rate that fills the ring in 30 s, so what is left out is evenly spread.
        per_second = self._max_bytes / (RING_S + 1)
        earned = max(0.0, frame.received - self._offered_at) * per_second
        self._allowance, self._offered_at = min(self._allowance + earned, per_second / 2), frame.received
        if self._allowance > 0 or not frames:
            self._allowance -= len(frame.jpeg)
            self.size += len(frame.jpeg)
            frames.append(frame)
        self.expire(frame.received)

    def expire(self, now: float) -> None:
        frames = self._frames
        while frames and (self.size > self._max_bytes or frames[0].received < now - RING_S):
            self.size -= len(frames.popleft().jpeg)

    def last(self, seconds: float, now: float) -> list[RingFrame]:
        recent = [frame for frame in self._frames if frame.received > now - seconds]
        return [frame for frame in recent if frame.stamp > recent[-1].stamp - RING_S]

    def around(self, stamp: float, seconds: float) -> list[RingFrame]:
        """Empty unless the moment itself is held."""
        if not self._frames or stamp < self._frames[0].stamp:
            return []
        return [frame for frame in self._frames if abs(frame.stamp - stamp) <= seconds / 2]

    @property
    def oldest_stamp(self) -> float | None:
        return self._frames[0].stamp if self._frames else None

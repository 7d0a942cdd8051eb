"""The last 30 seconds of one camera's compressed frames."""

import threading
from collections import deque
from typing import NamedTuple

from pydantic import BaseModel

RING_S = 30.0
MAX_BYTES = 128 * 2**20
PAGE_BYTES = 2**20  # so that an answer holds up no frame


class RingFrame(NamedTuple):
    stamp: float
    received: float
    jpeg: bytes


class RingPage(BaseModel):
    stamps_s: list[float]
    ages_s: list[float]  # not times, since the reader may be on another host
    sizes: list[int]
    data: bytes


class Ring:
    """Over the byte limit it keeps fewer frames a second, so that it always covers 30 s."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._frames: deque[RingFrame] = deque()
        self._allowance = 0.0
        self._offered_at = 0.0
        self._lock = threading.Lock()

    def add(self, frame: RingFrame) -> None:
        with self._lock:
            self._add(frame)
        self.expire(frame.received)

    def expire(self, now: float) -> None:
        with self._lock:
            frames = self._frames
            while frames and (self.size > self._max_bytes or frames[0].received < now - RING_S):
                self.size -= len(frames.popleft().jpeg)

    def page(self, now: float, from_s: float, count: int, pictures: bool) -> RingPage:
        """Up to `count` frames, from a stamp on. With their pictures, it ends once it has `PAGE_BYTES`."""
        self.expire(now)
        chosen: list[RingFrame] = []
        size = 0
        with self._lock:
            for frame in self._frames:
                if len(chosen) >= count or size >= PAGE_BYTES:
                    break
                if frame.stamp >= from_s:
                    chosen.append(frame)
                    size += len(frame.jpeg) * pictures
        return RingPage(
            stamps_s=[frame.stamp for frame in chosen],
            ages_s=[now - frame.received for frame in chosen],
            sizes=[len(frame.jpeg) for frame in chosen],
            data=b"".join(frame.jpeg for frame in chosen if pictures),
        )

    def _add(self, frame: RingFrame) -> None:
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

"""How a camera is doing: its faults, what its source knows about it, and its measured rate."""

from collections import deque
from dataclasses import dataclass, field
from statistics import median

from aprilcam.errors import CameraNotPresent
from aprilcam.model.records import CameraState

_WINDOW_S = 2.0


class CameraFault(CameraNotPresent):
    def __init__(self, state: CameraState, detail: str) -> None:
        super().__init__(detail)
        self.state = state


class ModeChanged(Exception):
    """Not a fault: the source has to be opened again to follow its settings."""


@dataclass
class Notes:
    """Written by a source, read for the camera's status."""

    identity: str = ""
    pixel_format: str = ""
    exposure: int | None = None
    gain: int | None = None
    remarks: dict[str, str] = field(default_factory=dict)  # by subject; empty text withdraws one

    def __str__(self) -> str:
        return "; ".join(filter(None, list(self.remarks.values())))


class RateMeter:
    """One thread records and any other may read."""

    def __init__(self) -> None:
        self.frames = 0
        self.dropped = 0
        self._arrivals: deque[float] = deque(maxlen=120)
        self._latencies: deque[float] = deque(maxlen=30)

    def record_frame(self, arrival: float) -> None:
        self.frames += 1
        self._arrivals.append(arrival)

    def record_latency(self, latency_s: float) -> None:
        self._latencies.append(latency_s)

    def age_s(self, now: float) -> float | None:
        return max(now - self._arrivals[-1], 0.0) if self._arrivals else None

    def fps(self, now: float) -> float:
        arrivals = [arrival for arrival in self._arrivals.copy() if now - arrival < _WINDOW_S]
        span = arrivals[-1] - arrivals[0] if arrivals else 0.0
        return (len(arrivals) - 1) / span if span else len(arrivals) / _WINDOW_S

    def latency_s(self) -> float:
        return median(self._latencies.copy() or [0.0])

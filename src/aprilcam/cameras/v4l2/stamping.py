"""From the kernel's stamp to the middle of the middle row's exposure.

uvcvideo stamps a frame when its first USB packet arrives. The first row's exposure has ended by then, and
the last row's by the time the last packet arrives. The latest moment that both allow is taken: it is right
for a camera that sends rows as it reads them, and leaves out only the camera's own processing for one that
holds the whole frame back.
"""

from collections import deque

_TRANSFERS_REMEMBERED = 60
# A step in the stamps would show as a change of speed, so the correction changes by this much a frame.
_FASTEST_CHANGE_S = 0.0002


class ExposureClock:
    def __init__(self) -> None:
        self._transfers: deque[float] = deque(maxlen=_TRANSFERS_REMEMBERED)
        self._correction_s: float | None = None

    def stamp(self, first_packet: float, dequeued: float, exposure_s: float, readout_s: float) -> float:
        self._transfers.append(dequeued - first_packet)
        # The shortest is the one that waited least for us.
        wanted = min(readout_s / 2, min(self._transfers) - readout_s / 2) - exposure_s / 2
        before = wanted if self._correction_s is None else self._correction_s
        self._correction_s = before + min(max(wanted - before, -_FASTEST_CHANGE_S), _FASTEST_CHANGE_S)
        return first_packet + self._correction_s

"""One camera's thread: it opens the source, hands on each frame, and opens it again after any fault.

Reading, decoding, tracking and publishing all happen on this thread, so no frame waits for a hand-off.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from aprilcam.cameras.frames import Frame, Pixels, Source
from aprilcam.cameras.health import CameraFault, ModeChanged, RateMeter
from aprilcam.errors import AprilCamError, UnreadableSource
from aprilcam.model.records import CameraState
from aprilcam.model.sources import redact

RETRY_S = 0.25
DEVICE_PATIENCE_S = 1.0
PATIENCE_S = 5.0
_RESTART_PATIENCE_S = 1.75
_WATCH_SLACK_S = 0.3  # a thread that is not stuck notices within this by itself
_MAX_STUCK_THREADS = 64
_BLANK_CONTRAST = 16
# A video codec repeats a still scene exactly, until its next key frame.
_LONGEST_KEY_INTERVAL_S = 15.0
_log = logging.getLogger(__name__)


@dataclass
class _Attempt:
    """One opening of the source."""

    patience_s: float
    waiting_since: float | None  # None while a frame is being handed on
    source: Source | None = None
    frames: int = 0
    complaint: str = "no frame came"
    abandoned: bool = False
    closing: threading.Lock = field(default_factory=threading.Lock)

    def close(self) -> None:
        if self.source and self.closing.acquire(blocking=False):
            with suppress(OSError):
                self.source.close()


class Capture:
    """A `device` or a `stream` is live, so it is reopened when it repeats a frame or is quiet."""

    def __init__(
        self,
        open_source: Callable[[], Source],
        on_frame: Callable[[Frame], None],
        on_change: Callable[[], None],
        *,
        device: bool = False,
        stream: bool = False,
    ) -> None:
        self.meter = RateMeter()
        self.condition: tuple[CameraState, str] = ("starting", "")
        self._open_source = open_source
        self._on_frame = on_frame
        self._on_change = on_change
        self._device, self._live = device, device or stream
        self._changed_at = 0.0
        self._first_frame_s: float | None = None
        self._starts_since_frame = 0
        self._replacing = threading.Lock()
        self._attempt: _Attempt | None = None
        self._last_gray: Pixels | None = None
        self._threads: list[threading.Thread] = []
        self._stopping = threading.Event()

    def start(self) -> None:
        self._threads.append(threading.Thread(target=self._run, name="capture", daemon=True))
        self._threads[-1].start()

    def stop(self) -> None:
        self._stopping.set()
        if self._threads:
            self._threads[-1].join(timeout=1.0)

    def watch(self) -> None:
        """Call twice a second from another thread. It replaces a thread that is stuck in a driver."""
        with self._replacing:
            attempt = self._attempt
            if attempt is None or attempt.abandoned or not self._overdue(attempt, _WATCH_SLACK_S):
                return
            self._set("frozen", self._frozen(attempt))
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if self._device and len(self._threads) < _MAX_STUCK_THREADS:
                attempt.abandoned = True
                threading.Thread(target=attempt.close, name="close", daemon=True).start()
                self.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            attempt = self._attempt = _Attempt(PATIENCE_S, time.monotonic())
            try:
                attempt.source = self._open_source()
                attempt.waiting_since, attempt.patience_s = time.monotonic(), self._start_timeout_s()
                self._read(attempt, attempt.source)
            except ModeChanged:
                self._first_frame_s = None
            except Exception as error:
                if not attempt.abandoned and not self._stopping.is_set():
                    self._report(error)
            attempt.close()
            with self._replacing:
                if attempt.abandoned:
                    return
                self._attempt = None
            self._stopping.wait(RETRY_S)

    def _start_timeout_s(self) -> float:
        """Short once a device has shown how quickly it starts, but now and then long, in case it slowed."""
        self._starts_since_frame += 1
        if self._first_frame_s is None or self._starts_since_frame % 10 == 0:
            return PATIENCE_S
        return max(_RESTART_PATIENCE_S, 2 * self._first_frame_s)

    def _read(self, attempt: _Attempt, source: Source) -> None:
        while not self._stopping.is_set():
            frame = source.read()
            if attempt.abandoned or self._stopping.is_set():
                return
            if frame is not None:
                self._take(attempt, frame)
            if self._live and self._overdue(attempt):
                raise CameraFault("frozen", self._frozen(attempt))

    def _take(self, attempt: _Attempt, frame: Frame) -> None:
        arrival = time.monotonic()
        self.meter.dropped += frame.missed
        try:
            _ = frame.gray
        except UnreadableSource as error:
            self.meter.dropped += 1
            attempt.complaint = f"{error}; no whole frame came"
            return
        if self._live and self._is_stuck(frame, arrival):
            attempt.complaint = "it repeated one frame"
            return
        waited_s = arrival - (attempt.waiting_since or arrival)
        if self._first_frame_s is None:
            self._first_frame_s = waited_s
        attempt.frames, self._starts_since_frame = attempt.frames + 1, 0
        if attempt.frames > 1:
            attempt.patience_s = max(DEVICE_PATIENCE_S, 3 * waited_s)
        attempt.waiting_since, attempt.complaint = None, _Attempt.complaint
        self.meter.record_frame(arrival)
        self._on_frame(frame)
        self._set("ok", "")
        attempt.waiting_since = time.monotonic()

    def _is_stuck(self, frame: Frame, arrival: float) -> bool:
        if not self._repeats(frame):
            self._changed_at = arrival
            return False
        return self._device or frame.jpeg is not None or arrival - self._changed_at > _LONGEST_KEY_INTERVAL_S

    def _repeats(self, frame: Frame) -> bool:
        """Sensor noise makes real frames differ, unless they are all black or all white."""
        last, self._last_gray = self._last_gray, frame.gray
        return (
            last is not None
            and np.array_equal(last[::37], frame.gray[::37])
            and np.array_equal(last, frame.gray)
            and int(np.ptp(last)) > _BLANK_CONTRAST
        )

    def _overdue(self, attempt: _Attempt, slack_s: float = 0.0) -> bool:
        since = attempt.waiting_since
        if since is None or (not self._device and attempt.source is None):
            return False
        return time.monotonic() - since > (attempt.patience_s if self._device else PATIENCE_S) + slack_s

    def _frozen(self, attempt: _Attempt) -> str:
        advice = "the camera is being reopened, and if that does not help, replug it without a hub"
        return (
            f"{attempt.complaint}; {advice}" if self._device else f"{attempt.complaint} for {PATIENCE_S:g} s"
        )

    def _report(self, error: Exception) -> None:
        if isinstance(error, AprilCamError):
            self._set(error.state if isinstance(error, CameraFault) else "failed", str(error))
        elif self._set("failed", f"internal error: {type(error).__name__}"):
            _log.error("the camera's thread failed", exc_info=error)

    def _set(self, state: CameraState, detail: str) -> bool:
        changed = self.condition != (state, detail := redact(detail))
        if changed:
            self.condition = (state, detail)
            self._on_change()
        return changed

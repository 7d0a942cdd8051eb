"""One camera, as the field knows it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from aprilcam.model.documents import CameraDocument, Mount
from aprilcam.model.progress import Progress
from aprilcam.model.records import Calibrated, Camera, CameraState, Record, TagRecord
from aprilcam.model.sources import source_kind
from aprilcam.poses import CameraPoses, PlacedFrame

HISTORY_S = 10.0
MAX_HISTORY_FRAMES = 2400
SILENCE_S = 2.0
_FRAMES_TO_SOLVE = 8
_FRAMES_WAIT_S = 2.0
_TRACKING_WAIT_S = 0.5


class CameraReport(Record):
    """What a camera's process says of it."""

    name: str
    host: str = ""
    instance: str = ""
    source: str = ""
    identity: str = ""
    state: CameraState = "starting"
    detail: str = ""
    tag_advice: str = ""
    width: int = 0
    height: int = 0
    fps: float = 0.0
    frames: int = 0
    dropped: int = 0
    age_s: float | None = None
    latency_s: float = 0.0
    clock_skew_s: float = 0.0
    exposure: int | None = None
    gain: int | None = None
    lens: dict[str, Any] | None = None


class FieldCamera:
    """`Field` feeds it while holding `lock`. The methods that others call take the lock themselves."""

    unsaved = ("_history", "contested_until")

    def __init__(
        self,
        number: int,
        document: CameraDocument,
        poses: CameraPoses,
        report: CameraReport,
        now: float,
        lock: threading.RLock,
    ) -> None:
        self.number, self.document, self.poses, self.report = number, document, poses, report
        self.heard_at = now
        self.contested_until = -math.inf
        self._lock = lock
        self._earlier_instance: str | None = None
        self._lost_at = -math.inf
        self._history: deque[tuple[float, PlacedFrame]] = deque(maxlen=MAX_HISTORY_FRAMES)

    @property
    def has_frame(self) -> bool:
        """Frames from before the camera was last lost do not count."""
        return bool(self._history) and self._history[-1][0] >= self._lost_at

    def latest_frame(self) -> PlacedFrame:
        return self._history[-1][1]

    def frames_since(self, moment: float) -> list[PlacedFrame]:
        with self._lock:
            return [placed for at, placed in self._history if at >= moment]

    def tags_at(self, stamp: float) -> list[TagRecord]:
        """Those of the frame nearest to the stamp. Waits briefly, as it may still be with the tracker."""
        deadline = time.monotonic() + _TRACKING_WAIT_S
        while self.latest_frame().stamp < stamp - 1e-4 and time.monotonic() < deadline:
            time.sleep(0.002)
        nearest = min(self.frames_since(-math.inf), key=lambda placed: abs(placed.stamp - stamp))
        return nearest.to_record(stamp).tags

    def solve(self, make_job: Callable[[CameraPoses], Callable[[], Any]], progress: Progress) -> Calibrated:
        """Runs a calibration job on the caller's thread, while frames keep coming."""
        deadline = time.monotonic() + _FRAMES_WAIT_S
        while self.poses.frames_seen < _FRAMES_TO_SOLVE and time.monotonic() < deadline:
            progress(stage="collecting")
            time.sleep(0.03)
        progress(stage="solving")
        with self._lock:
            job = make_job(self.poses)
        outcome = job()
        progress(stage="applying")
        with self._lock:
            result = self.poses.adopt(outcome)
        if not result.succeeded and self.report.tag_advice:
            return result.model_copy(update={"reason": self.report.tag_advice})
        return result

    def calibration_summary(self) -> dict[str, Any] | None:
        with self._lock:
            calibration, stale = self.poses.calibration, self.poses.stale
        return {"stale": stale, **calibration.summary()} if calibration else None

    def clock_skew_s(self) -> float:
        with self._lock:
            return max(self.report.clock_skew_s, self.poses.skew_s, key=abs)

    def check_mount(self, mount: Mount) -> None:
        with self._lock:
            self.poses.check_mount(mount)

    def mount_warning(self, mount: Mount) -> str | None:
        with self._lock:
            return self.poses.mount_warning(mount)

    def mount_z_applies(self, mount: Mount) -> bool:
        with self._lock:
            return self.poses.mount_z_applies(mount)

    def add_frame(self, now: float, placed: PlacedFrame) -> None:
        self.heard_at = now
        self._history.append((now, placed))
        while self._history[0][0] < now - HISTORY_S:
            self._history.popleft()

    def update_report(self, now: float, report: CameraReport) -> None:
        if report.instance != self.report.instance:
            # A replaced process cannot report again, so this is a second camera with the same name.
            if report.instance == self._earlier_instance:
                self.contested_until = now + SILENCE_S
            self._earlier_instance = self.report.instance
        if now < self.contested_until:
            detail = "two hosts each have a camera of this name; give one another with --camera"
            report = report.model_copy(update={"state": "failed", "detail": detail})
        if self.report.state == "ok" != report.state:
            self._lost_at = now
        self.report, self.heard_at = report, now

    def record(self, linked: bool) -> Camera:
        state = self.report.state
        if state == "ok" and not self.has_frame:
            state = "starting"
        playfield = self.document.playfield
        detail = self.poses.detail()
        if self.report.tag_advice and self.poses.calibration is None:
            detail = self.report.tag_advice
        if not linked:
            detail = f"its playfield {playfield!r} does not exist" if playfield else "no playfield is linked"
        return Camera(
            name=self.document.name,
            number=self.number,
            present=state not in ("absent", "starting"),
            usable=state == "ok",
            playfield=playfield,
            calibrated=linked and self.poses.calibration is not None,
            calibration_stale=linked and self.poses.stale,
            located=linked and self.poses.located,
            state=state,
            detail=self.report.detail or ("no frame has come yet" if state == "starting" else None),
            calibration_detail=detail,
            source_kind=source_kind(self.report.source) if self.report.source else None,
            tag_advice=self.report.tag_advice or None,
        )

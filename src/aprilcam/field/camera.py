"""One camera, as the field knows it."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from aprilcam.model.documents import CameraDocument
from aprilcam.model.records import Camera, CameraState, Record
from aprilcam.poses import CameraPoses, PlacedFrame

HISTORY_S = 10.0
MAX_HISTORY_FRAMES = 2400
SILENCE_S = 2.0


class CameraReport(Record):
    """What a camera's process says of it."""

    name: str
    host: str = ""
    instance: str = ""
    source: str = ""
    identity: str = ""
    state: CameraState = "starting"
    detail: str = ""
    width: int = 0
    height: int = 0
    fps: float = 0.0
    frames: int = 0
    dropped: int = 0
    age_s: float | None = None
    latency_s: float = 0.0
    clock_skew_s: float = 0.0
    exposure: int | None = None
    lens: dict[str, Any] | None = None


@dataclass
class FieldCamera:
    number: int
    document: CameraDocument
    poses: CameraPoses
    report: CameraReport
    heard_at: float
    earlier_instance: str | None = None
    contested_until: float = -math.inf
    resumed_at: float = -math.inf
    history: deque[tuple[float, PlacedFrame]] = field(
        default_factory=lambda: deque(maxlen=MAX_HISTORY_FRAMES)
    )

    def remember(self, now: float, placed: PlacedFrame) -> None:
        self.heard_at = now
        self.history.append((now, placed))
        while self.history[0][0] < now - HISTORY_S:
            self.history.popleft()

    def hear(self, now: float, report: CameraReport) -> None:
        if report.instance != self.report.instance:
            # A restarted process never speaks again, so one that does is a second camera with this name.
            if report.instance == self.earlier_instance:
                self.contested_until = now + SILENCE_S
            self.earlier_instance = self.report.instance
        if now < self.contested_until:
            detail = "two hosts each have a camera of this name; give one another with --camera"
            report = report.model_copy(update={"state": "failed", "detail": detail})
        # What it saw before it was lost must not be served as the newest frame when it returns.
        if self.report.state == "ok" != report.state:
            self.resumed_at = now
        self.report, self.heard_at = report, now

    def record(self, linked: bool) -> Camera:
        state = self.report.state
        if state == "ok" and not (self.history and self.history[-1][0] >= self.resumed_at):
            state = "starting"
        playfield = self.document.playfield
        detail = self.poses.detail()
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
        )

"""Whether frames are arriving, from what the cameras say of themselves. No camera is ever opened."""

from collections.abc import Collection, Iterable

from aprilcam.journal.records import CameraHealth, Diagnosis, Verdict
from aprilcam.model.command import COMMAND
from aprilcam.model.records import Camera

FROZEN_S = 5.0
STATUS_OVERDUE_S = 2.0
PROCESS_GONE_S = 120.0
FIELD_OVERDUE_S = 3.0

_FROM_BEST_TO_WORST: list[Verdict] = ["HEALTHY", "NO_FRAMES", "FROZEN"]
_ADVICE: dict[Verdict, str] = {
    "HEALTHY": "Frames are arriving. If tags are missing, check the light and the camera's view.",
    "NO_FRAMES": f"The reasons name the fault of each camera; `{COMMAND} doctor` gives the fix for it.",
    "FROZEN": "Do not trust poses from it. The daemon reopens a frozen camera by itself; if this lasts, "
    "replug it or restart the stream's server, and then the daemon.",
}
_GONE = ("absent", "no_permission", "busy", "failed")


def _verdict(camera: CameraHealth) -> Verdict:
    if camera.state == "frozen":
        return "FROZEN"
    if camera.state in _GONE or camera.age_s is None:
        return "NO_FRAMES"
    return "FROZEN" if camera.age_s >= FROZEN_S else "HEALTHY"


def _reason(camera: CameraHealth) -> str:
    if _verdict(camera) == "HEALTHY":
        return f"{camera.name}: {camera.fps:.0f} frames a second, the last {camera.age_s:.1f} s ago"
    since = "no frame yet" if camera.age_s is None else f"no new frame for {camera.age_s:.1f} s"
    return f"{camera.name}: {camera.state}, {since}" + (f": {camera.detail}" if camera.detail else "")


def worst(cameras: Iterable[CameraHealth]) -> CameraHealth:
    def severity(camera: CameraHealth) -> tuple[int, float]:
        return _FROM_BEST_TO_WORST.index(_verdict(camera)), camera.age_s or 0.0

    return max(cameras, key=severity, default=CameraHealth(detail="the daemon has no camera"))


def diagnose(
    cameras: list[CameraHealth], known: Iterable[Camera] = (), field_problem: str | None = None
) -> Diagnosis:
    if field_problem:
        advice = f"Do not trust any pose. If it lasts, see `{COMMAND} daemon status`, and restart the daemon."
        return Diagnosis(diagnosis="FROZEN", reasons=[field_problem, *map(_reason, cameras)], advice=advice)
    verdict = _verdict(worst(cameras))
    reasons = [_reason(camera) for camera in cameras] or ["the daemon has no camera"]
    healthy = {camera.name for camera in cameras if _verdict(camera) == "HEALTHY"}
    for camera in known:
        if camera.name in healthy and (camera.calibration_stale or not camera.calibrated):
            cause = camera.calibration_detail or "it has no valid calibration"
            reasons.append(f"{camera.name} gives no poses: {cause}")
    return Diagnosis(diagnosis=verdict, reasons=reasons, advice=_ADVICE[verdict])


class VideoHealth:
    def __init__(self) -> None:
        self._reports: dict[str | None, tuple[float, CameraHealth]] = {}
        self.field_heard_at: float | None = None

    def field_problem(self, now: float) -> str | None:
        if self.field_heard_at is None or now - self.field_heard_at < FIELD_OVERDUE_S:
            return None
        return "the process that places the tags has stopped, so there are no poses"

    def report(self, camera: CameraHealth, received: float) -> None:
        self._reports[camera.name] = (received, camera)

    def cameras(self, now: float, configured: Collection[str]) -> list[CameraHealth]:
        """Leaves out forgotten cameras, and stored ones that have not reported unless no camera has."""
        heard = [self._aged(camera, now - received) for received, camera in list(self._reports.values())]
        reported = [one for one in heard if one.name in configured or one.state == "ok" or not configured]
        return reported or [CameraHealth(name=name, detail="it has not reported") for name in configured]

    @staticmethod
    def _aged(camera: CameraHealth, silent_s: float) -> CameraHealth:
        changes: dict[str, object] = {}
        if silent_s > STATUS_OVERDUE_S:
            changes = {"state": "silent", "fps": 0.0, "detail": "its camera process has stopped reporting"}
            if camera.state in _GONE:
                changes["state"] = camera.state
            elif silent_s > PROCESS_GONE_S:
                changes["state"] = "absent"
            if camera.age_s is not None:
                changes["age_s"] = camera.age_s + silent_s
        return camera.model_copy(update=changes)

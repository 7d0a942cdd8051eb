"""The field's health, in the shape of ROS diagnostics."""

from dataclasses import dataclass
from typing import Literal

from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.model.records import Camera

MAX_SKEW_S = 0.25
MAX_DISAGREEMENT_CM = 0.5

Level = Literal["OK", "WARN", "ERROR"]


@dataclass(frozen=True)
class Diagnostic:
    name: str
    level: Level
    message: str
    values: dict[str, object]
    hardware: str = ""


def diagnose(field: Field) -> list[Diagnostic]:
    snapshot = field.snapshot()
    with field.lock:
        findings = [_of_camera(known, field.cameras[known.name]) for known in snapshot.cameras]
        findings += [_of_overlaps(name, fusion.disagreements()) for name, fusion in field.fusions.items()]
    stored = "; ".join(snapshot.problems)
    return [*findings, Diagnostic("stored state", "WARN" if stored else "OK", stored or "ok", {})]


def _of_camera(known: Camera, camera: FieldCamera) -> Diagnostic:
    report, calibration = camera.report, camera.poses.calibration
    skew_s = max(report.clock_skew_s, camera.poses.skew_s, key=abs)
    verdict: tuple[Level, str] = ("OK", "ok")
    if not known.usable:
        verdict = ("ERROR", f"{known.state}: {known.detail}")
    elif not known.calibrated or known.calibration_stale:
        verdict = ("WARN", f"no world poses: {known.calibration_detail}")
    elif abs(skew_s) > MAX_SKEW_S:
        verdict = ("WARN", f"its stamps are {skew_s:+.2f} s off this host's clock")
    elif report.detail:
        verdict = ("WARN", report.detail)
    values: dict[str, object] = {
        "rate_hz": round(report.fps, 1),
        "latency_ms": round(report.latency_s * 1000, 1),
        "frames": report.frames,
        "dropped": report.dropped,
        "exposure": "unknown" if report.exposure is None else report.exposure,
        "clock_skew_s": round(skew_s, 3),
        "resolution": f"{report.width}x{report.height}",
        "calibration": "stale" if known.calibration_stale else "good" if known.calibrated else "none",
        "calibration_error_mm": round(calibration.error_mm, 2) if calibration else "unknown",
        "located": known.located,
    }
    return Diagnostic(
        f"camera {known.name}", *verdict, values, report.identity or f"{report.host} {report.source}"
    )


def _of_overlaps(playfield: str, disagreements: dict[tuple[str, str], float]) -> Diagnostic:
    values: dict[str, object] = {
        f"disagreement_mm {first} {second}": round(cm * 10, 2)
        for (first, second), cm in disagreements.items()
    }
    worst = max(disagreements.values(), default=0.0)
    if worst > MAX_DISAGREEMENT_CM:
        return Diagnostic(
            f"playfield {playfield}", "WARN", f"its cameras disagree by {worst * 10:.0f} mm", values
        )
    return Diagnostic(f"playfield {playfield}", "OK", "ok", values)

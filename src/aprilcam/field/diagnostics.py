"""The field's health, in the shape of ROS diagnostics."""

from dataclasses import dataclass
from typing import Literal

from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.robot_sources import TagConflict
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
    snapshot, conflicts = field.snapshot(), field.robot_sources.conflicts()
    cameras = [_of_camera(known, field.camera(known.name)) for known in snapshot.cameras]
    playfields = [_of_playfield(name, gaps, conflicts) for name, gaps in field.disagreements().items()]
    stored = "; ".join(snapshot.problems)
    return [*cameras, *playfields, Diagnostic("stored state", "WARN" if stored else "OK", stored or "ok", {})]


def _of_camera(known: Camera, camera: FieldCamera) -> Diagnostic:
    report, calibration = camera.report, camera.poses.calibration
    skew_s = camera.clock_skew_s()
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
        "height_cm": round(calibration.position[2], 1) if calibration and known.located else "unknown",
    }
    return Diagnostic(
        f"camera {known.name}", *verdict, values, report.identity or f"{report.host} {report.source}"
    )


def _of_playfield(
    playfield: str, disagreements: dict[tuple[str, str], float], conflicts: list[TagConflict]
) -> Diagnostic:
    values: dict[str, object] = {
        f"disagreement_mm {first} {second}": round(cm * 10, 2)
        for (first, second), cm in disagreements.items()
    }
    warnings = [str(each) for each in conflicts if playfield in (each.playfield, each.other_playfield)]
    if (worst := max(disagreements.values(), default=0.0)) > MAX_DISAGREEMENT_CM:
        warnings.append(f"its cameras disagree by {worst * 10:.0f} mm")
    return Diagnostic(
        f"playfield {playfield}", "WARN" if warnings else "OK", "; ".join(warnings) or "ok", values
    )

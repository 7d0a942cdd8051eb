"""What the doctor reports."""

from collections.abc import Iterable
from typing import Literal

from aprilcam.errors import first_few
from aprilcam.model.records import Record
from aprilcam.model.tags import TagId

Code = Literal[
    "no_daemon", "other_domain", "daemon_problem",
    "no_camera", "no_permission", "busy_device", "silent_topic", "no_frames", "frozen_camera",
    "too_dark", "glare", "blur", "tags_too_small", "no_tags", "hidden_marker", "duplicate_tag",
    "other_dictionary",
    "no_playfield", "not_calibrated", "stale_calibration", "unlocated_calibration", "unknown_height",
]  # fmt: skip
Severity = Literal["fault", "warning"]

_MOST_NAMED = 6


class Finding(Record):
    """A fault means that poses are missing; a warning, that they are worse than they could be."""

    code: Code
    severity: Severity = "fault"
    camera: str | None = None
    cause: str
    fix: str

    def naming_its_camera(self) -> "Finding":
        if not self.camera or self.cause.startswith(f"Camera {self.camera} "):
            return self
        return self.model_copy(update={"cause": f"Camera {self.camera}: {self.cause}"})


class Checkup(Record):
    """`notes` say what was seen to work and what could not be checked."""

    healthy: bool
    findings: list[Finding]
    notes: list[str]

    @classmethod
    def of(cls, findings: list[Finding], notes: list[str]) -> "Checkup":
        faults_first = sorted(findings, key=lambda finding: finding.severity != "fault")
        return cls(healthy=not findings, findings=faults_first, notes=notes)


def tag_list(tags: Iterable[TagId]) -> str:
    return first_few([f"{tag.family} {tag.number}" for tag in sorted(set(tags))], _MOST_NAMED)

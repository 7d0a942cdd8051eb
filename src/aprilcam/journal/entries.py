"""Events before they have a sequence number, and how much each kind matters."""

from dataclasses import dataclass
from typing import Any

from aprilcam.model.text import on_one_line

MAX_LABEL_LENGTH = 300

# Picks a drive's climax and ranks search hits. What the camera confirmed outranks what was only announced.
_NOTABILITY = {
    "collision": 1.0,
    "stall": 1.0,
    "path_departed": 0.95,
    "near_miss": 0.9,
    "stopped_short": 0.85,
    "path_completed": 0.8,
    "tag_lost": 0.7,
    "gate_crossed": 0.65,
    "waypoint_reached": 0.6,
    "zone_entered": 0.55,
    "zone_left": 0.4,
    "drive_ended": 0.35,
    "drive_started": 0.3,
    "tag_appeared": 0.25,
}
OBSERVED_TYPES = _NOTABILITY.keys() - {"stopped_short"}
NOTICE_TYPES = {
    "camera_connected",
    "camera_lost",
    "camera_frozen",
    "calibration_changed",
    "calibration_stale",
    "config_changed",
    "playfield_changed",
    "mount_changed",
    "tag_conflict",
    "robot_lifted",
    "annotation_changed",
}
TAKE_TYPES = {"take_started", "take_stopped", "take_interrupted"}
RACE_TYPES = {"race_started", "race_ended", "lap_completed", "race_finished", "race_penalty"}
EVENT_TYPES = (
    OBSERVED_TYPES
    | NOTICE_TYPES
    | RACE_TYPES
    | TAKE_TYPES
    | {"clip_exported", "journal_started", "events_lost"}
)


def one_line(text: str) -> str:
    """Labels hold other people's words and are printed to terminals."""
    return on_one_line(text[:MAX_LABEL_LENGTH])


def notability(kind: str) -> float:
    return _NOTABILITY.get(kind, 0.0)


@dataclass(frozen=True)
class Entry:
    type: str
    timestamp: float
    payload: dict[str, Any]
    coupling: float | None = None
    notice_ids: tuple[str, ...] = ()

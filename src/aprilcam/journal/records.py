"""What the journal's callers get back. Lengths are centimetres."""

from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from aprilcam.model.records import CameraState, Centimetres, Point, Radians, Record, Seconds

Rounded = Annotated[float, PlainSerializer(lambda value: round(value, 3), float, when_used="json")]
Motion = Literal["resting", "moving", "stalled", "lost"]
Phase = Literal["none", "active", "stalled", "ended"]
Verdict = Literal["HEALTHY", "FROZEN", "NO_FRAMES"]


class Event(Record):
    """`timestamp` is when it happened, on the poses' clock; `clock_ns` is when it was written down."""

    seq: int
    type: str
    clock_ns: int
    timestamp: Seconds
    payload: dict[str, Any]


class EventPage(Record):
    events: list[Event]
    next_since: int
    dropped: int


class PolledEventPage(EventPage):
    poll_again_ms: int


class FoundEvents(Record):
    events: list[Event]
    next_before: int | None
    frames_held_since: Seconds | None


class CameraHealth(Record):
    name: str | None = None
    state: CameraState = "absent"
    detail: str | None = None
    age_s: Rounded | None = None
    frames: int = 0
    fps: Rounded = 0.0


class Health(Record):
    running: bool
    seq: int
    video: CameraHealth
    cameras: list[CameraHealth]
    coupling: Rounded | None
    problems: list[str]


class Diagnosis(Record):
    diagnosis: Verdict
    reasons: list[str]
    advice: str


class RobotSituation(Record):
    name: str
    playfield: str
    world: Point
    yaw_rad: Radians
    heading_rad: Radians | None
    speed: Centimetres
    motion: Motion
    age_s: Rounded
    zone: str | None
    nearest_feature: str | None
    nearest_feature_distance_cm: Centimetres | None
    drive_id: str | None
    coupling: Rounded | None


class Situation(Record):
    robots: list[RobotSituation]
    coupling: Rounded | None
    latest_event: Event | None


class Snapshot(Record):
    health: Health
    robots: list[RobotSituation]
    annotation_counts: dict[str, dict[str, int]]  # by playfield, then layer
    events: list[Event]
    seq: int


class Clip(Record):
    path: str
    label: str = ""
    frames: int
    duration_s: Rounded


class SearchHit(Record):
    """`t_s` counts from the start of the clip, or without one from the start of the drive."""

    clip: str | None
    t_s: Rounded
    label: str
    kind: str
    drive_id: str | None
    score: Rounded
    seq: int
    timestamp: Seconds


class SearchResult(Record):
    hits: list[SearchHit]


class DriveNode(Record):
    """`t_s` counts from the start of the drive. Only cues have `confirmed`, and only once it is known."""

    id: int
    role: Literal["cue", "observation"]
    kind: str
    t_s: Rounded
    label: str
    confirmed: bool | None = None


class DriveEdge(Record):
    source: int
    target: int
    relation: Literal["confirmed_by", "contradicted_by"]
    lag_s: Rounded


class DriveGraph(Record):
    drive_id: str | None = None
    robot: str | None = None
    phase: Phase = "none"
    started_at: Seconds | None = None
    duration_s: Rounded = 0.0
    distance_cm: Centimetres = 0.0
    coupling: Rounded | None = None
    climax: DriveNode | None = None
    match_rate: Rounded | None = None
    cross_track_rms_cm: Centimetres | None = None
    cross_track_max_cm: Centimetres | None = None
    nodes: list[DriveNode] = []
    edges: list[DriveEdge] = []
    nodes_cut: int = 0
    why_line: str = "No robot has driven yet."


class DriveTrack(Record):
    drive_id: str
    robot: str
    playfield: str
    columns: list[str]
    rows: list[list[float | None]]

"""What callers say of takes, and what they get back. Lengths are centimetres."""

from typing import Annotated, Literal

from pydantic import Field

from aprilcam.model.records import Centimetres, Record, Seconds

MAX_TOPICS = 100

TakeState = Literal["recording", "complete", "interrupted"]
TakeName = Annotated[str, Field(max_length=100, description="Letters, digits, spaces and . _ -, as trial-3.")]
Pictures = Annotated[bool, Field(description="Also each camera's JPEGs: about 250 MB a minute a camera.")]
Topics = Annotated[
    list[Annotated[str, Field(max_length=200)]],
    Field(max_length=MAX_TOPICS, description="Other ROS topics, such as /robot/odom or /*/odom."),
]
Start = Annotated[float, Field(ge=0, le=1e6)]
Span = Annotated[float, Field(gt=0, le=60)]
Rate = Annotated[float, Field(gt=0, le=60)]


class TakeRobot(Record):
    name: str
    poses: int
    distance_cm: Centimetres
    mean_speed: Centimetres
    max_speed: Centimetres
    gaps: int
    longest_gap_s: Seconds


class TakeSummary(Record):
    name: str
    path: str
    state: TakeState
    started_at: Seconds
    duration_s: Seconds = 0.0
    frames: int = 0
    size_bytes: int = 0
    pictures: bool = False
    robots: list[TakeRobot] = []
    problems: list[str] = []


class TakeTrack(Record):
    playfield: str
    rows: list[list[float | None]]


class TakePoses(Record):
    columns: list[str]
    robots: dict[str, TakeTrack]

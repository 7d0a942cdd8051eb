"""What callers get back about features, robots and the distances between them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from aprilcam.model.documents.base import Coordinate
from aprilcam.model.records import Centimetres, Point, Radians, Record, Seconds

FeatureKind = Literal["dot", "rectangle", "april_tag", "aruco_tag"]
Condition = Literal["arrived", "entered", "left", "stopped", "moving", "seen", "lost"]
FollowerState = Literal["idle", "driving", "arrived", "blocked", "stale"]

MAX_WAIT_S = 300.0
ARRIVED_CM = 1.0

Phrase = Annotated[str, Field(max_length=200)]
Timeout = Annotated[float, Field(ge=0, le=MAX_WAIT_S, allow_inf_nan=False)]
Tolerance = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Position(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    x: Coordinate
    y: Coordinate


class PlaceAsked(Record):
    """A Place as a request carries it."""

    name: Phrase | None
    position: _Position

    @property
    def reference(self) -> str | tuple[float, float]:
        return (self.position.x, self.position.y) if self.name is None else self.name


class Feature(Record):
    name: str
    slug: str
    kind: FeatureKind
    position: Point
    color: str | None = None
    cardinal: str | None = None
    size: str | None = None
    id: int | None = None
    width_cm: Centimetres | None = None
    height_cm: Centimetres | None = None
    diameter_cm: Centimetres | None = None


class Robot(Record):
    """A lost robot keeps its last pose, and `age_s` says how old that is."""

    name: str
    playfield: str
    seen: bool
    status: Literal["seen", "lost"]
    world: Point | None = None
    yaw_rad: Radians | None = None
    heading_rad: Radians | None = None
    speed: Centimetres | None = None
    turn_rate_rad_s: Radians | None = None
    timestamp: Seconds | None = None
    age_s: Seconds | None = None
    world_z: Centimetres | None = None
    roll_rad: Radians | None = None
    pitch_rad: Radians | None = None


class Place(Record):
    name: str | None = None
    kind: Literal["robot", "annotation", "feature", "point"]
    position: Point
    yaw_rad: Radians | None = None


class Measurement(Record):
    distance_cm: Centimetres
    bearing_rad: Radians | None
    turn_rad: Radians | None
    start: Place
    end: Place


class PlannedRoute(Record):
    found: bool
    robot: str
    points: list[Point] = []
    length_cm: Centimetres | None = None
    path: str | None = None
    blocked_by: list[str] = []
    reason: str | None = None
    note: str | None = None


class FollowerStatus(Record):
    robot: str
    state: FollowerState
    detail: str


class Waited(Record):
    met: bool
    timed_out: bool
    waited_s: Seconds
    robot: Robot
    distance_cm: Centimetres | None = None
    reason: str | None = None

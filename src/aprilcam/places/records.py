"""What callers get back about features, robots and the distances between them."""

from typing import Literal

from aprilcam.records import Centimetres, Point, Radians, Record, Seconds

FeatureKind = Literal["dot", "rectangle", "april_tag", "aruco_tag"]
Condition = Literal["arrived", "entered", "left", "stopped", "moving", "seen", "lost"]

MAX_WAIT_S = 300.0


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


class Waited(Record):
    met: bool
    timed_out: bool
    waited_s: Seconds
    robot: Robot
    distance_cm: Centimetres | None = None
    reason: str | None = None

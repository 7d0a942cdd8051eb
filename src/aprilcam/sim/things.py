"""What can stand on the simulated table."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from aprilcam.model.tags import Family, TagId
from aprilcam.sim.space import FreePose

_SMALLEST_SIDE_CELLS = 6
LYING_CM = 0.2  # the middle of a sloping or curled marker is up to this far above the ground


def wrapped(angle: float) -> float:
    return math.pi - (math.pi - angle) % math.tau


class Pose(NamedTuple):
    x: float
    y: float
    yaw_rad: float = 0.0

    def carrying(self, x: float, y: float, yaw_rad: float = 0.0) -> Pose:
        """The world pose of something fixed at (x forward, y left) on this body."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose(self.x + x * cos - y * sin, self.y + x * sin + y * cos, wrapped(self.yaw_rad + yaw_rad))

    def driven(self, speed_cm_s: float, turn_rad_s: float, seconds: float) -> Pose:
        half_turn = turn_rad_s * seconds / 2
        chord = speed_cm_s * seconds * (math.sin(half_turn) / half_turn if half_turn else 1.0)
        return self.carrying(chord * math.cos(half_turn), chord * math.sin(half_turn), 2 * half_turn)


Script = Callable[[float], Pose | None]  # None while the thing is off the table
Flight = Callable[[float], FreePose | None]


@dataclass(frozen=True)
class SimTag:
    """On a robot the position is its mount; elsewhere it is in the world. Yaw is where the front faces."""

    family: Family
    number: int
    size_cm: float = 5.0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw_rad: float = 0.0
    margin_cells: float = 1.0
    dictionary: str | None = None
    pitch_rad: float = 0.0
    roll_rad: float = 0.0

    @property
    def id(self) -> TagId:
        return TagId(self.family, self.number)

    @property
    def reach_cm(self) -> float:
        """From the centre to the paper's corner, whatever the dictionary."""
        return self.size_cm * (1 + 2 * self.margin_cells / _SMALLEST_SIDE_CELLS) / math.sqrt(2)

    @property
    def pose(self) -> FreePose:
        return FreePose(self.x, self.y, self.z, self.roll_rad, self.pitch_rad, self.yaw_rad)

    @property
    def lowest_cm(self) -> float:
        """No corner of the paper is lower."""
        upright = math.cos(self.pitch_rad) * math.cos(self.roll_rad)
        return self.z - self.reach_cm * math.sqrt(1 - upright**2)


@dataclass(frozen=True)
class SimRobot:
    """Follows its script or flight; without either it wanders until it is first commanded."""

    tags: tuple[SimTag, ...]
    name: str = ""
    radius_cm: float = 0.0  # 0 fits the tags
    cruise_cm_s: float = 15.0
    start: Pose | None = None
    script: Script | None = None
    colour: str = "#30343c"
    flight: Flight | None = None  # in place of a script, for a body that leaves the ground
    free: bool = False  # what its robots document says; true of any body with a flight
    shape: Literal["rover", "drone", "cube"] = "rover"  # a cube's half side is `radius_cm`

    def __post_init__(self) -> None:
        fitting = max(math.hypot(tag.x, tag.y) + 1.05 * tag.reach_cm for tag in self.tags)
        object.__setattr__(self, "tags", tuple(self.tags))
        object.__setattr__(self, "free", self.free or self.flight is not None)
        object.__setattr__(self, "name", self.name or str(self.tags[0].id))
        object.__setattr__(self, "radius_cm", self.radius_cm or fitting)

    @property
    def deck_cm(self) -> float:
        return min(tag.lowest_cm for tag in self.tags)

    @property
    def scripted(self) -> bool:
        return bool(self.script or self.flight)


def tagged_robot(
    number: int,
    family: Family = "apriltag",
    *,
    size_cm: float = 5.0,
    height_cm: float = 10.0,
    margin_cells: float = 1.0,
    **fields: Any,
) -> SimRobot:
    return SimRobot((SimTag(family, number, size_cm, z=height_cm, margin_cells=margin_cells),), **fields)


@dataclass(frozen=True)
class Occluder:
    """A flat shape over the table that touches nothing; a hand unless told otherwise."""

    script: Script
    length_cm: float = 18.0
    width_cm: float = 10.0
    height_cm: float = 25.0
    colour: str = "#c9967a"
    oval: bool = True


class RobotState(NamedTuple):
    x: float
    y: float
    yaw_rad: float
    vx: float
    vy: float
    turn_rad_s: float

    @property
    def speed(self) -> float:
        return math.hypot(self.vx, self.vy)

"""What can stand on the simulated table."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from aprilcam.model.tags import Family, TagId

_SMALLEST_SIDE_CELLS = 6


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

    @property
    def id(self) -> TagId:
        return TagId(self.family, self.number)

    @property
    def reach_cm(self) -> float:
        """From the centre to the paper's corner, whatever the dictionary."""
        return self.size_cm * (1 + 2 * self.margin_cells / _SMALLEST_SIDE_CELLS) / math.sqrt(2)

    def carried_by(self, body: Pose) -> SimTag:
        x, y, yaw_rad = body.carrying(self.x, self.y, self.yaw_rad)
        return replace(self, x=x, y=y, yaw_rad=yaw_rad)


@dataclass(frozen=True)
class SimRobot:
    """Follows its script; without one it wanders until it is first commanded."""

    tags: tuple[SimTag, ...]
    name: str = ""
    radius_cm: float = 0.0  # 0 fits the tags
    cruise_cm_s: float = 15.0
    start: Pose | None = None
    script: Script | None = None
    colour: str = "#30343c"

    def __post_init__(self) -> None:
        fitting = max(math.hypot(tag.x, tag.y) + 1.05 * tag.reach_cm for tag in self.tags)
        object.__setattr__(self, "name", self.name or str(self.tags[0].id))
        object.__setattr__(self, "radius_cm", self.radius_cm or fitting)

    @property
    def deck_cm(self) -> float:
        return min(tag.z for tag in self.tags)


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


class PlacedTag(NamedTuple):
    tag: SimTag  # in world coordinates
    robot: str | None

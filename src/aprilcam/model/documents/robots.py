"""Which tags ride on which robots, and where."""

import re
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field, model_validator

from aprilcam.model.documents.base import AnyCase, Coordinate, Document, Length, Name, Section, TagNumber
from aprilcam.model.names import ros_name
from aprilcam.model.tags import Family, TagId

MAX_MOUNTS = 5000
Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z][A-Za-z0-9_]*(/[A-Za-z][A-Za-z0-9_]*)*$", max_length=200)]


class Mount(Section):
    name: Name | None = None
    family: Annotated[Family, AnyCase]
    number: TagNumber
    mount_x: Coordinate = 0.0
    mount_y: Coordinate = 0.0
    mount_z: Coordinate | None = None  # None is unknown, which is not the same as on the floor
    mount_yaw_rad: float = 0.0
    size_cm: Length | None = None
    free: bool = False
    mount_pitch_rad: float = 0.0
    mount_roll_rad: float = 0.0
    mount_sigma_cm: Length | None = None  # how well a free body's tag is placed on it
    radius_cm: Length | None = None
    label: Annotated[str, Field(max_length=200)] | None = None
    cmd_vel_topic: Topic | None = None
    joy_topic: Topic | None = None

    @model_validator(mode="after")
    def _angles_in_radians(self) -> "Mount":
        for key in ("mount_yaw_rad", "mount_pitch_rad", "mount_roll_rad"):
            if abs(angle := getattr(self, key)) > 6.3:
                raise ValueError(f"{key} is {angle:g}, more than a turn: give it in radians")
        return self

    @property
    def tag(self) -> TagId:
        return TagId(self.family, self.number)

    @property
    def robot(self) -> str:
        return self.name or str(self.tag)


class Robots(Document):
    kind: ClassVar[str] = "robots"

    robots: list[Mount] = Field(default_factory=list, max_length=MAX_MOUNTS)
    tag_size_cm: Length | None = None  # of tags with no size_cm, for poses in three dimensions

    @model_validator(mode="after")
    def _no_clashes(self) -> "Robots":
        if self.model_extra and "robots" not in self.model_fields_set:
            raise ValueError("robots: is missing")
        tags: set[TagId] = set()
        by_topic: dict[str, str] = {}
        for mount in self.robots:
            if mount.tag in tags:
                raise ValueError(f"robots: {mount.family} {mount.number} is listed twice")
            tags.add(mount.tag)
            other = by_topic.setdefault(ros_name(mount.robot), mount.robot)
            if other != mount.robot:
                raise ValueError(f"robots: {other!r} and {mount.robot!r} would share one topic")
        owners = {str(mount.tag): ros_name(mount.robot) for mount in self.robots}
        for topic, name in by_topic.items():
            if re.fullmatch(r"(apriltag|aruco)_\d+", topic) and owners.get(topic) != topic:
                raise ValueError(f"robots: the name {name!r} belongs to another tag")
        return self

    @cached_property
    def by_tag(self) -> dict[TagId, Mount]:
        return {mount.tag: mount for mount in self.robots}

    @cached_property
    def by_robot(self) -> dict[str, list[Mount]]:
        mounts: dict[str, list[Mount]] = {}
        for mount in self.robots:
            mounts.setdefault(mount.robot, []).append(mount)
        return mounts

    @cached_property
    def free_bodies(self) -> dict[str, list[Mount]]:
        """A robot is free if any of its tags says so."""
        return {name: mounts for name, mounts in self.by_robot.items() if any(each.free for each in mounts)}

    def radius_of(self, robot: str) -> float | None:
        return max((each.radius_cm for each in self.by_robot.get(robot, ()) if each.radius_cm), default=None)

    def label_of(self, robot: str) -> str | None:
        return next((each.label for each in self.by_robot.get(robot, ()) if each.label), None)

    def name_of(self, tag: TagId) -> str:
        mount = self.by_tag.get(tag)
        return mount.robot if mount else str(tag)

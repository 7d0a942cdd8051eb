"""One playfield's robots, drawings and features, found by what a caller calls them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aprilcam.errors import RobotNotSeen, UnknownPlace
from aprilcam.field.annotations.outlines import outline
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.places.features import features_of
from aprilcam.field.places.records import Measurement, Place, Robot
from aprilcam.field.places.regions import Region, region_of
from aprilcam.field.places.robot_names import RobotNames, only_match, some_of
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.places.where import where
from aprilcam.model.documents.playfield import Playfield
from aprilcam.model.documents.robots import Robots
from aprilcam.model.records import Point
from aprilcam.model.rotations import wrapped

_NUMBER = r"\s*([-+]?\d{1,6}(?:\.\d*)?)\s*"
_POINT_PHRASE = re.compile(rf"[\[(]?{_NUMBER},{_NUMBER}[\])]?")

Reference = str | Sequence[float]


@dataclass(frozen=True)
class Destination:
    locate: Callable[[], Place]  # asked anew each time, since a robot moves
    region: Region | None = None


@dataclass(frozen=True)
class Scene:
    playfield: Playfield
    mounts: Robots
    annotations: Sequence[Annotation]
    sightings: Sightings

    @property
    def names(self) -> RobotNames:
        return RobotNames(self.playfield, self.mounts, self.sightings.names(self.playfield.name))

    def robots(self) -> list[Robot]:
        return [self.robot(name) for name in self.names.known]

    def robot(self, name: str) -> Robot:
        return self.sightings.robot(self.playfield.name, name)

    def target(self, reference: Reference) -> Destination:
        if not isinstance(reference, str):
            return _fixed(None, "point", reference)
        if point := _POINT_PHRASE.fullmatch(reference.strip()):
            return _fixed(None, "point", [float(value) for value in point.groups()])
        drawn = self.drawn(reference)
        # A drawing with the id "7" is a closer match for "7" than the robot that carries tag 7.
        if (name := self.names.find(reference)) and (name == reference or not drawn):
            return Destination(lambda: self.robot_place(name))
        if drawn:
            key = only_match(reference, [each.full_name for each in drawn])
            shape = drawn[0].shape
            if shape.type == "gate":
                return _fixed(key, "annotation", [(a + b) / 2 for a, b in zip(*shape.points, strict=True)])
            region = region_of(shape)
            return _fixed(key, "annotation", region.centre if region else outline(shape)[-1], region)
        if features := where(self.playfield, reference):
            only_match(reference, [feature.slug for feature in features])
            at = features[0].position
            return _fixed(features[0].slug, "feature", (at.x, at.y), region_of(features[0]))
        raise UnknownPlace(
            f"nothing on {self.playfield.name} is called {reference!r}; robots: {some_of(self.names.known)}; "
            f"annotations: {some_of([each.full_name for each in self.annotations])}; "
            f"features: {some_of([feature.slug for feature in features_of(self.playfield)])}; or give [x, y]"
        )

    def measure(self, start: Reference, end: Reference) -> Measurement:
        first, second = self.target(start).locate(), self.target(end).locate()
        east, north = second.position.x - first.position.x, second.position.y - first.position.y
        bearing = wrapped(math.atan2(north, east)) if east or north else None
        turn = None if bearing is None or first.yaw_rad is None else wrapped(bearing - first.yaw_rad)
        return Measurement(
            distance_cm=math.hypot(east, north), bearing_rad=bearing, turn_rad=turn, start=first, end=second
        )

    def drawn(self, phrase: Reference) -> list[Annotation]:
        in_full = [each for each in self.annotations if each.full_name == phrase]
        return in_full or [each for each in self.annotations if each.id == phrase]

    def robot_place(self, name: str) -> Place:
        robot = self.robot(name)
        if robot.world is None:
            raise RobotNotSeen(f"{name} has not been seen on {self.playfield.name}")
        if not robot.seen:
            last = f"({robot.world.x:.1f}, {robot.world.y:.1f})"
            raise RobotNotSeen(f"{name} is lost; it was last seen {robot.age_s:.1f} s ago at {last}")
        return Place(name=name, kind="robot", position=robot.world, yaw_rad=robot.yaw_rad)


def _fixed(name: str | None, kind: str, at: Sequence[float], region: Region | None = None) -> Destination:
    place = Place.model_validate({"name": name, "kind": kind, "position": Point(x=at[0], y=at[1])})
    return Destination(lambda: place, region)

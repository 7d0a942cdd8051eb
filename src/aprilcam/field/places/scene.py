"""One playfield's robots, drawings and features, found by what a caller calls them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aprilcam.errors import InvalidArgument, RobotNotSeen, UnknownPlace, UnknownRobot, listing
from aprilcam.field.annotations.outlines import outline
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.places.features import features_of
from aprilcam.field.places.records import Measurement, Place, Robot
from aprilcam.field.places.regions import Region, region_of
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.places.where import where
from aprilcam.model.documents.playfield import Playfield
from aprilcam.model.documents.robots import Robots
from aprilcam.model.names import ros_name
from aprilcam.model.records import Point
from aprilcam.model.tags import FAMILIES, TagId

_TAG_PHRASE = re.compile(r"(?:the )?(april[ _-]?tag|aruco|robot|tag|)[ _:#-]*(\d{1,5})")
_NUMBER = r"\s*([-+]?\d{1,6}(?:\.\d*)?)\s*"
_POINT_PHRASE = re.compile(rf"[\[(]?{_NUMBER},{_NUMBER}[\])]?")
_MOST_LISTED = 20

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

    def robot_names(self) -> list[str]:
        """Registered robots and any others ever seen, without the former names of renamed tags."""
        registered = {mount.robot for mount in self.mounts.robots}
        seen = self.sightings.names(self.playfield.name)
        return sorted(registered | {name for name in seen if name in self._names_meant(name)})

    def robots(self) -> list[Robot]:
        return [self.robot(name) for name in self.robot_names()]

    def robot(self, name: str) -> Robot:
        return self.sightings.robot(self.playfield.name, name)

    def robot_name(self, phrase: str, may_be_new: bool = False) -> str:
        if name := self._known_robot(phrase):
            return name
        if may_be_new and (names := self._names_meant(phrase)):
            return names[0]
        raise UnknownRobot(
            f"no robot {phrase!r} on {self.playfield.name}; robots: {_some(self.robot_names())}"
        )

    def target(self, reference: Reference) -> Destination:
        if not isinstance(reference, str):
            return _fixed(None, "point", reference)
        if point := _POINT_PHRASE.fullmatch(reference.strip()):
            return _fixed(None, "point", [float(value) for value in point.groups()])
        drawn = self._drawn(reference)
        # A drawing with the id "7" is a closer match for "7" than the robot that carries tag 7.
        if (name := self._known_robot(reference)) and (name == reference or not drawn):
            return Destination(lambda: self._robot_place(name))
        if drawn:
            key = _only(reference, [f"{each.layer}/{each.id}" for each in drawn])
            region = region_of(drawn[0].shape)
            return _fixed(key, "annotation", region.centre if region else outline(drawn[0].shape)[-1], region)
        if features := where(self.playfield, reference):
            _only(reference, [feature.slug for feature in features])
            at = features[0].position
            return _fixed(features[0].slug, "feature", (at.x, at.y), region_of(features[0]))
        raise UnknownPlace(
            f"nothing on {self.playfield.name} is called {reference!r}; robots: {_some(self.robot_names())}; "
            f"annotations: {_some([f'{each.layer}/{each.id}' for each in self.annotations])}; "
            f"features: {_some([feature.slug for feature in features_of(self.playfield)])}; or give [x, y]"
        )

    def measure(self, start: Reference, end: Reference) -> Measurement:
        first, second = self.target(start).locate(), self.target(end).locate()
        east, north = second.position.x - first.position.x, second.position.y - first.position.y
        bearing = _wrapped(math.atan2(north, east)) if east or north else None
        turn = None if bearing is None or first.yaw_rad is None else _wrapped(bearing - first.yaw_rad)
        return Measurement(
            distance_cm=math.hypot(east, north), bearing_rad=bearing, turn_rad=turn, start=first, end=second
        )

    def _names_meant(self, phrase: str) -> list[str]:
        """The robots that "7", "robot 7" or "aruco 7" could be."""
        match = _TAG_PHRASE.fullmatch(phrase.strip().lower())
        if not match:
            return []
        families = [family for family in FAMILIES if family[:2] == match[1][:2]] or FAMILIES
        tags = [TagId(family, int(match[2])) for family in families]
        riding = [tag for tag in tags if tag in self.mounts.by_tag or tag not in self.playfield.markers]
        return list(dict.fromkeys(map(self.mounts.name_of, riding)))

    def _known_robot(self, phrase: str) -> str | None:
        names = self.robot_names()
        if phrase in names:
            return phrase
        spelled = [name for name in names if ros_name(name).lower() == ros_name(phrase.strip()).lower()]
        matches = spelled or [name for name in self._names_meant(phrase) if name in names]
        return _only(phrase, matches) if matches else None

    def _drawn(self, phrase: str) -> list[Annotation]:
        in_full = [each for each in self.annotations if f"{each.layer}/{each.id}" == phrase]
        return in_full or [each for each in self.annotations if each.id == phrase]

    def _robot_place(self, name: str) -> Place:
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


def _only(phrase: str, matches: list[str]) -> str:
    if len(matches) > 1:
        raise InvalidArgument(f"{phrase!r} could be any of {_some(matches)}; name one")
    return matches[0]


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return listing(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _wrapped(angle: float) -> float:
    return math.pi - (math.pi - angle) % math.tau

"""Which robot a caller means: "rover", "Red_Bot", "7", "robot 7" or "aruco 7"."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from aprilcam.errors import InvalidArgument, UnknownRobot, first_few
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.names import ros_name
from aprilcam.model.tags import FAMILIES, TagId

_TAG_PHRASE = re.compile(r"(?:the )?(april[ _-]?tag|aruco|robot|tag|)[ _:#-]*(\d{1,5})")
_MOST_LISTED = 20


@dataclass(frozen=True)
class RobotNames:
    playfield: Playfield
    mounts: Robots
    seen: Collection[str] = ()

    @cached_property
    def known(self) -> list[str]:
        """Registered robots and any others seen, without the former names of renamed tags."""
        registered = self.mounts.by_robot.keys()
        return sorted(
            registered | {name for name in set(self.seen) - registered if name in self._meant(name)}
        )

    def find(self, phrase: str) -> str | None:
        if phrase in self.known:
            return phrase
        spelled = [name for name in self.known if ros_name(name).lower() == ros_name(phrase.strip()).lower()]
        matches = spelled or [name for name in self._meant(phrase) if name in self.known]
        return only_match(phrase, matches) if matches else None

    def require(self, phrase: str, may_be_new: bool = False) -> str:
        """With `may_be_new`, a tag that is yet to come into view will do."""
        if name := self.find(phrase):
            return name
        if may_be_new and (names := self._meant(phrase)):
            return names[0]
        raise UnknownRobot(f"no robot {phrase!r:.80} on {self.playfield.name}; robots: {some_of(self.known)}")

    def _meant(self, phrase: str) -> list[str]:
        match = _TAG_PHRASE.fullmatch(phrase.strip().lower())
        if not match:
            return []
        families = [family for family in FAMILIES if family[:2] == match[1][:2]] or FAMILIES
        tags = [TagId(family, int(match[2])) for family in families]
        riding = [tag for tag in tags if tag in self.mounts.by_tag or tag not in self.playfield.markers]
        return list(dict.fromkeys(map(self.mounts.name_of, riding)))


class RobotChoice:
    """The robot that a reader asked for. It may be yet to come into view, and may be renamed."""

    def __init__(self, phrase: str, names: RobotNames) -> None:
        self._phrase = phrase
        self.name = names.require(phrase, may_be_new=True)
        self.update(names)

    def update(self, names: RobotNames) -> str:
        if self.name not in names.known:
            self.name = names.require(self._phrase, may_be_new=True)
        if self.name in names.known:
            mounts = names.mounts.by_robot.get(self.name)
            self._phrase = str(mounts[0].tag) if mounts else self.name
        return self.name


def renames(before: Robots, after: Robots) -> dict[str, str]:
    """Each name that no tag carries any more, and what its robot is now called."""
    pairs = [(before.name_of(tag), after.name_of(tag)) for tag in {**before.by_tag, **after.by_tag}]
    unchanged = {old for old, new in pairs if old == new}
    return {old: new for old, new in reversed(pairs) if old not in unchanged}


def only_match(phrase: str, matches: list[str]) -> str:
    if len(matches) > 1:
        raise InvalidArgument(f"{phrase!r} could be any of {some_of(matches)}; name one")
    return matches[0]


def some_of(names: list[str]) -> str:
    return first_few(sorted(names), _MOST_LISTED) or "none"

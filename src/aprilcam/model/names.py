"""Names of cameras, playfields and robots, which also become parts of topics, frames and file names."""

import re
from collections.abc import Iterable

from aprilcam.errors import InvalidArgument

MAX_NAME_LENGTH = 64
_NAME = re.compile(r"[A-Za-z](?:[-_]?[A-Za-z0-9])*")


def checked_name(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH or not _NAME.fullmatch(name):
        raise ValueError(
            f"{name[:80]!r} cannot be part of a ROS topic: start with a letter, then use up to "
            f"{MAX_NAME_LENGTH} unaccented letters and digits, joined by single - or _"
        )
    return name


def ros_name(name: str) -> str:
    return name.replace("-", "_")


def refuse_collision(kind: str, name: str, existing: Iterable[str]) -> None:
    for other in existing:
        if other != name and ros_name(other) == ros_name(name):
            raise InvalidArgument(
                f"{kind} {name!r} and {other!r} would share the topic name {ros_name(name)}"
            )

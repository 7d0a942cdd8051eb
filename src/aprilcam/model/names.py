"""Names of cameras, playfields and robots, which also become parts of topics, frames and file names."""

import re
import socket
from collections.abc import Iterable

from aprilcam.errors import InvalidArgument

DEFAULT_NAMESPACE = "/aprilcam"
MAX_NAME_LENGTH = 64
MAX_NAMESPACE_LENGTH = 100
_NAME = re.compile(r"[A-Za-z](?:[-_]?[A-Za-z0-9])*")
_NAMESPACE = re.compile(r"/|(?:/[A-Za-z](?:_?[A-Za-z0-9])*)+")


def checked_name(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH or not _NAME.fullmatch(name):
        raise ValueError(
            f"{name[:80]!r} cannot be part of a ROS topic: start with a letter, then use up to "
            f"{MAX_NAME_LENGTH} unaccented letters and digits, joined by single - or _"
        )
    return name


def checked_namespace(namespace: str) -> str:
    """With the leading slash that people leave out."""
    absolute = "/" + namespace.strip("/")
    if len(absolute) > MAX_NAMESPACE_LENGTH or not _NAMESPACE.fullmatch(absolute):
        raise InvalidArgument(
            f"{namespace[:80]!r} is not a ROS namespace: write it like /table_2, with letters, digits and _"
        )
    return absolute


def ros_name(name: str) -> str:
    return name.replace("-", "_")


def refuse_collision(kind: str, name: str, existing: Iterable[str]) -> None:
    for other in existing:
        if other != name and ros_name(other) == ros_name(name):
            raise InvalidArgument(
                f"{kind} {name!r} and {other!r} would share the topic name {ros_name(name)}"
            )


def host_token() -> str:
    """This machine's name, as far as a topic can hold it."""
    return re.sub(r"[^A-Za-z0-9]", "", socket.gethostname())

"""A tag is a playfield's marker or rides on a robot, never both."""

from collections.abc import Iterable

from aprilcam.errors import InvalidArgument
from aprilcam.model.documents.playfield import Playfield
from aprilcam.model.documents.robots import Mount


def refuse_mounted_markers(playfields: Iterable[Playfield], mounts: Iterable[Mount]) -> None:
    markers = {tag: playfield.name for playfield in playfields for tag in playfield.markers}
    for mount in mounts:
        if mount.tag in markers:
            robot = f"the robot {mount.name!r}" if mount.name else "a robot"
            raise InvalidArgument(
                f"{mount.family} {mount.number} cannot be both a marker of the playfield "
                f"{markers[mount.tag]!r} and a tag on {robot}: give the robot another tag, or take this one "
                "out of the playfield or the mounts"
            )

"""Whose path a drawing is."""

from collections.abc import Iterable
from contextlib import suppress

from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.board import Drawing
from aprilcam.field.places.robot_names import RobotNames


def paths_by_robot(drawings: Iterable[Drawing], names: RobotNames) -> dict[str, Drawing]:
    """The latest path whose layer names the robot, or whose id is its exact name.

    An id such as "7" names no robot, since people number their paths.
    """
    paths = sorted(
        (each for each in drawings if each.annotation.shape.type == "path"), key=lambda it: it.drawn_at
    )
    owners: dict[str, str | None] = {}
    for layer in {each.annotation.layer for each in paths}:
        with suppress(InvalidArgument):  # two robots carry that number
            owners[layer] = names.find(layer)
    owned = {}
    for path in paths:
        drawn = path.annotation
        if robot := owners.get(drawn.layer) or (drawn.id if drawn.id in names.known else None):
            owned[robot] = path
    return owned

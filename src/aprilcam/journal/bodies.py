"""How much room robots take, and what a stuck one is up against."""

import cmath
from collections.abc import Callable, Mapping
from typing import NamedTuple

from aprilcam.field.routes.rules import DEFAULT_TAG_SIZE_CM, footprint_cm, least_radius_cm
from aprilcam.model.documents import Robots

PERSONAL_SPACE_IN_TAG_SIZES = 1.5
_MARGIN_CM = 1.0
_AHEAD_RAD = 1.3


class BodySize(NamedTuple):
    least_cm: float  # robots that are this near must be touching
    personal_space_cm: float
    most_cm: float  # robots that are further apart cannot be


def size_of(mounts: Robots, robot: str) -> BodySize:
    if radius := mounts.radius_of(robot):
        return BodySize(radius, radius + _MARGIN_CM, radius + _MARGIN_CM)
    tags = (mount.size_cm for mount in mounts.by_robot.get(robot, ()) if mount.size_cm)
    least, tag_cm = least_radius_cm(mounts, robot), max(tags, default=DEFAULT_TAG_SIZE_CM)
    space = max(PERSONAL_SPACE_IN_TAG_SIZES * tag_cm, least + _MARGIN_CM)
    return BodySize(least, space, 1.5 * footprint_cm(mounts, robot))


def is_ahead(push: complex, offset: complex) -> bool:
    return push != 0 and abs(cmath.phase(offset / push)) < _AHEAD_RAD


def robot_in_the_way(
    size: Callable[[str], BodySize], places: Mapping[str, complex], robot: str, push: complex
) -> str | None:
    reach = size(robot).most_cm
    offsets = {other: at - places[robot] for other, at in places.items() if other != robot}
    touching = [
        other
        for other, offset in offsets.items()
        if is_ahead(push, offset) and abs(offset) <= reach + size(other).most_cm
    ]
    return min(touching, key=lambda other: abs(offsets[other]), default=None)


def is_at_edge(size_cm: tuple[float, float], at: complex, reach_cm: float, push: complex) -> bool:
    return any(
        abs((at / outward).real - side / 2) <= reach_cm and is_ahead(push, outward)
        for outward, side in zip((1, 1j, -1, -1j), size_cm * 2, strict=True)
    )

"""What the planner, the follower and the journal must agree on."""

import math
import re

from aprilcam.field.annotations.records import Annotation
from aprilcam.model.documents import Robots

DEFAULT_TAG_SIZE_CM = 5.0
# A robot is at least as wide as its tag's paper, and is usually not much wider.
_LEAST_RADIUS_IN_TAG_SIZES = 1.0
_LIKELY_RADIUS_IN_TAG_SIZES = 1.3
REMEMBER_LOST_S = 10.0  # until then a robot that is out of view is taken to be covered, not lifted away


def footprint_cm(mounts: Robots, robot: str) -> float:
    """The radius to keep clear: its `radius_cm`, else a guess from its tags."""
    return mounts.radius_of(robot) or _radius_from_tags(mounts, robot, _LIKELY_RADIUS_IN_TAG_SIZES)


def least_radius_cm(mounts: Robots, robot: str) -> float:
    return mounts.radius_of(robot) or _radius_from_tags(mounts, robot, _LEAST_RADIUS_IN_TAG_SIZES)


def _radius_from_tags(mounts: Robots, robot: str, tag_sizes: float) -> float:
    reaches = (
        math.hypot(mount.mount_x, mount.mount_y) + tag_sizes * (mount.size_cm or DEFAULT_TAG_SIZE_CM)
        for mount in mounts.by_robot.get(robot, ())
    )
    return max(reaches, default=tag_sizes * DEFAULT_TAG_SIZE_CM)


def is_keep_out(annotation: Annotation) -> bool:
    named = any("keepout" in re.sub(r"[\W_]", "", name.lower()) for name in (annotation.layer, annotation.id))
    return named and annotation.shape.type in ("polygon", "circle")

"""Where each tag's corners lie on its body."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.checks import tag_label
from aprilcam.errors import listing
from aprilcam.geometry.plane import Reals
from aprilcam.geometry.space import UNIT_CORNERS, rotations_of
from aprilcam.model.command import COMMAND
from aprilcam.model.documents import Mount, Robots
from aprilcam.model.tags import TagId

_RULER_SIGMA_CM = 0.1


@dataclass(frozen=True)
class Face:
    body: str
    corners: Reals  # 4 x 3
    mount_variance: float = 0.0
    size_variance: float = 0.0


def mount_pose(mount: Mount) -> tuple[float, ...]:
    """x, y, z, roll, pitch and yaw."""
    place = mount.mount_x, mount.mount_y, mount.mount_z or 0.0
    return *place, mount.mount_roll_rad, mount.mount_pitch_rad, mount.mount_yaw_rad


def placed_tags(mounts: Sequence[Mount]) -> set[TagId]:
    """The tags whose places on their body are known.

    No two tags lie in one place, so equal mounts say nothing. If none is known,
    the first tag is the body's origin.
    """
    counts = Counter(map(mount_pose, mounts))
    return {mount.tag for mount in mounts if counts[mount_pose(mount)] == 1} or {mounts[0].tag}


def corners_on_body(mount: Mount, size_cm: float) -> Reals:
    pose = mount_pose(mount)
    corners: Reals = size_cm * UNIT_CORNERS @ rotations_of(pose[3:]).T + pose[:3]
    return corners


class BodyShapes:
    def __init__(self, robots: Robots) -> None:
        self.robots = robots
        self.faces: dict[TagId, Face] = {}
        self.problems: list[str] = []
        for name, mounts in robots.free_bodies.items():
            self._add(name, mounts)

    def _add(self, name: str, mounts: list[Mount]) -> None:
        placed, unsized, unplaced = placed_tags(mounts), [], []
        for mount in mounts:
            size, sigma = mount.size_cm or self.robots.tag_size_cm, mount.mount_sigma_cm
            if size is None:
                unsized.append(tag_label(mount.tag))
            elif mount.tag not in placed:
                unplaced.append(tag_label(mount.tag))
            else:
                of_place = (sigma or (_RULER_SIGMA_CM if len(placed) > 1 else 0.0)) ** 2
                corners = corners_on_body(mount, size)
                self.faces[mount.tag] = Face(name, corners, of_place, ((sigma or 0.0) / size) ** 2)
        if unsized:
            self.problems.append(
                f"free body {name} gets no pose from {listing(unsized):.120}: "
                "its height is read from its size, so give size_cm"
            )
        if unplaced:
            self.problems.append(
                f"free body {name} gets no pose from {listing(unplaced):.120}, whose place on it is unknown: "
                f"turn it in view during `{COMMAND} tags calibrate {name}`"
            )

    def lone_face(self, tag: TagId) -> Face | None:
        """For a camera with no playfield, where any tag of known size is a body."""
        mount = self.robots.by_tag.get(tag)
        size = (mount and mount.size_cm) or self.robots.tag_size_cm
        # The space keeps the name apart from every robot's.
        return Face(tag_label(tag), size * UNIT_CORNERS) if size else None

    @property
    def any_sized(self) -> bool:
        return bool(self.robots.tag_size_cm) or any(mount.size_cm for mount in self.robots.robots)


def face_rotations(corners: Reals) -> Reals:
    """Of N x 4 x 3 squares, with x to the front, y to the left and z out of the face."""
    front, left = np.moveaxis(UNIT_CORNERS[:, :2].T @ corners, -2, 0)
    axes = np.stack([front, left, np.cross(front, left)], axis=-1)
    rotations: Reals = axes / np.linalg.norm(axes, axis=-2, keepdims=True)
    return rotations

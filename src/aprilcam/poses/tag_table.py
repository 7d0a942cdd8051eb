"""What the documents say about the tags in a frame, as arrays in the order of its detections."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aprilcam.calibration.calibration_samples import fixed_markers
from aprilcam.geometry.plane import Indices, Points, Reals
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.tags import Detections, Family, TagId

# Per-tag state lives in arrays indexed by slot. Rows to be ignored are given this one.
SPARE_SLOT = 0
_MOUNT = np.dtype(
    [("offset", "c16"), ("rotation", "c16"), ("height", "f8"), ("size", "f8"), ("is_marker", "?")], align=True
)
_MARKER, _UNMOUNTED = (0, 1, 0, np.nan, True), (0, 1, np.nan, np.nan, False)


@dataclass(frozen=True, eq=False)
class Lineup:
    """A row for each detection of a frame. The same object is reused while the same tags are in view."""

    tags: list[TagId]
    names: list[str | None]  # None for a field marker
    slots: Indices
    slot_count: int  # of the whole table
    offsets: Points  # mount_x + i mount_y
    mount_rotations: Points  # exp(-i mount_yaw_rad): turns the tag's heading into the robot's
    heights: Reals  # NaN where unknown; 0 for a marker
    sizes: Reals  # NaN where unknown
    marker_rows: Indices
    off_plane_rows: frozenset[int]  # of free bodies, and of markers on walls or posts
    robot_rows: Indices  # of robots that keep to the table
    robot_names: list[str]
    copies: dict[TagId, list[int]]  # the rows of each tag that is in view more than once
    field_corners: tuple[complex, complex]  # south-west and north-east


class TagTable:
    def __init__(
        self, playfield: Playfield | None, robots: Robots, earlier: "TagTable | None" = None
    ) -> None:
        """Tags keep the slots they had in `earlier`, and with them their motion."""
        self.robots, self.markers = robots, fixed_markers(playfield, robots)
        self._field_corners = _corners_of(playfield)
        self._off_plane = {mount.tag for mounts in robots.free_bodies.values() for mount in mounts}
        self._off_plane |= {tag for tag, marker in self.markers.items() if marker.z}
        self._slots: dict[tuple[Family, int], int] = {}
        self._tags: list[TagId] = [TagId("apriltag", -1)]
        self._names: list[str | None] = [None]
        self._mounts = np.zeros(1, _MOUNT)
        self._last: tuple[list[Family], list[int], Lineup] | None = None
        if earlier and len(earlier._tags) > 1:
            self._add(earlier._tags[1:])

    def lineup(self, detections: Detections) -> Lineup:
        families, numbers = detections.families, detections.numbers.tolist()
        if self._last is None or self._last[1] != numbers or self._last[0] != families:
            self._last = list(families), numbers, self._line_up(list(zip(families, numbers, strict=True)))
        return self._last[2]

    def _line_up(self, keys: list[tuple[Family, int]]) -> Lineup:
        known = self._slots
        if new := [TagId(*key) for key in dict.fromkeys(keys) if key not in known]:
            self._add(new)
        slots = [known[key] for key in keys]
        tags, names = [self._tags[slot] for slot in slots], [self._names[slot] for slot in slots]
        copies: dict[TagId, list[int]] = {}
        if len(set(slots)) < len(slots):
            for row, tag in enumerate(tags):
                copies.setdefault(tag, []).append(row)
        slot_array = np.array(slots, np.intp)
        mounts, free = self._mounts.take(slot_array), self.robots.free_bodies
        robot_rows = [row for row, name in enumerate(names) if name and name not in free]
        return Lineup(
            tags,
            names,
            slot_array,
            len(self._tags),
            mounts["offset"],
            mounts["rotation"],
            mounts["height"],
            mounts["size"].copy(),
            mounts["is_marker"].nonzero()[0],
            frozenset(row for row, tag in enumerate(tags) if tag in self._off_plane),
            np.array(robot_rows, np.intp),
            [name for name in names if name and name not in free],
            {tag: rows for tag, rows in copies.items() if len(rows) > 1},
            self._field_corners,
        )

    def _add(self, tags: list[TagId]) -> None:
        mounts: list[tuple[complex, ...]] = []
        for tag in tags:
            self._slots[tag] = len(self._tags)
            self._tags.append(tag)
            self._names.append(None if tag in self.markers else self.robots.name_of(tag))
            if mount := self.robots.by_tag.get(tag):
                offset, rotation = complex(mount.mount_x, mount.mount_y), np.exp(-1j * mount.mount_yaw_rad)
                height = np.nan if mount.mount_z is None else mount.mount_z
                mounts.append((offset, rotation, height, mount.size_cm or np.nan, False))
            else:
                mounts.append(_MARKER if tag in self.markers else _UNMOUNTED)
        self._mounts = np.append(self._mounts, np.array(mounts, _MOUNT))


def with_slots(states: NDArray[Any], count: int, **initial: float) -> NDArray[Any]:
    """Records by slot, lengthened if need be. New ones are zero but for the named fields."""
    if count <= len(states):
        return states
    more = np.zeros((count, *states.shape[1:]), states.dtype)
    for name, value in initial.items():
        more[name] = value
    return np.concatenate([states, more])


def _corners_of(playfield: Playfield | None) -> tuple[complex, complex]:
    """Wide enough for the markers too, in case the origin is not in the middle."""
    half = complex(playfield.width_cm, playfield.height_cm) / 2 if playfield else 0j
    markers = playfield.markers.values() if playfield else ()
    places = np.array([half, -half, *(complex(marker.x, marker.y) for marker in markers)])
    return complex(places.real.min(), places.imag.min()), complex(places.real.max(), places.imag.max())

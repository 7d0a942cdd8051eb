"""What the documents say about the tags in a frame, as arrays in the order of its detections."""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.calibration_samples import fixed_markers
from aprilcam.geometry.plane import Indices, Points, Reals
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.tags import Detections, Family, TagId

# Per-tag state lives in arrays indexed by slot. Rows that must leave no trace are sent to this one.
SPARE_SLOT = 0


@dataclass(frozen=True, eq=False)
class Lineup:
    """Mostly the same object from one frame to the next."""

    tags: list[TagId]
    names: list[str | None]  # None for a field marker
    slots: Indices
    offsets: Points
    unturn: Points
    heights: Reals  # NaN where unknown; 0 for a marker
    sizes: Reals  # NaN where unknown
    marker_rows: Indices
    robot_rows: Indices
    robot_names: list[str]
    copies: dict[TagId, list[int]]


class TagTable:
    def __init__(
        self, playfield: Playfield | None, robots: Robots, earlier: "TagTable | None" = None
    ) -> None:
        """Tags keep the slots they had in `earlier`, and with them their motion."""
        self.robots, self.markers = robots, fixed_markers(playfield, robots)
        self._slots: dict[tuple[Family, int], int] = {}
        self._tags: list[TagId] = [TagId("apriltag", -1)]
        self._names: list[str | None] = [None]
        self._facts = np.zeros((1, 5), np.complex128)
        self._last: tuple[list[Family], list[int], Lineup] | None = None
        if earlier and earlier.slot_count > 1:
            self._enrol(earlier._tags[1:])

    @property
    def slot_count(self) -> int:
        return len(self._tags)

    def lineup(self, detections: Detections) -> Lineup:
        families, numbers = detections.families, detections.numbers.tolist()
        if self._last is None or self._last[1] != numbers or self._last[0] != families:
            self._last = list(families), numbers, self._line_up(list(zip(families, numbers, strict=True)))
        return self._last[2]

    def _line_up(self, keys: list[tuple[Family, int]]) -> Lineup:
        known = self._slots
        if new := [TagId(*key) for key in dict.fromkeys(keys) if key not in known]:
            self._enrol(new)
        slots = [known[key] for key in keys]
        tags, names = [self._tags[slot] for slot in slots], [self._names[slot] for slot in slots]
        copies: dict[TagId, list[int]] = {}
        if len(set(slots)) < len(slots):
            for row, tag in enumerate(tags):
                copies.setdefault(tag, []).append(row)
        slot_array = np.array(slots, np.intp)
        offsets, unturn, heights, sizes, is_marker = self._facts.take(slot_array, axis=0).T
        return Lineup(
            tags,
            names,
            slot_array,
            offsets,
            unturn,
            heights.real,
            sizes.real,
            is_marker.nonzero()[0],
            (is_marker == 0).nonzero()[0],
            [name for name in names if name],
            {tag: rows for tag, rows in copies.items() if len(rows) > 1},
        )

    def _enrol(self, tags: list[TagId]) -> None:
        facts: list[tuple[complex, ...]] = []
        for tag in tags:
            self._slots[tag] = len(self._tags)
            self._tags.append(tag)
            self._names.append(None if tag in self.markers else self.robots.name_of(tag))
            if mount := self.robots.by_tag.get(tag):
                offset, unturn = complex(mount.mount_x, mount.mount_y), np.exp(-1j * mount.mount_yaw_rad)
                height = np.nan if mount.mount_z is None else mount.mount_z
                facts.append((offset, unturn, height, mount.size_cm or np.nan, 0))
            else:
                facts.append((0, 1, 0, np.nan, 1) if tag in self.markers else (0, 1, np.nan, np.nan, 0))
        self._facts = np.vstack([self._facts, facts])

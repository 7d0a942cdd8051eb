"""Decides which row of a frame stands for a tag that appears twice."""

import numpy as np

from aprilcam.geometry.plane import Indices, Points
from aprilcam.model.tags import TagId
from aprilcam.poses.duplicates import DuplicateResolver
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup


class SlotAssigner:
    def __init__(self) -> None:
        self._duplicates: DuplicateResolver[TagId] = DuplicateResolver()
        self._last: Points = np.zeros(0, np.complex128)

    def slots(self, lineup: Lineup, centres: Points, stamp: float) -> Indices:
        """Each row's slot, or SPARE_SLOT for an extra copy. With no duplicates, `lineup.slots` itself."""
        if lineup.slot_count > len(self._last):
            self._last = np.append(self._last, np.full(lineup.slot_count, np.nan))
        slots = lineup.slots
        if lineup.copies or self._duplicates.conflicts:
            self._duplicates.expire(stamp)
            slots = slots.copy()
            single = {tag: [row] for row, tag in enumerate(lineup.tags) if tag in self._duplicates.conflicts}
            for tag, rows in (single | lineup.copies).items():
                slot = slots[rows[0]]
                slots[rows] = SPARE_SLOT
                last = None if np.isnan(self._last[slot]) else complex(self._last[slot])
                # Guessing which copy of a marker is the surveyed one could spoil a calibration.
                if last is not None or lineup.names[rows[0]]:
                    chosen = self._duplicates.follow(tag, centres[rows].tolist(), last, stamp)
                    if chosen is not None:
                        slots[rows[chosen]] = slot
        self._last[slots] = centres
        return slots

"""In one calibrated camera's frames, gives each robot's slot to the copy of its tag that is on the robot."""

import math
from dataclasses import replace

from aprilcam.calibration.calibration import Calibration
from aprilcam.geometry.plane import Indices, Points
from aprilcam.model.tags import TagId
from aprilcam.poses.copies import Copy, CopyChooser
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup


class RobotCopies:
    def __init__(self) -> None:
        self._chooser: CopyChooser[TagId] = CopyChooser()
        self._lineup: Lineup | None = None
        self._earlier_sizes: dict[TagId, float] = {}
        self._revision = 0
        self.reassigned: list[int] = []  # the slots that went to another copy in the last frame

    def slots(
        self,
        lineup: Lineup,
        slots: Indices,
        corners: Points,
        calibration: Calibration,
        stamp: float,
        before: PlacedFrame | None,
    ) -> Indices:
        """`slots` were assigned from pixels alone. They stand for markers, and are replaced for robots."""
        chooser, earlier, self._lineup = self._chooser, self._lineup, lineup
        self.reassigned = []
        if lineup is earlier and slots is lineup.slots and not chooser.conflicts:
            return slots

        def copy_in(row: int) -> Copy:
            copy = Copy.of(lineup, row, calibration.camera.from_nadir(corners[row]), calibration)
            return replace(copy, earlier_size=self._earlier_sizes.get(lineup.tags[row], math.nan))

        if before and before.lineup is not lineup:
            self._note_departures(before, set(lineup.tags))
        chooser.expire(stamp)
        rows = lineup.robot_rows
        known = set(earlier.tags) if earlier else set()
        contested: dict[TagId, list[int]] = {}
        for row in rows.tolist():
            tag = lineup.tags[row]
            sized = lineup.sizes[row] > 0 or lineup.heights[row] > 0 or tag in self._earlier_sizes
            copy = copy_in(row) if sized and tag not in known else None
            if tag in lineup.copies or tag in chooser.conflicts or (copy and all(copy.misfit([copy]))):
                contested.setdefault(tag, []).append(row)
        if not contested and slots is lineup.slots:
            return slots
        slots = slots.copy()
        slots[rows] = lineup.slots[rows]
        for tag, its_rows in contested.items():
            last = None if tag in chooser.conflicts else _last_place(tag, before)
            chosen = chooser.choose(tag, list(map(copy_in, its_rows)), last, stamp)
            if chooser.conflicts[tag].switched:
                self.reassigned.append(int(lineup.slots[its_rows[0]]))
            slots[[row for index, row in enumerate(its_rows) if index != chosen]] = SPARE_SLOT
        return slots

    def _note_departures(self, before: PlacedFrame, present: set[TagId]) -> None:
        if before.revision != self._revision:
            self._revision, self._earlier_sizes = before.revision, {}
        for row in before.robots()[0].tolist():
            tag = before.lineup.tags[row]
            if tag not in present:
                self._earlier_sizes.pop(tag, None)
                # A raised tag that had a pose beside the field has been confirmed there.
                if (copy := Copy.seen_in(before, row)).on_field or before.lineup.heights[row] > 0:
                    self._earlier_sizes[tag] = copy.size_on_floor


def _last_place(tag: TagId, frame: PlacedFrame | None) -> complex | None:
    if frame is None or frame.placed is None or frame.lineup.tags.count(tag) != 1:
        return None
    return Copy.seen_in(frame, frame.lineup.tags.index(tag)).place

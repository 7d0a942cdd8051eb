"""Notices a robot that has been lifted, by its tag looking larger than usual, and places it by that size."""

import numpy as np

from aprilcam.calibration import uncertainty as part
from aprilcam.calibration.checks import tag_label
from aprilcam.geometry.plane import Indices, Points, Reals, as_pairs
from aprilcam.poses.kernels.common import PLACE, YAW, Records
from aprilcam.poses.kernels.lifting import FRAMES_TO_CONFIRM, LIFTED, RISE, USUAL_SIZE, compare_sizes
from aprilcam.poses.placing import Placed
from aprilcam.poses.tag_table import Lineup, with_slots

_FRAMES_BETWEEN_UPDATES = 4


class LiftWatch:
    def __init__(self) -> None:
        self.lifted: set[str] = set()  # robots
        self.rising_rows: list[int] = []  # of the last frame: lifted, or perhaps on the way
        self._states: Records = np.zeros(0, USUAL_SIZE)  # by slot
        self._camera_height = 0.0
        self._learned = 0, False
        self._frames = 0

    def forget(self) -> None:
        self._states, self.lifted = np.zeros(0, USUAL_SIZE), set()

    def forget_slots(self, slots: list[int]) -> None:
        for slot in slots:
            self._states[slot : slot + 1] = 0

    def correct(
        self, lineup: Lineup, slots: Indices, rows: Indices, centres: Points, placed: Placed, stamp: float
    ) -> None:
        """`rows` are those of the robots that keep to the table."""
        if abs(placed.calibration.camera.height - self._camera_height) > 0.01 * self._camera_height:
            self._camera_height = placed.calibration.camera.height
            self.forget()
        if (learned := (len(placed.calibration.leans), placed.calibration.readout.rolling)) != self._learned:
            # Undoing a lean or a shear changes the size that a tag is given.
            self._learned = learned
            self._states[self._states["larger"] == 0] = 0
        self.rising_rows = []
        if not len(rows):
            return
        self._states, self._frames = with_slots(self._states, lineup.slot_count), self._frames + 1
        rises = np.empty(len(rows), RISE)
        notable = compare_sizes(
            self._states, rows, slots, placed.floor_corners, placed.noise, placed.shrinks,
            placed.height_known, placed.height_applied, lineup.sizes, placed.calibration.size_gain, stamp,
            self._frames % _FRAMES_BETWEEN_UPDATES == 0, rises,
        )  # fmt: skip
        if notable or self.lifted:
            self._name_lifted(lineup, rows, self._states["larger"][slots[rows]])
        if notable:
            self.rising_rows = rows[rises["rising"]].tolist()
            changed = rises["sigma"] > 0
            _raise(placed, rows[changed], centres, rises["scale"][changed], rises["sigma"][changed])

    def _name_lifted(self, lineup: Lineup, rows: Indices, frames: Indices) -> None:
        counts = [(lineup.names[row] or "", count) for row, count in zip(rows, frames.tolist(), strict=True)]
        up = {name for name, count in counts if count >= FRAMES_TO_CONFIRM}
        self.lifted = (self.lifted | up) - {name for name, count in counts if not count}

    def wrong_sizes(self, lineup: Lineup, placed: Placed) -> dict[str, str]:
        """A note for each tag in view that cannot be as large as its size_cm says."""
        notes = {}
        for row in (~placed.height_applied & (lineup.sizes > 0)).nonzero()[0].tolist():
            slot, declared, name = lineup.slots[row], lineup.sizes[row], tag_label(lineup.tags[row])
            if slot < len(self._states) and self._states["count"][slot]:
                measured = self._states["size"][slot] / placed.calibration.size_gain
                if measured < declared * (1 - LIFTED):
                    notes[name] = (
                        f"{name} has size_cm {declared:g}, but measures {measured:.1f} cm if it lies on the "
                        "table and less if it is raised, so its height is not known: give the black "
                        "square's size, without its margin, or give mount_z"
                    )
        return notes


def _raise(placed: Placed, rows: Indices, centres: Points, scales: Reals, sigmas: Reals) -> None:
    middles, lifted, shrinks = (
        placed.floor_corners[rows].mean(axis=1),
        scales != 1,
        placed.shrinks[rows] * scales,
    )
    placed.poses[PLACE, rows] -= middles * (placed.shrinks[rows] - shrinks)
    placed.shrinks[rows] = shrinks
    errors = as_pairs(middles * shrinks * sigmas)
    placed.covariances[rows, :2, :2] += errors[:, :, None] * errors[:, None, :]
    nadirs = placed.calibration.uncertainty.at(centres[rows])[:, part.NADIR].reshape(-1, 3, 3)
    placed.covariances[rows] += nadirs * (lifted * (1 - shrinks) ** 2)[:, None, None]
    placed.noise[PLACE, rows] += lifted * 2 * placed.noise[YAW, rows] * np.abs(middles) ** 2
    placed.height_known = placed.height_known.copy()  # other frames share it
    placed.height_known[rows[lifted]] = False

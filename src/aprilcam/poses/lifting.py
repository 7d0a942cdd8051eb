"""Notices a robot that has been lifted, by its tag looking larger than usual, and places it by that size.

Sizes here are as projected onto the floor. A lean or a rolling shutter stretches a tag along one direction
only, so a tag has risen only if it is larger in every direction.
"""

from dataclasses import replace

import numpy as np

from aprilcam.calibration import uncertainty as part
from aprilcam.calibration.checks import tag_label
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, Indices, Points, Reals, as_pairs
from aprilcam.poses.motion import PLACE, YAW
from aprilcam.poses.placing import Placed
from aprilcam.poses.tag_table import Lineup

# As shares of the usual size. Between the first two the pose stays, and its covariance covers the rise.
_UNCHANGED, _LIFTED = 0.005, 0.03
_LIFTED_AT_ANY_TILT = 0.15
_SIZE_SIGMA, _MOST_SHEAR = 0.005, 0.02
_WRONG_SIZE = 0.05
_MEMORY, _FRAMES_BETWEEN_UPDATES, _FRAMES_TO_CONFIRM = 100, 4, 4
_FORGOTTEN_S = 30.0  # a tag that has been away for this long may have been printed anew
_STATE = np.dtype([("size", "f8"), ("count", "f8"), ("seen_at", "f8"), ("larger", "i8"), ("smaller", "i8")])


class LiftWatch:
    def __init__(self) -> None:
        self.lifted: set[str] = set()  # robots
        self.rising_rows: list[int] = []  # of the last frame: lifted, or perhaps on the way
        self._states = np.zeros(0, _STATE)  # by slot
        self._camera_height = 0.0
        self._learned = 0, False
        self._frames = 0

    def forget(self) -> None:
        self._states, self.lifted = np.zeros(0, _STATE), set()

    def forget_slots(self, slots: list[int]) -> None:
        for slot in slots:
            self._states[slot : slot + 1] = 0

    def corrected(
        self, lineup: Lineup, slots: Indices, rows: Indices, centres: Points, placed: Placed, stamp: float
    ) -> Placed:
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
            return placed
        slots = slots[rows]
        if (needed := int(slots.max()) + 1) > len(self._states):
            self._states = np.append(self._states, np.zeros(needed, _STATE))
        states = self._states.take(slots)
        middles, fronts, lefts = (placed.floor_corners[rows] @ CENTRE_FRONT_LEFT).T
        means, stretches = np.abs(fronts - 1j * lefts) / 2, np.abs(fronts + 1j * lefts) / 2
        # Across the line of sight, which a tilt changes least.
        outward = np.exp(-1j * np.angle(middles))
        widths = np.hypot((fronts * outward).imag, (lefts * outward).imag)
        ages = np.abs(stamp - states["seen_at"])
        fresh = (states["count"] == 0) | (ages > _FORGOTTEN_S)
        if fresh.any():
            states[fresh] = 0
            # A first sighting has no velocity to undo its shear, and a size that starts too small stays so.
            generous = widths + np.minimum(2 * stretches, _MOST_SHEAR * widths)
            states["size"][fresh], states["count"][fresh] = generous[fresh], 1
        states["seen_at"] = stamp
        noise = np.sqrt(placed.noise[YAW][rows]) * 4
        growths = widths / states["size"] - 1
        least = (means - stretches) / states["size"] - 1 - noise
        lifted = (least > np.where(states["larger"], _LIFTED / 2, _LIFTED)) | (
            growths > _LIFTED_AT_ANY_TILT + noise
        )
        states["larger"] = (states["larger"] + 1) * lifted
        self.rising_rows = rows[lifted | (least > _UNCHANGED)].tolist()
        self._frames += 1
        if self._frames % _FRAMES_BETWEEN_UPDATES == 0:
            _learn(states, widths, growths, noise)
        self._states[slots] = states
        if self.lifted or lifted.any():
            self._name_lifted(lineup, rows, states["larger"])
        # A tag that looked too large from the start is either lifted or smaller than its size_cm says.
        declared = lineup.sizes[rows] * placed.calibration.size_gain
        oversizes = (states["size"] * placed.shrinks[rows] / declared - 1 - noise) * placed.height_known[rows]
        doubts = np.fmax(least - _UNCHANGED, (oversizes > _WRONG_SIZE) * oversizes / 2)
        changed = (lifted | (doubts > 0)) & (placed.height_known[rows] | ~placed.height_applied[rows])
        if not changed.any():
            return placed
        sigmas = np.where(lifted, _SIZE_SIGMA + noise / 2 + stretches / means, doubts)
        scales = np.where(lifted, 1 / (1 + growths), 1.0)
        return _raised(placed, rows[changed], centres, middles[changed], scales[changed], sigmas[changed])

    def _name_lifted(self, lineup: Lineup, rows: Indices, frames: Indices) -> None:
        counts = [(lineup.names[row] or "", count) for row, count in zip(rows, frames.tolist(), strict=True)]
        up = {name for name, count in counts if count >= _FRAMES_TO_CONFIRM}
        self.lifted = (self.lifted | up) - {name for name, count in counts if not count}

    def wrong_sizes(self, lineup: Lineup, placed: Placed) -> dict[str, str]:
        """A note for each tag in view that cannot be as large as its size_cm says."""
        notes = {}
        for row in (~placed.height_applied & (lineup.sizes > 0)).nonzero()[0].tolist():
            slot, declared, name = lineup.slots[row], lineup.sizes[row], tag_label(lineup.tags[row])
            if slot < len(self._states) and self._states["count"][slot]:
                measured = self._states["size"][slot] / placed.calibration.size_gain
                if measured < declared * (1 - _LIFTED):
                    notes[name] = (
                        f"{name} has size_cm {declared:g}, but measures {measured:.1f} cm if it lies on the "
                        "table and less if it is raised, so its height is not known: give the black "
                        "square's size, without its margin, or give mount_z"
                    )
        return notes


def _learn(states: np.ndarray, widths: Reals, growths: Reals, noise: Reals) -> None:
    """A tag that stays smaller than usual was first seen in a hand, and has been put down."""
    states["smaller"] = (states["smaller"] + 1) * (growths < -_LIFTED - noise)
    states["count"][states["smaller"] >= _FRAMES_TO_CONFIRM] = 0
    usual = (growths < _UNCHANGED + noise) & (states["smaller"] == 0) & (states["count"] > 0)
    states["count"] = np.minimum(states["count"] + usual, _MEMORY)
    states["size"] += usual * (widths - states["size"]) / np.maximum(states["count"], 1)


def _raised(
    placed: Placed, rows: Indices, centres: Points, middles: Points, scales: Reals, sigmas: Reals
) -> Placed:
    poses, covariances, noise = placed.poses.copy(), placed.covariances.copy(), placed.noise.copy()
    shrinks, known, lifted = placed.shrinks.copy(), placed.height_known.copy(), scales != 1
    shrinks[rows] *= scales
    rises = placed.shrinks[rows] - shrinks[rows]
    poses[PLACE, rows] -= middles * rises
    errors = as_pairs(middles * shrinks[rows] * sigmas)
    covariances[rows, :2, :2] += errors[:, :, None] * errors[:, None, :]
    nadirs = placed.calibration.uncertainty.at(centres[rows])[:, part.NADIR].reshape(-1, 3, 3)
    covariances[rows] += nadirs * (lifted * (1 - shrinks[rows]) ** 2)[:, None, None]
    noise[PLACE, rows] += lifted * 2 * noise[YAW, rows] * np.abs(middles) ** 2
    known[rows[lifted]] = False
    return replace(
        placed, poses=poses, covariances=covariances, noise=noise, shrinks=shrinks, height_known=known
    )

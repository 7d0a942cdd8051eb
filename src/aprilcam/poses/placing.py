"""Puts one frame's tags in the world through one calibration."""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import View
from aprilcam.calibration.lean import Levelling
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.poses.kernels.common import PLACE, Records
from aprilcam.poses.kernels.placing import HIGHEST_LIFT, MOUNTING, SIZE_MEMORY, place
from aprilcam.poses.kernels.table import flatten
from aprilcam.poses.tag_table import Lineup, with_slots

# The error of mount_z is taken to be 0.4 of the survey's: it is measured alike, over a shorter length.
_MOUNT_Z_CM_PER_SURVEY_MM = 0.04
_UNKNOWN_HEIGHT_SIGMA_CM = 6.0


@dataclass
class Placed:
    """Completed in place by the steps of its own frame, and only read after that."""

    poses: Points  # 2 x N: place, then yaw; NaN for a tag that the camera model does not reach
    covariances: Reals  # N x 3 x 3
    noise: Reals  # 2 x N variances: the part of the error that changes from frame to frame
    floor_corners: Points  # relative to the nadir
    shrinks: Reals  # scales the floor corners to where they are at the tag's height
    height_applied: Flags
    height_known: Flags  # applied, and not read from the size
    camera: CameraModel  # the calibration's, after any drift
    calibration: Calibration
    # Under a rolling shutter: when each tag was seen, and how far its pose was carried to the stamp.
    delays: Reals | None = None
    carried: Points | None = None

    @property
    def nadir(self) -> complex:
        return self.camera.nadir

    def corners(self, rows: Indices) -> Points:
        corners: Points = self.nadir + self.floor_corners[rows] * self.shrinks[rows, None]
        if self.carried is not None:
            places, (moves, turns) = self.poses[PLACE, rows, None], self.carried[:, rows, None]
            corners = places + (corners + moves - places) * np.exp(1j * turns)
        return corners


@dataclass(frozen=True)
class _Mountings:
    lineup: Lineup
    camera_height: float
    rows: Records
    applied: Flags


class Placer:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._mountings: _Mountings | None = None
        self._levelling: tuple[Lineup, Levelling | None] | None = None
        table = calibration.table
        self._table: Reals | None = None
        if table:
            mean_lift = np.dot(table.terms, table.means)
            self._table = np.array([*table.centre, *table.half_size, *table.terms, mean_lift])
        self.forget_sizes()

    def amend(self, calibration: Calibration) -> None:
        """Takes up what has been learned since, of the same camera at the same place."""
        self.calibration, self._levelling = calibration, None

    def forget_sizes(self) -> None:
        self._size_memories: Records = np.zeros(0, SIZE_MEMORY)

    def place(
        self, lineup: Lineup, slots: Indices, corners: Points, centres: Points, sigmas: Reals, view: View
    ) -> Placed:
        camera, calibration, mountings = view.camera, self.calibration, self._mountings
        if (
            not mountings
            or mountings.lineup is not lineup
            or abs(camera.height / mountings.camera_height - 1) > 1e-4
        ):
            mountings = self._mountings = self._mountings_of(lineup, camera.height)
        self._size_memories = with_slots(self._size_memories, lineup.slot_count)
        floor = camera.from_nadir(corners)
        if self._table is not None:
            flatten(
                mountings.rows, slots, self._size_memories, floor, camera.nadir, camera.height, self._table
            )
        floor, count = self._levelled(lineup, floor, camera.height), len(slots)
        placed = Placed(
            np.empty((2, count), np.complex128), np.empty((count, 3, 3)), np.empty((2, count)), floor,
            np.empty(count), np.empty(count, bool), mountings.applied, camera, calibration,
        )  # fmt: skip
        place(
            mountings.rows, slots, self._size_memories, corners, floor, sigmas,
            calibration.uncertainty.at(centres), camera.nadir, calibration.corner_sigma_px / 2,
            view.floor_variance, view.lift_variance,
            placed.poses, placed.covariances, placed.noise, placed.shrinks, placed.height_applied,
        )  # fmt: skip
        return placed

    def _levelled(self, lineup: Lineup, floor: Points, height: float) -> Points:
        if self._levelling is None or self._levelling[0] is not lineup:
            known = {lean.tag: lean.slope for lean in self.calibration.leans}
            slopes = [
                known.get(tag, 0j) if name else 0j
                for tag, name in zip(lineup.tags, lineup.names, strict=True)
            ]
            self._levelling = lineup, Levelling.of(np.array(slopes)) if any(slopes) else None
        levelling = self._levelling[1]
        return levelling.apply(floor, height) if levelling else floor

    def _mountings_of(self, lineup: Lineup, height: float) -> _Mountings:
        calibration, lifts = self.calibration, lineup.heights / height
        applied = (lifts == 0) | ((lifts < HIGHEST_LIFT) & calibration.located)
        lifts = np.where(np.isnan(lifts), _UNKNOWN_HEIGHT_SIGMA_CM / height, lifts)
        slips = (lifts != 0) * _MOUNT_Z_CM_PER_SURVEY_MM * calibration.error_mm
        rows = np.zeros(len(lifts), MOUNTING)
        rows["offset"], rows["rotation"] = lineup.offsets, lineup.mount_rotations
        rows["size"] = np.where(applied, np.nan, lineup.sizes * calibration.size_gain)
        rows["lift"], rows["applied"] = lifts, applied
        # Where the height is not applied, the whole lift counts as error.
        rows["lift_sigma"] = np.where(applied, np.hypot(slips, calibration.marker_lift_cm) / height, lifts)
        return _Mountings(lineup, height, rows, applied)

"""Puts one frame's tags in the world through one calibration.

A tag's `lift` is its height as a share of the camera's, and its `shrink` is 1 - lift.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import uncertainty as part
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import View
from aprilcam.calibration.lean import Levelling
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, Flags, Indices, Points, Reals
from aprilcam.poses.motion import PLACE, YAW
from aprilcam.poses.tag_table import Lineup

HIGHEST_LIFT = 0.95  # of the camera's height
# The error of mount_z is taken to be 0.4 of the survey's: it is measured alike, over a shorter length.
_MOUNT_Z_CM_PER_SURVEY_MM = 0.04
_UNKNOWN_HEIGHT_SIGMA_CM = 6.0
_APPARENT_SIZE_SIGMA = 0.003
_SIZE_MEMORY_FRAMES = 30
# Motion is filtered as if no picture were steadier than this, or a still robot would seem to creep.
_LEAST_JITTER_PX = 0.01
# A tag cannot look smaller than it would on the floor: beyond this its size_cm is wrong.
_LOWEST_LIFT = -0.02
# Whatever stretches a tag, such as a lean or a shutter not yet learned, turns and enlarges it about as much.
_ERROR_PER_STRETCH = 0.8


@dataclass(frozen=True)
class Placed:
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
class _Heights:
    lineup: Lineup
    shrinks: Reals
    applied: Flags
    lift_sigmas: Reals
    weights: Reals
    by_size: Indices
    camera_height: float


class Placer:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._camera = calibration.camera
        self._uncertainty = calibration.uncertainty
        self._heights: _Heights | None = None
        self._size_memory = np.zeros((2, 0))  # by slot: the mean lift, and how many frames it averages
        self._levelling: tuple[Lineup, Levelling | None] | None = None

    def amend(self, calibration: Calibration) -> None:
        """Takes up what has been learned since, of the same camera at the same place."""
        self.calibration, self._levelling = calibration, None

    def forget_sizes(self) -> None:
        self._size_memory = np.zeros((2, 0))

    def place(
        self, lineup: Lineup, slots: Indices, corners: Points, centres: Points, sigmas: Reals, view: View
    ) -> Placed:
        self._camera = view.camera
        if self._heights and abs(self._camera.height / self._heights.camera_height - 1) > 1e-4:
            self._heights = None
        if self._heights is None or self._heights.lineup is not lineup:
            self._heights = self._heights_of(lineup)
        heights = self._heights
        floor = self._camera.from_nadir(corners)
        if table := self.calibration.table:
            shrinks = heights.shrinks[:, None]
            floor *= 1 - table.lifts(floor * shrinks + self._camera.nadir) / shrinks
        floor = self._levelled(lineup, floor)
        middles, fronts, lefts = (floor @ CENTRE_FRONT_LEFT).T
        edges = fronts - 1j * lefts
        lengths = np.abs(edges)
        misshapes = np.abs(fronts + 1j * lefts) * _ERROR_PER_STRETCH / lengths
        sigmas = np.maximum(sigmas, self.calibration.corner_sigma_px / 2)
        yaw_sigmas = 2 * np.maximum(sigmas, _LEAST_JITTER_PX) / np.abs(corners[:, 0] - corners[:, 2])
        if len(heights.by_size):
            heights = self._read_from_sizes(heights, slots, middles, fronts, lefts, yaw_sigmas)
            heights.lift_sigmas[heights.by_size] = np.hypot(heights.lift_sigmas, misshapes)[heights.by_size]
        facing = edges * lineup.mount_rotations / lengths
        arms = lineup.offsets * facing
        poses = np.empty((2, len(slots)), np.complex128)
        poses[PLACE] = middles * heights.shrinks - arms + self._camera.nadir
        poses[YAW] = np.arctan2(facing.imag + 0.0, facing.real)

        weights = heights.weights.copy()
        weights[:, 0, part.PER_SQUARE_PIXEL] = (sigmas * heights.shrinks) ** 2
        covariances = (weights @ self._uncertainty.at(centres)).reshape(-1, 3, 3)
        # Two more sources of error: the tag's height, and its yaw, which swings the robot about it.
        sources = np.zeros((len(slots), 2, 2), np.complex128)
        sources[:, 0, 0] = middles * heights.lift_sigmas
        yaw_errors = np.hypot(yaw_sigmas, misshapes)
        sources[:, 1, 0], sources[:, 1, 1] = arms * (-1j * yaw_errors), yaw_errors
        factors = sources.view(np.float64)[..., :3]
        covariances += factors.transpose(0, 2, 1) @ factors
        if view.floor_variance:
            drift = view.floor_variance + view.lift_variance * (1 - heights.shrinks) ** 2
            covariances.reshape(-1, 9)[:, :5:4] += drift[:, None]
        noise = np.empty((2, len(slots)))
        noise[YAW] = yaw_sigmas * yaw_sigmas
        noise[PLACE] = noise[YAW] * (lengths * lengths * 0.125 + np.abs(arms) ** 2)
        if len(heights.by_size):
            noise[PLACE] += noise[YAW] * np.abs(middles) ** 2 * self._size_noise(heights, slots)
        return Placed(
            poses, covariances, noise, floor, heights.shrinks, heights.applied, self._heights.applied,
            self._camera, self.calibration,
        )  # fmt: skip

    def _levelled(self, lineup: Lineup, floor: Points) -> Points:
        if self._levelling is None or self._levelling[0] is not lineup:
            known = {lean.tag: lean.slope for lean in self.calibration.leans}
            slopes = [
                known.get(tag, 0j) if name else 0j
                for tag, name in zip(lineup.tags, lineup.names, strict=True)
            ]
            self._levelling = lineup, Levelling.of(np.array(slopes)) if any(slopes) else None
        levelling = self._levelling[1]
        return levelling.apply(floor, self._camera.height) if levelling else floor

    def _heights_of(self, lineup: Lineup) -> _Heights:
        height = self._camera.height
        lifts = lineup.heights / height
        applied = (lifts == 0) | ((lifts < HIGHEST_LIFT) & self.calibration.located)
        lifts = np.where(np.isnan(lifts), _UNKNOWN_HEIGHT_SIGMA_CM / height, lifts)
        weights = np.zeros((len(lifts), 1, part.PARTS))
        weights[:, 0, : part.PER_SQUARE_PIXEL] = lifts[:, None] ** np.arange(3)
        # Where the height is not applied, the whole lift counts as error.
        slips = (lifts != 0) * _MOUNT_Z_CM_PER_SURVEY_MM * self.calibration.error_mm
        lift_sigmas = np.where(applied, np.hypot(slips, self.calibration.marker_lift_cm) / height, lifts)
        by_size = (~applied & (lineup.sizes > 0)).nonzero()[0]
        return _Heights(lineup, 1 - lifts * applied, applied, lift_sigmas, weights, by_size, height)

    def _read_from_sizes(
        self, heights: _Heights, slots: Indices, middles: Points, fronts: Points, lefts: Points, noise: Reals
    ) -> _Heights:
        """A tag looks larger the nearer it is to the camera, which gives its lift with no height known."""
        rows, slots = heights.by_size, slots[heights.by_size]
        if (needed := int(slots.max()) + 1) > self._size_memory.shape[1]:
            self._size_memory = np.pad(self._size_memory, ((0, 0), (0, needed)))
        # Measured across the line of sight, since along it a tag that is not quite level is foreshortened.
        outward = np.exp(-1j * np.angle(middles[rows]))
        widths = np.hypot((fronts[rows] * outward).imag, (lefts[rows] * outward).imag)
        seen = 1 - heights.lineup.sizes[rows] * self.calibration.size_gain / widths
        lifts, counts = self._size_memory[:, slots]
        unchanged = np.abs(seen - lifts) < 0.01 + 6 * noise[rows]
        counts = np.minimum(counts * unchanged + 1, _SIZE_MEMORY_FRAMES)
        lifts = np.where(unchanged, lifts + (seen - lifts) / counts, seen)
        self._size_memory[:, slots] = lifts, counts
        possible = (lifts > _LOWEST_LIFT) & (lifts < HIGHEST_LIFT)
        # The mean trails behind a tag that is being raised.
        lags = np.maximum(np.abs(seen - lifts) - 4 * noise[rows], 0)[possible]
        rows, lifts, counts = rows[possible], lifts[possible], counts[possible]
        shrinks, applied = heights.shrinks.copy(), heights.applied.copy()
        lift_sigmas, weights = heights.lift_sigmas.copy(), heights.weights.copy()
        shrinks[rows], applied[rows] = 1 - lifts, True
        lift_sigmas[rows] = np.sqrt(_APPARENT_SIZE_SIGMA**2 + 2 * noise[rows] ** 2 / counts + lags**2)
        weights[rows, 0, part.PER_LIFT : part.PER_SQUARE_PIXEL] = 0
        weights[rows, 0, part.NADIR] = lifts**2
        return _Heights(
            heights.lineup, shrinks, applied, lift_sigmas, weights, heights.by_size, heights.camera_height
        )

    def _size_noise(self, heights: _Heights, slots: Indices) -> Reals:
        shares = np.zeros(len(slots))
        shares[heights.by_size] = 2 / self._size_memory[1, slots[heights.by_size]]
        return shares

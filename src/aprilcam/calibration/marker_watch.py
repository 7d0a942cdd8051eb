"""Averages the field's markers over frames, and notices when they are not where a calibration has them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import MOUNTED, Drift, Limits, carried
from aprilcam.calibration.inputs import Sighting, corners_of
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Flags, ImageSize, Indices, Points, Reals, as_pairs
from aprilcam.model.documents import Marker
from aprilcam.model.tags import TagId

STEADY_FRAMES = 8
_AVERAGED_FRAMES = 60
_REMEMBERED_FRAMES = 300
# Drift that has lasted this long is no breath of the focus, and is worth a new calibration.
_LASTING_FRAMES = 90
# A marker that the calibration did not use is expected where the survey puts it, to within this.
_SURVEY_SLACK_CM = 3.0


@dataclass(frozen=True)
class MarkerCheck:
    compared: int
    displaced: int

    @property
    def camera_moved(self) -> bool:
        """At least half of the markers are displaced. Fewer means that those markers were moved."""
        return self.displaced >= max(self.compared / 2, min(2, self.compared), 1)


class MarkerWatch:
    def __init__(self, markers: Iterable[Marker], image_size: ImageSize, limits: Limits = MOUNTED) -> None:
        self._limits = limits
        self.markers = list(markers)
        self.indices = {marker.tag: index for index, marker in enumerate(self.markers)}
        self.frame = 0
        self.steady_since = 0
        self._tolerance_px = max(1.0, float(np.hypot(*image_size)) / 1500)
        count = len(self.markers)
        self._corners: Points = np.full((count, 4), np.nan, np.complex128)
        self._counts = np.zeros(count)
        self._seen_at = np.zeros(count, int)
        self._moved_at = np.full(count, -STEADY_FRAMES)
        self.expect(None)

    def expect(self, calibration: Calibration | None) -> None:
        self._expected: Points = np.full(len(self.markers), np.nan, np.complex128)
        self._slack_px = np.full(len(self.markers), self._tolerance_px)
        self._fitted = np.zeros(len(self.markers), bool)
        self._astray = np.zeros(len(self.markers), bool)
        self.drift: Drift | None = None
        self._drifted_at: int | None = None
        if calibration is None:
            return
        survey = np.array([complex(marker.x, marker.y) for marker in self.markers], np.complex128)
        heights = np.array([marker.z for marker in self.markers])
        self._expected = calibration.camera.to_pixels(survey, heights)
        slack = calibration.camera.to_pixels(
            survey + _SURVEY_SLACK_CM, heights + _SURVEY_SLACK_CM * (heights != 0)
        )
        self._slack_px = np.abs(slack - self._expected)
        for marker, centre in zip(
            calibration.markers, corners_of(calibration.markers).mean(axis=1), strict=True
        ):
            if (index := self.indices.get(marker.tag)) is not None:
                self._expected[index], self._slack_px[index] = centre, self._tolerance_px
                self._fitted[index] = True
        self._calibrated = np.where(self._fitted, self._expected, np.nan)
        on_floor = np.where(heights == 0, self._calibrated, np.nan)
        self.drift = Drift(calibration.camera, on_floor, self._tolerance_px, self._limits)

    def observe(self, indices: Indices, corners: Points, centres: Points, sigmas: Reals) -> MarkerCheck:
        self.frame += 1
        if drift := self.drift:
            before = drift.view.camera
            if drift.follow(indices, centres, sigmas, self._astray):
                self._move_with(before, drift.view.camera)
        means = self._corners.take(indices, axis=0)
        changes = corners - means
        counts = np.minimum(self._counts[indices] + 1, _AVERAGED_FRAMES)
        noise = 4 * sigmas
        steady = np.abs(changes).max(axis=1) < self._tolerance_px + 2 * noise
        means += changes / counts[:, None]
        if not steady.all():
            self._note_moves(indices, ~steady & (counts > 1), int((counts > 1).sum()))
            means[~steady], counts[~steady] = corners[~steady], 1
        self._corners[indices], self._counts[indices], self._seen_at[indices] = means, counts, self.frame
        displaced = np.abs(centres - self._expected[indices]) > self._slack_px[indices] + noise
        check = MarkerCheck(len(indices), int(np.count_nonzero(displaced)))
        if not check.camera_moved:
            self._astray[indices] = displaced
        return check

    def _move_with(self, before: CameraModel, now: CameraModel) -> None:
        moved = carried(np.column_stack([self._expected, self._corners]), before, now)
        self._expected, self._corners = moved[:, 0].copy(), moved[:, 1:].copy()
        offsets = np.abs(self._expected - self._calibrated)[self._fitted]
        drifted = offsets.mean() > 0.35 * self._tolerance_px
        self._drifted_at = (self._drifted_at or self.frame) if drifted else None

    def _note_moves(self, indices: Indices, moved: Flags, known: int) -> None:
        self._moved_at[indices[moved]] = self.frame
        if MarkerCheck(known, int(moved.sum())).camera_moved:
            self.forget()

    def forget(self) -> None:
        """Drops every average, those of hidden markers too, after the camera has moved."""
        self._corners[:], self._counts[:], self.steady_since = np.nan, 0, self.frame
        self._moved_at[:] = -STEADY_FRAMES

    def _usable(self) -> Flags:
        recent = self.frame - self._seen_at < _REMEMBERED_FRAMES
        usable: Flags = (self._counts > 0) & recent & (self.frame - self._moved_at >= STEADY_FRAMES)
        return usable

    def sightings(self) -> dict[TagId, Sighting]:
        usable = self._usable().nonzero()[0].tolist()
        return {self.markers[index].tag: self._sighting(index) for index in usable}

    def _sighting(self, index: int) -> Sighting:
        marker = self.markers[index]
        return Sighting(
            family=marker.tag.family,
            number=marker.tag.number,
            pixel_corners=as_pairs(self._corners[index]).tolist(),
            x=marker.x,
            y=marker.y,
            z=marker.z or None,
            size_cm=marker.size_cm,
        )

    def state(self) -> tuple[int, bytes]:
        """A key that changes when a marker in `sightings` moves, appears or expires."""
        return self.steady_since, np.where(self._usable(), self._moved_at, -2 * STEADY_FRAMES).tobytes()

    def _offsets(self) -> Reals:
        """In tolerances; NaN for a marker that is not in view."""
        offsets = np.abs(self._corners.mean(axis=1) - self._expected) / self._slack_px
        return np.where(self._usable(), offsets, np.nan)

    def nudged(self) -> list[TagId]:
        return [self.markers[index].tag for index in (self._offsets() > 2).nonzero()[0].tolist()]

    def has_drifted(self) -> bool:
        """Whether the camera has moved by too little to count as a bump, as when a mount warms up."""
        if self._drifted_at and self.frame - self._drifted_at >= _LASTING_FRAMES:
            return True
        offsets = self._offsets()[self._fitted & (self._counts >= _AVERAGED_FRAMES / 2)]
        return MarkerCheck(int(np.isfinite(offsets).sum()), int((offsets > 0.35).sum())).camera_moved

    def has_unfitted_markers(self) -> bool:
        return bool((self._usable() & ~self._fitted).any())

    def sees_no_marker(self) -> bool:
        return self.frame - int(self._seen_at.max(initial=0)) > _AVERAGED_FRAMES

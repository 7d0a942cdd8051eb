"""Measures how well a rig is doing, on the rig itself."""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import uncertainty as part
from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import NotCalibrated
from aprilcam.field.field import Field
from aprilcam.field.methods import methods_paragraph
from aprilcam.field.watching import watched, working_cameras
from aprilcam.geometry.plane import Points, Reals, rms
from aprilcam.model.documents import Playfield
from aprilcam.model.measurements import Accuracy, CameraAccuracy, Duration, ErrorMap
from aprilcam.model.tags import TagId
from aprilcam.poses import PlacedFrame
from aprilcam.poses.kernels.common import PLACE, YAW
from aprilcam.poses.tag_sizes import of_unknown_height

_MAP_CELLS = 24  # along the longer side
_FEWEST_SIGHTINGS = 10
_STILL_CM = 0.3


@dataclass(frozen=True)
class AccuracyMeter:
    field: Field

    def measure_accuracy(self, playfield: str, duration_s: Duration) -> Accuracy:
        snapshot = self.field.snapshot()
        document = snapshot.playfield(playfield)
        cameras = [self.field.camera(name) for name in working_cameras(snapshot, document.name)]
        dropped = [camera.report.dropped for camera in cameras]
        frames = watched(cameras, duration_s)
        measured, calibrations, warnings = [], [], []
        for camera, before in zip(cameras, dropped, strict=True):
            name = camera.document.name
            if placed := frames[name][-1].placed:
                calibrations.append(placed.calibration)
                lost = max(camera.report.dropped - before, 0)
                measured.append(camera_accuracy(name, frames[name], placed.calibration, lost))
            else:
                warnings.append(
                    f"{name} gives no poses: {self.field.snapshot().camera(name).calibration_detail}"
                )
        if not measured:
            raise NotCalibrated("; ".join(warnings))
        if unknown := sorted({name for own in frames.values() for name in of_unknown_height(own[-1])}):
            warnings.append(
                f"these figures do not hold for robots of unknown height: {', '.join(unknown):.300}"
            )
        gaps = list(self.field.disagreements().get(document.name, {}).values())
        disagreement = rms(gaps) if gaps else None
        grid = error_map(document, calibrations, [each.jitter_cm or 0.0 for each in measured])
        return Accuracy(
            playfield=document.name,
            duration_s=duration_s,
            cameras=measured,
            disagreement_cm=disagreement,
            error_map=grid,
            methods=methods_paragraph(document, measured, disagreement, grid, duration_s),
            warnings=warnings,
        )


def camera_accuracy(
    name: str, frames: list[PlacedFrame], calibration: Calibration, dropped: int
) -> CameraAccuracy:
    span_s = frames[-1].stamp - frames[0].stamp
    jitter_cm, yaw_jitter_rad = _jitter(frames)
    return CameraAccuracy(
        camera=name,
        width=calibration.lens.width,
        height=calibration.lens.height,
        markers=len(calibration.markers),
        rate_hz=round((len(frames) - 1) / span_s, 1) if span_s > 0 else 0.0,
        dropped_frames=dropped,
        latency_s=float(np.median([frame.received - frame.stamp for frame in frames])),
        jitter_cm=jitter_cm,
        yaw_jitter_rad=yaw_jitter_rad,
        left_out_error_cm=calibration.leave_one_out_error_mm / 10,
    )


def _jitter(frames: list[PlacedFrame]) -> tuple[float | None, float | None]:
    """The scatter of the tags that stood still, be they markers or robots."""
    poses: dict[TagId, list[Points]] = {}
    for frame in frames:
        for tag, pose in zip(frame.lineup.tags, frame.placed.poses.T if frame.placed else (), strict=False):
            if tag not in frame.lineup.copies and np.isfinite(pose).all():
                poses.setdefault(tag, []).append(pose)
    markers = {frames[-1].lineup.tags[row] for row in frames[-1].lineup.marker_rows.tolist()}
    places, yaws = [], []
    for tag, own in poses.items():
        table = np.array(own).T
        offsets, turns = table[PLACE] - table[PLACE].mean(), np.unwrap(table[YAW].real)
        if len(own) >= _FEWEST_SIGHTINGS and (
            tag in markers or max(np.abs(offsets).max(), 5 * np.ptp(turns)) < _STILL_CM
        ):
            places.append(rms(offsets))
            yaws.append(turns.std())
    return (rms(places), rms(yaws)) if places else (None, None)


def error_map(playfield: Playfield, calibrations: list[Calibration], jitters_cm: list[float]) -> ErrorMap:
    """From the calibrations' covariances, by the best camera at each place."""
    cell = max(playfield.width_cm, playfield.height_cm) / _MAP_CELLS

    def middles(length: float) -> Reals:
        count = max(round(length / cell), 1)
        return ((np.arange(count) + 0.5) / count - 0.5) * length

    xs, ys = middles(playfield.width_cm), middles(playfield.height_cm)[::-1]
    places = (xs + 1j * ys[:, None]).ravel()
    errors = np.full(len(places), np.inf)
    for calibration, jitter in zip(calibrations, jitters_cm, strict=True):
        pixels, (width, height) = calibration.camera.to_pixels(places), calibration.image_size
        seen = (pixels.real >= 0) & (pixels.real < width) & (pixels.imag >= 0) & (pixels.imag < height)
        floor = calibration.uncertainty.at(pixels[seen])[:, part.ON_FLOOR]
        errors[seen] = np.minimum(errors[seen], np.sqrt(floor[:, 0] + floor[:, 4] + jitter**2))
    rows = [
        [error if error < np.inf else None for error in row] for row in errors.reshape(len(ys), -1).tolist()
    ]
    return ErrorMap(xs=xs.tolist(), ys=ys.tolist(), errors_cm=rows)

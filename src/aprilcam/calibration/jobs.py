"""A calibration to be worked out. It holds copies of all it needs, so that it can run on any thread."""

from dataclasses import dataclass, replace

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.checks import missing_markers
from aprilcam.calibration.inputs import CalibrationInputs, KnownPlace, Sighting
from aprilcam.calibration.solving import calibrate, place_from_references
from aprilcam.errors import NotCalibrated
from aprilcam.model.records import Calibrated


@dataclass(frozen=True)
class Job:
    number: int
    inputs: CalibrationInputs
    calibrated_at: float
    given_place: KnownPlace | None
    located_place: KnownPlace | None
    references: tuple[Sighting, ...] = ()
    must_locate: bool = False
    refines: bool = False  # the same view and settings, with more sightings

    def __call__(self) -> "Outcome":
        try:
            calibration = self._calibration()
        except NotCalibrated as refusal:
            return Outcome(self, None, str(refusal))
        _ = calibration.uncertainty  # tabulated on this thread, so that no frame waits for it
        return Outcome(self, calibration, None)

    def _calibration(self) -> Calibration:
        located = self.located_place
        if self.references:
            located = place_from_references(replace(self.inputs, others=self.references))
        calibration = calibrate(replace(self.inputs, place=located or self.given_place), self.calibrated_at)
        if self.must_locate and located and calibration.located_by != located.measured_by:
            raise NotCalibrated("; ".join(calibration.warnings))
        given = {"given_place": self.given_place, "given_lens": self.inputs.lens, "located_place": located}
        return calibration.model_copy(update=given)


@dataclass(frozen=True)
class Outcome:
    job: Job
    calibration: Calibration | None
    reason: str | None

    def to_record(self) -> Calibrated:
        inputs, calibration = self.job.inputs, self.calibration
        record = Calibrated(
            succeeded=calibration is not None,
            matched_ids=sorted({marker.number for marker in inputs.markers}),
            missing_ids=sorted({tag.number for tag in missing_markers(inputs)}),
            reason=self.reason,
        )
        if calibration is None:
            return record
        return record.model_copy(
            update={
                "reason": "; ".join(calibration.warnings) or None,
                "reprojection_error_cm": round(calibration.error_mm / 10, 3),
                "leave_one_out_error_cm": round(calibration.leave_one_out_error_mm / 10, 3),
                "intrinsics_estimated": calibration.intrinsics_estimated,
                "located": calibration.located,
            }
        )

"""Keeps one camera calibrated: first when its markers are in view, and again after every bump."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import Literal

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.calibration_samples import CalibrationSamples
from aprilcam.calibration.checks import check_view
from aprilcam.calibration.inputs import CalibrationInputs
from aprilcam.calibration.jobs import Job, Outcome
from aprilcam.calibration.marker_watch import STEADY_FRAMES, MarkerCheck
from aprilcam.errors import NotCalibrated

ChangeKind = Literal["calibrated", "refined", "learned", "stale", "fresh", "detail"]
_BUMPED = "the camera or the table has moved"
_FRAMES_BACK_IN_PLACE = 3
_FRAMES_BETWEEN_CHECKS = 16


@dataclass(frozen=True)
class CalibrationChange:
    kind: ChangeKind
    reason: str


class AutoCalibrator:
    """Decides when to solve. Call `collect` before each frame's markers are observed, and `step` after."""

    def __init__(
        self,
        samples: CalibrationSamples,
        executor: Executor | None,
        on_change: Callable[[CalibrationChange], None],
        clock: Callable[[], float],
        refine: bool,
    ) -> None:
        self.calibration: Calibration | None = None
        self.stale_cause: str | None = None
        self.failure: str | None = None
        self._samples, self._executor, self._on_change, self._clock = samples, executor, on_change, clock
        self._refine = refine
        self._running: Future[Outcome] | None = None
        self._jobs_made = 0
        self._newest_adopted = 0
        self._tried: object = None
        self._frames_in_place = 0
        self._check_due = False

    @property
    def valid(self) -> Calibration | None:
        """The calibration, unless it is stale."""
        return None if self.stale_cause else self.calibration

    def restore(self, calibration: Calibration | None) -> None:
        self.calibration, self.stale_cause, self.failure = calibration, None, None
        if calibration and calibration.image_size == self._samples.image_size:
            self._samples.readout, self._samples.leans = calibration.readout, calibration.leans
        self.recheck()

    def amend(self, reason: str, **learned: object) -> None:
        """Adds what the robots have shown to the calibration, whose geometry stays as it is."""
        if self.calibration:
            self.calibration = self.calibration.model_copy(update=learned)
            self._samples.readout, self._samples.leans = self.calibration.readout, self.calibration.leans
            self._on_change(CalibrationChange("learned", reason))

    def recheck(self) -> None:
        """After a change of documents, picture size or calibration."""
        self._tried, self._check_due = None, True
        cause = self._mismatch()
        self._samples.expect(None if cause else self.calibration)
        if cause:
            self._go_stale(cause)
        elif self.stale_cause:
            # Stay stale until `step` has seen the markers where the calibration expects them.
            self.stale_cause = _BUMPED

    def _mismatch(self) -> str | None:
        calibration, playfield = self.calibration, self._samples.playfield
        if calibration is None:
            return None
        if playfield is None:
            return "the camera is linked to no playfield"
        if (playfield.name, playfield.survey_fingerprint) != (
            calibration.playfield,
            calibration.survey_fingerprint,
        ):
            return "the playfield has been replaced"
        if (size := self._samples.image_size) != calibration.image_size:
            width, height = calibration.image_size
            return f"the picture has changed from {width}x{height} to {size[0]}x{size[1]}"
        return None

    def _go_stale(self, cause: str) -> None:
        was_stale, self.stale_cause = self.stale_cause, cause
        if not was_stale:
            self.failure = None
            self._on_change(CalibrationChange("stale", cause))

    def collect(self) -> None:
        if self._running and self._running.done():
            running, self._running = self._running, None
            self.adopt(running.result())

    def step(self, check: MarkerCheck) -> None:
        watch = self._samples.watch
        if check.camera_moved:
            self._frames_in_place = 0
            if not self.stale_cause:
                watch.forget()
                self._samples.forget_others()
                self._go_stale(_BUMPED)
        elif self.stale_cause == _BUMPED and check.compared - check.displaced >= 2:
            self._frames_in_place += 1
            if self._frames_in_place >= _FRAMES_BACK_IN_PLACE:
                self.stale_cause = self.failure = None
                self._on_change(
                    CalibrationChange("fresh", "the markers are back where the calibration has them")
                )
        if self._running or self._samples.playfield is None:
            return
        steady_for = watch.frame - watch.steady_since
        if calibration := self.valid:
            if self._check_due or watch.frame % _FRAMES_BETWEEN_CHECKS == 0:
                self._check_due = False
                self._recalibrate_if_due(calibration)
        elif steady_for and steady_for % STEADY_FRAMES == 0 and self._is_new_attempt(watch.state()):
            self._start(self.job(self._samples.inputs(self.estimate_intrinsics)))

    def _recalibrate_if_due(self, calibration: Calibration) -> None:
        samples = self._samples
        changed = samples.settings_changed(calibration)
        if (changed or (self._refine and samples.can_improve(calibration))) and self._is_new_attempt(
            (samples.watch.state(), len(samples.others.sightings).bit_length())
        ):
            job = self.job(samples.inputs(self.estimate_intrinsics, calibration))
            self._start(
                job if changed else replace(job, refines=True, calibrated_at=calibration.calibrated_at)
            )

    def _is_new_attempt(self, state: object) -> bool:
        """Whether the inputs differ from those of the last attempt, which would only fail again."""
        tried, self._tried = self._tried, state
        return tried != state

    @property
    def estimate_intrinsics(self) -> bool | None:
        calibration = self.calibration
        same_lens = calibration and calibration.given_lens == self._samples.lens
        return calibration.estimate_intrinsics if calibration and same_lens else None

    def job(self, inputs: CalibrationInputs) -> Job:
        self._jobs_made += 1
        located = self._samples.located_place(self.calibration, inputs)
        return Job(self._jobs_made, inputs, self._clock(), self._samples.place, located)

    def _start(self, job: Job) -> None:
        try:
            check_view(job.inputs)
        except NotCalibrated as refusal:
            self._fail(str(refusal))
            return
        if self._executor:
            self._running = self._executor.submit(job)
        else:
            self.adopt(job())

    def _fail(self, reason: str) -> None:
        if reason != self.failure:
            self.failure = reason
            self._on_change(CalibrationChange("detail", reason))

    def adopt(self, outcome: Outcome, asked_for: bool = False) -> None:
        job, before, was_stale = outcome.job, self.calibration, self.stale_cause
        # An automatic result is dropped if a newer one was adopted, or if it refines a stale calibration.
        if not asked_for and (job.number <= self._newest_adopted or (job.refines and was_stale)):
            return
        calibration = outcome.calibration
        if calibration is None:
            if not (asked_for and self.valid):
                self._fail(outcome.reason or "")
            return
        self._newest_adopted = self._jobs_made
        learned = {"readout": self._samples.readout, "leans": self._samples.leans}
        calibration = calibration.model_copy(
            update=learned | {"time_offset_s": before.time_offset_s if before else 0.0}
        )
        self.calibration, self.stale_cause, self.failure = calibration, None, None
        if job.refines and before and before.located == calibration.located:
            self._on_change(CalibrationChange("refined", "more evidence has come in"))
        else:
            cause = f" again, because {was_stale}" if was_stale else ""
            place = f"located by {calibration.located_by}" if calibration.located else "not located"
            place += f", {calibration.camera.height:.0f} cm up" if calibration.located else ""
            quality = f"{len(calibration.markers)} markers, {calibration.error_mm:.1f} mm error, {place}"
            self._on_change(CalibrationChange("calibrated", f"calibrated{cause}: {quality}"))
        self.recheck()

"""Hands the robots' corners to the calibration, which learns the lens, readout and leans from them."""

from concurrent.futures import Executor

import numpy as np

from aprilcam.calibration.auto_calibrator import AutoCalibrator
from aprilcam.calibration.calibration_samples import CalibrationSamples
from aprilcam.calibration.shape_learner import ShapeLearner
from aprilcam.calibration.shape_learning import Glimpse, Learned
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Indices, Points
from aprilcam.model.tags import TagId
from aprilcam.poses.shutter import CornerFlow
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup

_FRAMES_BETWEEN_OFFERS = 4


class RobotShapes:
    def __init__(
        self, samples: CalibrationSamples, calibrator: AutoCalibrator, executor: Executor | None
    ) -> None:
        self.flow, self.learner = CornerFlow(), ShapeLearner(executor)
        self._samples, self._calibrator = samples, calibrator
        self._level: tuple[Lineup, Indices, list[TagId]] | None = None
        self._tags_before: list[TagId] | None = None

    def level_tags(self, lineup: Lineup, slots: Indices) -> tuple[Indices, list[TagId]]:
        """The rows and ids of the robots that keep to the table."""
        if self._level and self._level[0] is lineup and slots is lineup.slots:
            return self._level[1:]
        rows = [row for row in lineup.robot_rows.tolist() if slots[row] != SPARE_SLOT]
        found = np.array(rows, np.intp), [lineup.tags[row] for row in rows]
        self._level = (lineup, *found) if slots is lineup.slots else None
        return found

    def offer(self, frame: int, rows: Indices, tags: list[TagId], corners: Points) -> None:
        """As sightings for the next calibration."""
        samples, calibration = self._samples, self._calibrator.valid
        before, self._tags_before = self._tags_before, tags
        if samples.watch.steady_since == samples.watch.frame:
            samples.forget_others()
        elif (frame < 2 or frame % _FRAMES_BETWEEN_OFFERS == 0) and (
            calibration is None or samples.wants_other_tags(calibration)
        ):
            if frame == 1 and calibration is None:
                samples.forget_others()  # the first frame's, which could not show how fast they moved
            samples.catch_up_others()
            if before is not None and before is not tags:
                # A tag that has just appeared may be sheared by a speed that is not known yet.
                known = set(before)
                rows = rows[np.array([tag in known for tag in tags], bool)]
                tags = [tag for tag in tags if tag in known]
            samples.others.offer(tags, corners[rows], self.flow.velocities[rows, 0])

    def learn(self, glimpse: Glimpse, camera: CameraModel) -> None:
        if calibration := self._calibrator.valid:
            self.take_up(self.learner.add(glimpse, camera, calibration))

    def learn_now(self) -> None:
        """Without waiting for the next fit that is due."""
        if calibration := self._calibrator.valid:
            self.take_up(self.learner.job(calibration)())

    def take_up(self, learned: Learned | None) -> None:
        if learned and learned != Learned(self._samples.readout, self._samples.leans):
            self._calibrator.amend("the robots' shapes", readout=learned.readout, leans=learned.leans)

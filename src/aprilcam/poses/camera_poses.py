"""One camera's tags in the world, frame by frame."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import compress

import numpy as np

from aprilcam.calibration.auto_calibrator import AutoCalibrator, CalibrationChange
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.calibration_samples import CalibrationSamples
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.drift import MOUNTED, Limits, View
from aprilcam.calibration.inputs import KnownPlace
from aprilcam.calibration.jobs import Job, Outcome
from aprilcam.calibration.marker_watch import MarkerCheck
from aprilcam.calibration.shape_learning import Glimpse, Learned
from aprilcam.errors import InvalidArgument, NotCalibrated, listing
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize, Indices, Points, as_points
from aprilcam.model.command import COMMAND
from aprilcam.model.documents import CameraPosition, Mount, Playfield, Robots
from aprilcam.model.records import Calibrated, ReferenceTag
from aprilcam.model.tags import Detections
from aprilcam.poses import mounts
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.free.camera_bodies import CameraBodies
from aprilcam.poses.kernels.corners import find_centres
from aprilcam.poses.lifting import LiftWatch
from aprilcam.poses.motion import Motion
from aprilcam.poses.placing import Placer
from aprilcam.poses.robot_copies import RobotCopies
from aprilcam.poses.robot_shapes import RobotShapes
from aprilcam.poses.shutter import carry_to_stamp
from aprilcam.poses.slots import SlotAssigner
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup, TagTable

NOTABLE_SKEW_S = 0.25
_SKEW_FRAMES = 30
_NOTABLE_READOUT_S = 0.002
_FRAMES_BETWEEN_SIZE_CHECKS = 8
# No real picture is steadier than this, whatever its detector reports.
_LEAST_SIGMA_PX = 0.001


class CameraPoses:
    """Not thread-safe. Calibrations are solved on `executor`, or inline without one."""

    def __init__(
        self,
        executor: Executor | None = None,
        on_change: Callable[[CalibrationChange], None] | None = None,
        clock: Callable[[], float] = time.time,
        refine: bool = True,
        limits: Limits = MOUNTED,
    ) -> None:
        self.frames_seen = 0
        self._samples = CalibrationSamples(limits)
        self._on_change = on_change or (lambda _: None)
        self._calibrator = AutoCalibrator(self._samples, executor, self._on_change, clock, refine)
        self._copies, self._lifts = RobotCopies(), LiftWatch()
        self._wrong_sizes: dict[str, str] = {}
        self._revision = 0
        self._tag_table = TagTable(None, Robots())
        self._slot_assigner, self._motion = SlotAssigner(), Motion()
        self.shapes = RobotShapes(self._samples, self._calibrator, executor)
        self.bodies = CameraBodies(wait=executor is None)
        self._placer: Placer | None = None
        self._marker_indices: tuple[Lineup, Indices] | None = None
        self._latest: PlacedFrame | None = None
        self._lags: deque[float] = deque(maxlen=_SKEW_FRAMES)

    def configure(
        self, playfield: Playfield | None, robots: Robots, position: CameraPosition, lens: Lens | None
    ) -> None:
        samples = self._samples
        settings = samples.place, samples.lens
        samples.set_position(position)
        samples.lens = lens
        self.bodies.configure(robots, None if playfield else lens)
        documents_changed = _survey(playfield) != _survey(samples.playfield) or robots != samples.robots
        if documents_changed:
            samples.set_documents(playfield, robots)
            self._tag_table = TagTable(playfield, robots, self._tag_table)
            self._motion.allow_offset()
            self._revision, self._wrong_sizes = self._revision + 1, {}
            self._lifts.forget()
            if self._placer:
                self._placer.forget_sizes()
        if documents_changed or settings != (samples.place, samples.lens):
            self._calibrator.recheck()

    def restore(self, calibration: Calibration | None) -> None:
        if calibration and not self.frames_seen:
            self._samples.set_image_size(calibration.image_size)
            self._samples.recall(calibration)
        if calibration:
            self._use(calibration)
        self._calibrator.restore(calibration)

    def _use(self, calibration: Calibration) -> Placer:
        placer = self._placer
        if placer and placer.calibration is calibration:
            return placer
        if placer and placer.calibration.parameters is calibration.parameters:
            shifts = placer.calibration.readout.gap_s(calibration.readout) > _NOTABLE_READOUT_S
            if shifts or len(placer.calibration.leans) != len(calibration.leans):
                self._motion.allow_offset()
            placer.amend(calibration)
        else:
            placer = self._placer = Placer(calibration)
            self._revision += 1
            self.shapes.learner.review(calibration.camera)
            self._motion.allow_offset()
        return placer

    def update(
        self, detections: Detections, stamp: float, image_size: ImageSize, received: float | None = None
    ) -> PlacedFrame:
        samples, calibrator, shapes = self._samples, self._calibrator, self.shapes
        if image_size != samples.image_size:
            samples.set_image_size(image_size)
            self._slot_assigner = SlotAssigner()
            calibrator.recheck()
        calibrator.collect()
        stamp = float(stamp)
        received = stamp if received is None else received
        self._lags.append(received - stamp)
        with np.errstate(all="ignore"):
            view_moved, (detections, corners, centres) = detections.view_moved, _well_formed(detections)
            lineup = self._tag_table.lineup(detections)
            sigmas = np.fmax(detections.sigmas, _LEAST_SIGMA_PX, dtype=float)
            slots = self._slot_assigner.slots(lineup, centres, stamp)
            rows, indices = self._markers(lineup, slots)
            check = samples.watch.observe(indices, corners[rows], centres[rows], sigmas[rows])
            if view_moved and not check.compared and self.calibration:
                check = MarkerCheck(compared=1, displaced=1)
            calibrator.step(check)
            if calibration := calibrator.valid:
                slots = self._copies.slots(lineup, slots, corners, calibration, stamp, self._latest)
                self._lifts.forget_slots(self._copies.reassigned)
            rivals = frozenset(() if slots is lineup.slots else (slots == SPARE_SLOT).nonzero()[0].tolist())
            readout = samples.readout
            delays = readout.delays(centres, image_size).copy() if readout.rolling else None
            times = np.full(len(slots), stamp, float) if delays is None else stamp + delays
            shapes.flow.update(slots, corners, times, lineup.slot_count)
            rows, tags = shapes.level_tags(lineup, slots)
            # A copy or a lifted tag may not be at its mount's height.
            offered = 0 if self._latest and (self._latest.lineup.copies or self.lifted) else len(rows)
            shapes.offer(self.frames_seen, rows[:offered], tags[:offered], corners)
            placed = rates = bodies = None
            if calibration := calibrator.valid:
                unsheared = corners
                if delays is not None:
                    unsheared = readout.unsheared(corners, shapes.flow.velocities, image_size)
                view = samples.watch.drift.view if samples.watch.drift else View(calibration.camera)
                bodies = self.bodies.in_world(lineup, slots, corners, sigmas, stamp, calibration, view)
                placed = self._use(calibration).place(lineup, slots, unsheared, centres, sigmas, view)
                self._lifts.correct(lineup, slots, rows, centres, placed, stamp)
                if self.frames_seen % _FRAMES_BETWEEN_SIZE_CHECKS == 0:
                    self._note_wrong_sizes(self._lifts.wrong_sizes(lineup, placed))
                if not np.isfinite(placed.covariances.sum()):
                    slots = np.where(np.isfinite(placed.covariances[:, 0, 0]), slots, SPARE_SLOT)
                rates = self._motion.update(
                    slots, placed.poses, placed.noise, stamp, times, lineup.slot_count
                )
                if readout.rolling or not readout.known:
                    carry_to_stamp(placed, rates, readout, centres, delays, image_size)
                if rising := self._lifts.rising_rows:  # whose change of size would be learned as a lean
                    rows = np.setdiff1d(rows, rising)
                    tags = [lineup.tags[row] for row in rows.tolist()]
                shapes.learn(Glimpse(stamp, tags, corners[rows]), view.camera)
                if bodies and calibration.located:
                    shapes.take_up(Learned(self.bodies.learned_readout(samples.readout), samples.leans))
            else:
                shapes.learner.forget()
                bodies = self.bodies.in_optical_frame(lineup, slots, corners, sigmas, stamp, image_size)
        self._latest = PlacedFrame(
            stamp, received, self.frames_seen, image_size, detections, lineup, slots, rivals, self.stale,
            placed, rates, self._revision, bodies,
        )  # fmt: skip
        self.frames_seen += 1
        return self._latest

    def _markers(self, lineup: Lineup, slots: Indices) -> tuple[Indices, Indices]:
        rows = lineup.marker_rows
        if self._marker_indices is None or self._marker_indices[0] is not lineup:
            known = self._samples.watch.indices
            indices = np.array([known[lineup.tags[row]] for row in rows.tolist()], np.intp)
            self._marker_indices = lineup, indices
        indices = self._marker_indices[1]
        if slots is lineup.slots:
            return rows, indices
        followed = slots[rows] != SPARE_SLOT
        return rows[followed], indices[followed]

    def _note_wrong_sizes(self, notes: dict[str, str]) -> None:
        for tag in sorted(notes.keys() - self._wrong_sizes.keys()):
            self._wrong_sizes[tag] = notes[tag]
            self._on_change(CalibrationChange("detail", notes[tag]))

    def set_time_offset(self, seconds: float) -> None:
        self._calibrator.amend("the robots that another camera sees too", time_offset_s=seconds)

    @property
    def calibration(self) -> Calibration | None:
        return self._calibrator.calibration

    @property
    def lifted(self) -> set[str]:
        """The robots that are above the table, other than free bodies."""
        return self._lifts.lifted

    @property
    def stale(self) -> bool:
        return self._calibrator.stale_cause is not None

    @property
    def located(self) -> bool:
        return self.calibration is not None and self.calibration.located

    @property
    def can_improve(self) -> bool:
        return self.calibration is not None and self._samples.can_improve(self.calibration)

    @property
    def skew_s(self) -> float:
        """How far the stamps lie behind the receiver's clock, at the least, over the last frames."""
        skew = min(self._lags, key=abs) if len(self._lags) == _SKEW_FRAMES else 0.0
        return skew if abs(skew) > NOTABLE_SKEW_S else 0.0

    def detail(self) -> str | None:
        calibrator, watch = self._calibrator, self._samples.watch
        if self._samples.playfield is None:
            return "the camera is linked to no playfield"
        notes = [
            calibrator.stale_cause and f"the calibration is stale: {calibrator.stale_cause}",
            calibrator.failure,
        ]
        if calibration := calibrator.valid:
            notes += (*calibration.warnings, *self._wrong_sizes.values(), _new_height(calibration))
            if nudged := watch.nudged():
                notes.append(
                    f"no longer where the calibration has it: {listing(map(tag_label, nudged)):.200}"
                )
            if watch.sees_no_marker():
                notes.append("no marker is in view, so a bump shows only if the background has some detail")
            robots, free = self._samples.robots.robots, self._samples.robots.free_bodies
            notes += filter(
                None, (mounts.above_camera(mount, calibration) for mount in robots if mount.robot not in free)
            )
            notes += self.bodies.notes(calibration)
        elif not any(notes):
            notes.append("waiting for steady frames of the markers")
        if self._latest and (copies := self._latest.lineup.copies):
            notes.append(f"in view twice: {listing(map(tag_label, copies)):.200}")
        if self._latest and (spares := self._latest.lone_spares()):
            names = listing(map(tag_label, spares))
            notes.append(f"taken for a spare copy until it moves or fits a size_cm: {names:.200}")
        if skew := self.skew_s:
            notes.append(
                f"its stamps are {abs(skew):.2f} s {'behind' if skew > 0 else 'ahead of'} this clock"
            )
        return "; ".join(filter(None, notes)) or None

    def check_mount(self, mount: Mount) -> None:
        if problem := mounts.above_camera(mount, self.calibration, self._samples.place):
            raise InvalidArgument(problem)

    def mount_z_applies(self, mount: Mount) -> bool:
        return mounts.height_applies(mount, self._calibrator.valid)

    def mount_warning(self, mount: Mount) -> str | None:
        return mounts.warning(mount, self._calibrator.valid, self._samples.place)

    def calibration_job(self, estimate_intrinsics: bool | None = None) -> Job:
        return self._calibrator.job(self._samples.inputs(estimate_intrinsics))

    def locating_job(self, height_cm: float | None = None, references: Sequence[ReferenceTag] = ()) -> Job:
        if (height_cm is None) == (not references):
            raise InvalidArgument("give either the camera's height or reference tags")
        if height_cm is not None and not 0 < height_cm < np.inf:
            raise InvalidArgument(f"the camera's height should be above 0 cm, not {height_cm:g}")
        calibrator = self._calibrator
        job = calibrator.job(self._samples.inputs(calibrator.estimate_intrinsics, calibrator.valid))
        if height_cm is not None:
            nadir = job.given_place.nadir if job.given_place else None
            return replace(job, located_place=KnownPlace(height_cm=height_cm, nadir=nadir), must_locate=True)
        if self._latest is None:
            raise NotCalibrated("the camera has given no frame yet")
        robots = self._samples.robots
        return replace(job, references=mounts.sighted(references, robots, self._latest), must_locate=True)

    def adopt(self, outcome: Outcome) -> Calibrated:
        self._calibrator.adopt(outcome, asked_for=True)
        return outcome.to_record()


def _new_height(calibration: Calibration) -> str | None:
    place = calibration.located_place
    if place and place.stated_height_cm and abs(calibration.camera.height - place.stated_height_cm) > 2:
        return (
            f"the camera has moved from {place.stated_height_cm:.0f} to {calibration.camera.height:.0f} "
            f"cm up; if it was zoomed instead, give its height with `{COMMAND} camera locate`"
        )
    return None


def _survey(playfield: Playfield | None) -> object:
    return playfield and (playfield.name, playfield.width_cm, playfield.height_cm, playfield.markers)


def _well_formed(detections: Detections) -> tuple[Detections, Points, Points]:
    """With their corners and centres. Another program may have sent tags that have no area."""
    corners = as_points(detections.corners)
    centres, kept = np.empty(len(corners), np.complex128), np.empty(len(corners), bool)
    if find_centres(corners, centres, kept):
        return detections, corners, centres
    families = list(compress(detections.families, kept))
    rest = Detections(families, detections.numbers[kept], detections.corners[kept], detections.sigmas[kept])
    return rest, corners[kept], centres[kept]

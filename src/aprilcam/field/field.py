"""Cameras, playfields and robots held together: detections go in, and poses and changes come out."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import AprilCamError, CameraNotPresent
from aprilcam.field.camera import SILENCE_S, CameraReport, FieldCamera
from aprilcam.field.importer import Importer
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.store import Store
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents import CameraDocument
from aprilcam.model.options import FieldOptions
from aprilcam.model.records import TagFrame
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.storage import write_atomically
from aprilcam.model.tags import Detections
from aprilcam.poses import CalibrationChange, CameraPoses, FusedFrame, PlacedFrame, PlayfieldPoses

MAX_CAMERAS = 256
MAX_PROBLEMS = 20
CAMERA_START_S = 30.0
NEXT_FRAME_S = 0.3
_CAMERA_NOTICES = {"ok": "camera_connected", "frozen": "camera_frozen"}
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Observed:
    placed: PlacedFrame
    playfield: str | None
    fused: list[FusedFrame]


class Field:
    """`lock` guards what each frame touches, and is never held over a solve or a write to disk.
    `editing` puts changes to the store in order, and is taken first."""

    def __init__(
        self,
        options: FieldOptions,
        state: Path,
        config: Path,
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.options, self.clock, self.monotonic = options, clock, monotonic
        self.lock, self.editing = threading.RLock(), threading.RLock()
        self.cameras: dict[str, FieldCamera] = {}
        self.fusions: dict[str, PlayfieldPoses] = defaultdict(PlayfieldPoses)
        self._latest: dict[str, RobotStates] = {}
        self._problems: list[str] = []
        self._change_listeners: list[Callable[[FieldSnapshot], None]] = []
        self._state_listeners: list[Callable[[str, RobotStates], None]] = []
        self._notice_listeners: list[Callable[[str, dict[str, Any]], None]] = []
        self._solver, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._outdated = False
        self.store = Store(state, self._report)
        self._importer = Importer(self.store, options, config, self._report)
        self._taken_in = {camera.name for camera in options.cameras}
        for name in self.store.cameras:
            self._add_camera(name)
        self._snapshot = self._take_snapshot()

    def on_change(self, listener: Callable[[FieldSnapshot], None]) -> None:
        self._change_listeners.append(listener)

    def on_states(self, listener: Callable[[str, RobotStates], None]) -> None:
        self._state_listeners.append(listener)

    def on_notice(self, listener: Callable[[str, dict[str, Any]], None]) -> None:
        self._notice_listeners.append(listener)

    def notify(self, type: str, **payload: Any) -> None:
        for listener in self._notice_listeners:
            listener(type, payload)

    def snapshot(self) -> FieldSnapshot:
        return self._snapshot

    def latest_states(self, playfield: str) -> RobotStates | None:
        return self._latest.get(playfield)

    def camera(self, reference: str | int | None) -> FieldCamera:
        return self.cameras[self._snapshot.camera(reference).name]

    def live_camera(self, reference: str | int | None) -> FieldCamera:
        known = self._snapshot.camera(reference)
        if not known.usable:
            raise CameraNotPresent(
                f"camera {known.name!r} is {known.state.replace('_', ' ')}: {known.detail}"
            )
        return self.cameras[known.name]

    def calibration(self, camera: str | int | None) -> Calibration | None:
        return self.camera(camera).poses.calibration

    def get_tags(self, camera: str | int | None) -> TagFrame:
        with self.lock:
            _, placed = self.live_camera(camera).history[-1]
        return placed.to_record(self.clock())

    def observe(
        self, name: str, detections: Detections, stamp: float, image_size: tuple[int, int]
    ) -> Observed | None:
        """None for a camera that has not introduced itself yet, or whose name is contested."""
        with self.lock:
            camera = self.cameras.get(name)
            if camera is None or name not in self._taken_in or self.monotonic() < camera.contested_until:
                return None
            placed = camera.poses.update(detections, stamp, image_size, self.clock())
            self._outdated |= not camera.history or camera.history[-1][0] < camera.resumed_at
            camera.remember(self.monotonic(), placed)
            playfield = camera.document.playfield
            if playfield is None or playfield not in self.store.playfields:
                return Observed(placed, None, [])
            return Observed(placed, playfield, self.fusions[playfield].update(name, placed))

    def share(self, observed: Observed) -> None:
        """What can wait until the poses have gone out."""
        if self._outdated:
            self.announce()
        if observed.playfield:
            for fused in observed.fused:
                self._latest[observed.playfield] = fused.states
                for listener in self._state_listeners:
                    listener(observed.playfield, fused.states)

    def hear(self, report: CameraReport) -> None:
        if report.name not in self._taken_in and not self._take_in(report.name):
            return
        with self.lock:
            camera = self.cameras[report.name]
            before = camera.report
            camera.hear(self.monotonic(), report)
            report = camera.report
            if report.lens != before.lens:
                self._configure(camera)
            if report.state != before.state:
                self._camera_changed_state(camera, was_working=before.state == "ok")
        if (report.state, report.detail, report.lens) != (before.state, before.detail, before.lens):
            self.announce()

    def notice_silence(self) -> None:
        for name, camera in list(self.cameras.items()):
            patience = SILENCE_S if camera.report.host else CAMERA_START_S
            if camera.report.state != "absent" and self.monotonic() - camera.heard_at > patience:
                detail = "its process has stopped reporting; it may be restarting, or its host unreachable"
                self.hear(
                    camera.report.model_copy(update={"name": name, "state": "absent", "detail": detail})
                )

    def reconfigure(self) -> None:
        """Call after changing the store or a camera's document."""
        with self.lock:
            for camera in self.cameras.values():
                self._configure(camera)
        self.announce()

    def await_next_frames(self) -> None:
        """So that whoever changed something and asks at once gets poses that follow the change."""
        seen = [(c.poses, c.poses.frames_seen) for c in self.cameras.values() if c.report.state == "ok"]
        deadline = time.monotonic() + NEXT_FRAME_S
        # Two, since the cameras of a playfield are fused a round at a time.
        while any(poses.frames_seen < count + 2 for poses, count in seen) and time.monotonic() < deadline:
            time.sleep(0.005)

    def announce(self) -> None:
        # Under the lock, so that no listener is left holding an older snapshot than the newest.
        with self.lock:
            self._outdated = False
            before, self._snapshot = self._snapshot, self._take_snapshot()
            if self._snapshot != before:
                for listener in self._change_listeners:
                    listener(self._snapshot)

    def finish_writing(self) -> None:
        self._writer.submit(lambda: None).result()

    def _take_in(self, name: str) -> bool:
        with self.editing:
            stored = self.store.cameras.get(name)
            try:
                if name not in self.cameras and len(self.cameras) >= MAX_CAMERAS:
                    raise AprilCamError(f"camera {name!r} is ignored: there are {MAX_CAMERAS} already")
                self._importer.take_camera(name)
            except AprilCamError as error:
                self._report(str(error))
                if name not in self.cameras:
                    return False
            with self.lock:
                # A config that was pushed while the camera was away holds, unless arguments have changed it.
                if self.store.cameras[name] != stored:
                    self._add_camera(name)
                self._taken_in.add(name)
        self.announce()
        return True

    def _add_camera(self, name: str) -> None:
        document: CameraDocument = self.store.cameras[name]
        if name not in self.store.numbers:
            self._importer.take_camera(name, running=False)
        report = CameraReport(name=name)
        if name not in self._taken_in:
            report = CameraReport(name=name, state="absent", detail="no camera process has reported it")
        poses = CameraPoses(self._solver, partial(self._calibration_changed, name), self.clock)
        camera = FieldCamera(self.store.numbers[name], document, poses, report, self.monotonic())
        self.cameras[name] = camera
        self._configure(camera)
        poses.restore(self.store.calibrations.get(name))

    def _configure(self, camera: FieldCamera) -> None:
        document = camera.document
        lens = self.store.lenses.get(document.name)
        if lens is None and camera.report.lens:
            try:
                lens = Lens.model_validate(camera.report.lens)
            except ValidationError:
                self._report(f"camera {document.name!r} reported a lens that cannot be read")
        playfield = self.store.playfields.get(document.playfield or "")
        camera.poses.configure(playfield, self.store.robots, document.camera_position, lens)
        for name, fusion in self.fusions.items():
            if name != document.playfield:
                fusion.forget(document.name)

    def _camera_changed_state(self, camera: FieldCamera, was_working: bool) -> None:
        report = camera.report
        if was_working:
            for fusion in self.fusions.values():
                fusion.forget(report.name)
        if was_working or report.state == "ok":
            notice = _CAMERA_NOTICES.get(report.state, "camera_lost")
            self.notify(notice, camera=report.name, detail=report.detail or None)

    def _calibration_changed(self, name: str, change: CalibrationChange) -> None:
        self._outdated = True
        calibration = self.cameras[name].poses.calibration
        if calibration and change.kind in ("calibrated", "refined"):
            self._writer.submit(self._store_calibration, name, calibration)
        if change.kind in ("calibrated", "fresh", "stale"):
            notice = "calibration_stale" if change.kind == "stale" else "calibration_changed"
            logger.info("%s: %s: %s", name, notice.replace("_", " "), change.reason)
            self.notify(notice, camera=name, reason=change.reason)

    def _store_calibration(self, name: str, calibration: Calibration) -> None:
        try:
            self.store.calibrations.put(name, calibration)
            from aprilcam.calibration.fit_picture import fit_picture_png

            picture = fit_picture_png(calibration, self.store.playfields[calibration.playfield])
            write_atomically(self.fit_picture_path(name), picture)
        except AprilCamError as error:
            self._report(str(error))
            self._outdated = True

    def fit_picture_path(self, camera: str) -> Path:
        return self.store.calibrations.folder / f"{camera}.png"

    def _report(self, problem: str) -> None:
        if problem not in self._problems:
            logger.warning("%s", problem)
            self._problems = [*self._problems, problem][-MAX_PROBLEMS:]

    def _take_snapshot(self) -> FieldSnapshot:
        playfields = dict(self.store.playfields)
        cameras = sorted(self.cameras.values(), key=lambda camera: camera.number)
        return FieldSnapshot.model_construct(
            cameras=[camera.record(camera.document.playfield in playfields) for camera in cameras],
            camera_documents={camera.document.name: camera.document for camera in cameras},
            playfields=playfields,
            robots=self.store.robots,
            calibrations={
                camera.document.name: camera.poses.calibration.model_dump(mode="json")
                for camera in cameras
                if camera.poses.calibration
            },
            world_frame=self.options.world_frame,
            allow_frame=self.options.allow_frame,
            allow_clip=self.options.allow_clip and self.options.allow_frame,
            problems=self._problems,
        )

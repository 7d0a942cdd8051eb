"""Cameras, playfields and robots held together: detections go in, and poses and changes come out."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import AprilCamError, CameraNotPresent
from aprilcam.field.calibration_writer import CalibrationWriter
from aprilcam.field.camera import SILENCE_S, CameraReport, FieldCamera
from aprilcam.field.importer import Defaults, Importer
from aprilcam.field.robot_sources import RobotSources, TagConflict
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.store import Store
from aprilcam.field.world_frame import WorldFrame
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents import CameraDocument
from aprilcam.model.options import FieldOptions
from aprilcam.model.robot_states import RobotStates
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
    """`_lock` guards what each frame touches, and is never held over a solve or a write to disk.
    `_editing` puts changes to the store in order, and is taken first."""

    def __init__(
        self,
        options: FieldOptions,
        state: Path,
        config: Path,
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
        defaults: Defaults | None = None,
    ) -> None:
        self.options, self.clock, self.monotonic = options, clock, monotonic
        self._lock, self._editing = threading.RLock(), threading.RLock()
        self._cameras: dict[str, FieldCamera] = {}
        self._fusions: dict[str, PlayfieldPoses] = defaultdict(PlayfieldPoses)
        self._problems: list[str] = []
        self._change_listeners: list[Callable[[FieldSnapshot], None]] = []
        self._state_listeners: list[Callable[[str, RobotStates], None]] = []
        self._notice_listeners: list[Callable[[str, dict[str, Any]], None]] = []
        self._solver = ThreadPoolExecutor(1)
        self._outdated = False
        self._store = Store(state, self._report)
        self._world = WorldFrame(self._store, self._report)
        self._importer = Importer(self._store, self._world, options, config, defaults, self._report)
        self.calibration_writer = CalibrationWriter(self._store, self._report)
        self.robot_sources = RobotSources(monotonic, self._notify_conflict)
        self._registered = {camera.name for camera in options.cameras}
        for name in self._store.cameras:
            self._add_camera(name)
        self._world.assign_if_free(self._store.cameras.values())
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

    def camera(self, reference: str | int | None) -> FieldCamera:
        return self._cameras[self._snapshot.camera(reference).name]

    def live_camera(self, reference: str | int | None) -> FieldCamera:
        known = self._snapshot.camera(reference)
        if not known.usable:
            raise CameraNotPresent(
                f"camera {known.name!r} is {known.state.replace('_', ' ')}: {known.detail}"
            )
        return self._cameras[known.name]

    def calibration(self, camera: str | int | None) -> Calibration | None:
        return self.camera(camera).poses.calibration

    def disagreements(self) -> dict[str, dict[tuple[str, str], float]]:
        """For each playfield, how far apart each pair of its cameras places the same tags, in cm."""
        with self._lock:
            return {name: fusion.disagreements() for name, fusion in self._fusions.items()}

    def observe(
        self, name: str, detections: Detections, stamp: float, image_size: tuple[int, int]
    ) -> Observed | None:
        """None for a camera that has not sent its status yet, or whose name is contested."""
        with self._lock:
            camera = self._cameras.get(name)
            if camera is None or name not in self._registered or self.monotonic() < camera.contested_until:
                return None
            placed = camera.poses.update(detections, stamp, image_size, self.clock())
            self._outdated |= not camera.has_frame
            camera.add_frame(self.monotonic(), placed)
            playfield = camera.document.playfield
            if playfield is None or playfield not in self._store.playfields:
                return Observed(placed, None, [])
            fused = self._fusions[playfield].update(name, placed)
        return Observed(placed, playfield, [self.robot_sources.select(playfield, each) for each in fused])

    def share(self, observed: Observed) -> None:
        """Tells the listeners. Apart from `observe`, so that poses can be published first."""
        if self._outdated:
            self.refresh_snapshot()
        if observed.playfield:
            for fused in observed.fused:
                for listener in self._state_listeners:
                    listener(observed.playfield, fused.states)

    def hear(self, report: CameraReport) -> None:
        if report.name not in self._registered and not self._register(report.name):
            return
        with self._lock:
            camera = self._cameras[report.name]
            before = camera.report
            camera.update_report(self.monotonic(), report)
            report = camera.report
            if report.lens != before.lens:
                self._configure(camera)
            if report.state != before.state:
                self._camera_changed_state(camera, was_working=before.state == "ok")
        if (report.state, report.detail, report.lens) != (before.state, before.detail, before.lens):
            self.refresh_snapshot()

    def notice_silence(self) -> None:
        for name, camera in list(self._cameras.items()):
            timeout_s = SILENCE_S if camera.report.host else CAMERA_START_S
            if camera.report.state != "absent" and self.monotonic() - camera.heard_at > timeout_s:
                detail = "its process has stopped reporting; it may be restarting, or its host unreachable"
                self.hear(
                    camera.report.model_copy(update={"name": name, "state": "absent", "detail": detail})
                )

    @contextmanager
    def edit(self) -> Iterator[Store]:
        """The store, for one editor at a time. Cameras and the snapshot follow its changes on exit."""
        with self._editing:
            yield self._store
            self._reconfigure()

    def use_document(self, document: CameraDocument) -> None:
        """Makes a camera's config live, without storing it."""
        with self._editing:
            with self._lock:
                camera = self._cameras[document.name]
                camera.document = document
                self._configure(camera)
            self._reconfigure()

    def await_next_frames(self) -> None:
        """Waits for poses that reflect a change just made."""
        seen = [(c.poses, c.poses.frames_seen) for c in self._cameras.values() if c.report.state == "ok"]
        deadline = time.monotonic() + NEXT_FRAME_S
        # Two, since the cameras of a playfield are fused a round at a time.
        while any(poses.frames_seen < count + 2 for poses, count in seen) and time.monotonic() < deadline:
            time.sleep(0.005)

    def refresh_snapshot(self) -> None:
        # Under the lock, so that no listener is left holding an older snapshot than the newest.
        with self._lock:
            self._outdated = False
            before, self._snapshot = self._snapshot, self._take_snapshot()
            if self._snapshot != before:
                for listener in self._change_listeners:
                    listener(self._snapshot)

    def _reconfigure(self) -> None:
        self._world.assign_if_free(camera.document for camera in self._cameras.values())
        with self._lock:
            for camera in self._cameras.values():
                self._configure(camera)
        self.refresh_snapshot()

    def _register(self, name: str) -> bool:
        with self._editing:
            stored = self._store.cameras.get(name)
            try:
                if name not in self._cameras and len(self._cameras) >= MAX_CAMERAS:
                    raise AprilCamError(f"camera {name!r} is ignored: there are {MAX_CAMERAS} already")
                self._importer.import_camera(name)
            except AprilCamError as error:
                self._report(str(error))
                if name not in self._cameras:
                    return False
            with self._lock:
                # A config that was pushed while the camera was away holds, unless arguments have changed it.
                if self._store.cameras[name] != stored:
                    self._add_camera(name)
                self._registered.add(name)
        self.refresh_snapshot()
        return True

    def _add_camera(self, name: str) -> None:
        document: CameraDocument = self._store.cameras[name]
        if name not in self._store.numbers:
            self._importer.import_camera(name, running=False)
        report = CameraReport(name=name)
        if name not in self._registered:
            report = CameraReport(name=name, state="absent", detail="no camera process has reported it")
        poses = CameraPoses(self._solver, partial(self._calibration_changed, name), self.clock)
        camera = FieldCamera(self._store.numbers[name], document, poses, report, self.monotonic(), self._lock)
        self._cameras[name] = camera
        self._configure(camera)
        poses.restore(self._store.calibrations.get(name))

    def _configure(self, camera: FieldCamera) -> None:
        document = camera.document
        lens = self._store.lenses.get(document.name)
        if lens is None and camera.report.lens:
            try:
                lens = Lens.model_validate(camera.report.lens)
            except ValidationError:
                self._report(f"camera {document.name!r} reported a lens that cannot be read")
        playfield = self._store.playfields.get(document.playfield or "")
        camera.poses.configure(playfield, self._store.robots, document.camera_position, lens)
        for name, fusion in self._fusions.items():
            if name != document.playfield:
                fusion.forget(document.name)

    def _camera_changed_state(self, camera: FieldCamera, was_working: bool) -> None:
        report = camera.report
        if was_working:
            for fusion in self._fusions.values():
                fusion.forget(report.name)
        if was_working or report.state == "ok":
            notice = _CAMERA_NOTICES.get(report.state, "camera_lost")
            self.notify(notice, camera=report.name, detail=report.detail or None)

    def _calibration_changed(self, name: str, change: CalibrationChange) -> None:
        self._outdated = True
        calibration = self._cameras[name].poses.calibration
        if calibration and change.kind in ("calibrated", "refined"):
            self.calibration_writer.write(name, calibration)
        if change.kind in ("calibrated", "fresh", "stale"):
            notice = "calibration_stale" if change.kind == "stale" else "calibration_changed"
            logger.info("%s: %s: %s", name, notice.replace("_", " "), change.reason)
            self.notify(notice, camera=name, reason=change.reason)

    def _notify_conflict(self, conflict: TagConflict) -> None:
        logger.warning("%s", conflict)
        self.notify("tag_conflict", **asdict(conflict), label=str(conflict))

    def _report(self, problem: str) -> None:
        if problem not in self._problems:
            logger.warning("%s", problem)
            self._problems = [*self._problems, problem][-MAX_PROBLEMS:]
            self._outdated = True

    def _take_snapshot(self) -> FieldSnapshot:
        playfields, world = dict(self._store.playfields), self._world.playfield
        cameras = sorted(self._cameras.values(), key=lambda camera: camera.number)
        return FieldSnapshot.model_construct(
            cameras=[camera.record(camera.document.playfield in playfields) for camera in cameras],
            camera_documents={camera.document.name: camera.document for camera in cameras},
            playfields=playfields,
            robots=self._store.robots,
            calibrations={
                camera.document.name: camera.poses.calibration.model_dump(mode="json")
                for camera in cameras
                if camera.poses.calibration
            },
            world_frame=self.options.world_frame,
            world_playfield=world if world in playfields else min(playfields, default=""),
            allow_frame=self.options.allow_frame,
            allow_clip=self.options.allow_clip and self.options.allow_frame,
            problems=self._problems,
        )

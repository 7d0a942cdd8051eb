"""Cameras, playfields and robots held together: detections go in, and poses and changes come out."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import AprilCamError, CameraNotPresent
from aprilcam.field.camera import SILENCE_S, CameraReport, FieldCamera
from aprilcam.field.checkpointed_pipeline import CheckpointedPipeline
from aprilcam.field.importer import Defaults, Importer
from aprilcam.field.pipeline import Observed
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.store import Store
from aprilcam.field.world_frame import WorldFrame
from aprilcam.model.documents import CameraDocument
from aprilcam.model.options import FieldOptions
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.tags import Detections

MAX_CAMERAS = 256
MAX_PROBLEMS = 20
CAMERA_START_S = 30.0
logger = logging.getLogger(__name__)


class Field:
    """Changes to the store go through `edit`; readers use `snapshot`."""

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
        self._editing, self._refreshing = threading.RLock(), threading.RLock()
        self._problems: list[str] = []
        self._forgotten: set[str] = set()
        self._change_listeners: list[Callable[[FieldSnapshot], None]] = []
        self._state_listeners: list[Callable[[str, RobotStates], None]] = []
        self._notice_listeners: list[Callable[[str, dict[str, Any]], None]] = []
        self._store = Store(state, self.report)
        self._world = WorldFrame(self._store, self.report)
        self._importer = Importer(self._store, self._world, options, config, defaults, self.report)
        self._pipeline = CheckpointedPipeline(self._store, clock, monotonic, self.notify, self.report)
        self.calibration_writer = self._pipeline.calibration_writer
        self.robot_sources = self._pipeline.robot_sources
        self.disagreements = self._pipeline.disagreements
        self.keep_checkpoints = self._pipeline.keep_checkpoints
        self.latest_checkpoint = self._pipeline.latest_checkpoint
        self.use_tag_sizes = self._pipeline.use_tag_sizes
        self.await_next_frames = self._pipeline.await_next_frames
        expected = {camera.name for camera in options.cameras}
        self._registered = {name for name in self._store.cameras if name in expected}
        for name in self._store.cameras:
            self._add_camera(name, name in expected)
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
        return self._pipeline.camera(self._snapshot.camera(reference).name)

    def live_camera(self, reference: str | int | None) -> FieldCamera:
        known = self._snapshot.camera(reference)
        if not known.usable:
            raise CameraNotPresent(
                f"camera {known.name!r} is {known.state.replace('_', ' ')}: {known.detail}"
            )
        return self._pipeline.camera(known.name)

    def calibration(self, camera: str | int | None) -> Calibration | None:
        return self.camera(camera).poses.calibration

    def observe(
        self, name: str, detections: Detections, stamp: float, image_size: tuple[int, int]
    ) -> Observed | None:
        """None for a camera that has not sent its status yet, or whose name is contested."""
        if name not in self._registered:
            return None
        return self._pipeline.observe(name, detections, stamp, image_size)

    def share(self, observed: Observed) -> None:
        """Tells the listeners. Apart from `observe`, so that poses can be published first."""
        if self._pipeline.changed or self._problems is not self._snapshot.problems:
            self.refresh_snapshot()
        if observed.playfield:
            for fused in observed.fused:
                for listener in self._state_listeners:
                    listener(observed.playfield, fused.states)

    def hear(self, report: CameraReport) -> None:
        if report.name in self._forgotten and report.state != "ok":
            return
        self._forgotten.discard(report.name)
        known = report.name in self._registered or self._register(report.name)
        if known and self._pipeline.update_report(report):
            self.refresh_snapshot()

    def notice_silence(self) -> None:
        for camera in self._pipeline.cameras():
            timeout_s = SILENCE_S if camera.report.host else CAMERA_START_S
            if camera.report.state != "absent" and self.monotonic() - camera.heard_at > timeout_s:
                detail = "its process has stopped reporting; it may be restarting, or its host unreachable"
                self.hear(camera.report.model_copy(update={"state": "absent", "detail": detail}))

    def notice_changes(self) -> None:
        """Call now and then: a camera's notes, such as of a marker that has slid, change with no event."""
        if self._pipeline.records() != self._snapshot.cameras:
            self.refresh_snapshot()

    def forget_camera(self, name: str) -> None:
        """Its process may go on reporting it as away. It is a new camera if it ever gives frames again."""
        with self.edit() as store:
            self._forgotten.add(name)
            self._registered.discard(name)
            self._pipeline.remove_camera(name)
            self.calibration_writer.flush()
            store.remove_camera(name)

    @contextmanager
    def edit(self) -> Iterator[Store]:
        """The store, for one editor at a time. Cameras and the snapshot follow its changes on exit."""
        with self._editing:
            yield self._store
            self._reconfigure()

    def use_document(self, document: CameraDocument) -> None:
        """Makes a camera's config live, without storing it."""
        with self._editing:
            self._reconfigure(document)

    def offer_world_frame(self, playfield: str) -> None:
        """The playfield gets it if no stored camera is linked to the one that has it."""
        with self.edit():
            self._world.replace_if_unused(playfield)

    def refresh_snapshot(self) -> None:
        # Under the lock, so that no listener is left holding an older snapshot than the newest.
        with self._refreshing:
            before, self._snapshot = self._snapshot, self._take_snapshot()
            if self._snapshot != before:
                for listener in self._change_listeners:
                    listener(self._snapshot)

    def _reconfigure(self, *documents: CameraDocument) -> None:
        self._pipeline.reconfigure(*documents)
        self._world.assign_if_free(camera.document for camera in self._pipeline.cameras())
        self.refresh_snapshot()

    def _register(self, name: str) -> bool:
        with self._editing:
            stored = self._store.cameras.get(name)
            try:
                if stored is None and len(self._store.cameras) >= MAX_CAMERAS:
                    raise AprilCamError(f"camera {name!r} is ignored: there are {MAX_CAMERAS} already")
                self._importer.import_camera(name)
            except AprilCamError as error:
                self.report(str(error))
                if stored is None:
                    return False
            # A config that was pushed while the camera was away holds, unless arguments have changed it.
            if self._store.cameras[name] != stored:
                self._add_camera(name, expected=False)
            self._registered.add(name)
        self.refresh_snapshot()
        return True

    def _add_camera(self, name: str, expected: bool) -> None:
        if name not in self._store.numbers:
            self._importer.import_camera(name, running=False)
        absent = CameraReport(name=name, state="absent", detail="no camera process has reported it")
        self._pipeline.add_camera(CameraReport(name=name) if expected else absent)

    def report(self, problem: str) -> None:
        if problem not in self._problems:
            logger.warning("%s", problem)
            self._problems = [*self._problems, problem][-MAX_PROBLEMS:]

    def _take_snapshot(self) -> FieldSnapshot:
        playfields, world = dict(self._store.playfields), self._world.playfield
        cameras, documents, calibrations = self._pipeline.describe()
        return FieldSnapshot.model_construct(
            cameras=cameras,
            camera_documents=documents,
            playfields=playfields,
            robots=self._store.robots,
            calibrations={name: each.model_dump(mode="json") for name, each in calibrations.items()},
            world_frame=self.options.world_frame,
            world_playfield=world if world in playfields else min(playfields, default=""),
            allow_frame=self.options.allow_frame,
            allow_clip=self.options.allow_clip and self.options.allow_frame,
            problems=self._problems,
        )

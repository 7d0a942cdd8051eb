"""Each camera's detections, placed and fused. It reads the store, and writes only calibrations."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial

from pydantic import ValidationError

from aprilcam.calibration.calibration import Calibration
from aprilcam.field.calibration_writer import CalibrationWriter
from aprilcam.field.camera import CameraReport, FieldCamera
from aprilcam.field.lift_notices import LiftNotices
from aprilcam.field.robot_sources import RobotSources, TagConflict
from aprilcam.field.store import Store
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents import CameraDocument
from aprilcam.model.records import Camera
from aprilcam.model.tags import Detections, TagId
from aprilcam.poses import CalibrationChange, CameraPoses, FusedFrame, PlacedFrame, PlayfieldPoses
from aprilcam.poses.tag_sizes import with_sizes

NEXT_FRAME_S = 0.3
_CAMERA_NOTICES = {"ok": "camera_connected", "frozen": "camera_frozen"}
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Observed:
    placed: PlacedFrame
    playfield: str | None
    fused: list[FusedFrame]


class PosePipeline:
    """Its lock guards what each frame touches, and is never held over a solve or a write to disk."""

    def __init__(
        self,
        store: Store,
        clock: Callable[[], float],
        monotonic: Callable[[], float],
        notify: Callable[..., None],
        report: Callable[[str], None],
    ) -> None:
        self._store, self._clock, self._monotonic = store, clock, monotonic
        self._notify, self._report = notify, report
        self._lock = threading.RLock()
        self._cameras: dict[str, FieldCamera] = {}
        self._fusions: dict[str, PlayfieldPoses] = defaultdict(PlayfieldPoses)
        self._tag_sizes: dict[str, dict[TagId, float]] = {}
        self._solver = ThreadPoolExecutor(1)
        self.calibration_writer = CalibrationWriter(store, report)
        self.robot_sources = RobotSources(monotonic, self._notify_conflict)
        self._lift_notices = LiftNotices(notify)
        self.changed = False  # whether a frame has changed what `describe` gives

    def camera(self, name: str) -> FieldCamera:
        return self._cameras[name]

    def cameras(self) -> list[FieldCamera]:
        return sorted(self._cameras.copy().values(), key=lambda camera: camera.number)

    def add_camera(self, report: CameraReport) -> None:
        """Starts the camera afresh from what the store holds for it."""
        name, store = report.name, self._store
        poses = CameraPoses(self._solver, partial(self._calibration_changed, name), self._clock)
        with self._lock:
            camera = FieldCamera(
                store.numbers[name], store.cameras[name], poses, report, self._monotonic(), self._lock
            )
            self._cameras[name] = camera
            self._configure(camera)
            poses.restore(store.calibrations.get(name))

    def remove_camera(self, name: str) -> None:
        with self._lock:
            del self._cameras[name]

    def reconfigure(self, *documents: CameraDocument) -> None:
        """Applies the store's present contents, and makes the given configs live."""
        with self._lock:
            for document in documents:
                self._cameras[document.name].document = document
            for camera in self._cameras.values():
                self._configure(camera)

    def use_tag_sizes(self, by_camera: dict[str, dict[TagId, float]]) -> None:
        """For the tags that the robots document gives neither a size nor a height."""
        with self._lock:
            self._tag_sizes |= by_camera
            self.reconfigure()

    def update_report(self, report: CameraReport) -> bool:
        """Whether it says anything new."""
        with self._lock:
            camera = self._cameras[report.name]
            before = camera.report
            camera.update_report(self._monotonic(), report)
            report = camera.report
            if report.lens != before.lens:
                self._configure(camera)
            if report.state != before.state:
                self._camera_changed_state(camera, was_working=before.state == "ok")
        return (report.state, report.detail, report.lens) != (before.state, before.detail, before.lens)

    def records(self) -> list[Camera]:
        with self._lock:
            return [each.record(each.document.playfield in self._store.playfields) for each in self.cameras()]

    def describe(self) -> tuple[list[Camera], dict[str, CameraDocument], dict[str, Calibration]]:
        """The cameras' records, live configs and calibrations, all at one moment."""
        with self._lock:
            self.changed = False
            cameras = {camera.document.name: camera for camera in self.cameras()}
            return (
                self.records(),
                {name: each.document for name, each in cameras.items()},
                {name: each.poses.calibration for name, each in cameras.items() if each.poses.calibration},
            )

    def observe(
        self, name: str, detections: Detections, stamp: float, image_size: tuple[int, int]
    ) -> Observed | None:
        with self._lock:
            camera = self._cameras.get(name)
            if camera is None or self._monotonic() < camera.contested_until:
                return None
            placed = camera.poses.update(detections, stamp, image_size, self._clock())
            self.changed |= not camera.has_frame
            self._lift_notices.update(name, camera.poses.lifted)
            camera.add_frame(self._monotonic(), placed)
            playfield = camera.document.playfield
            if playfield is None or playfield not in self._store.playfields:
                return Observed(placed, None, [])
            fusion = self._fusions[playfield]
            fused = fusion.update(name, placed)
            for other, seconds in fusion.time_offsets.news().items():
                self._cameras[other].poses.set_time_offset(seconds)
        return Observed(placed, playfield, [self.robot_sources.select(playfield, each) for each in fused])

    def disagreements(self) -> dict[str, dict[tuple[str, str], float]]:
        """For each playfield, how far apart each pair of its cameras places the same tags, in cm."""
        with self._lock:
            return {name: fusion.disagreements() for name, fusion in self._fusions.items()}

    def await_next_frames(self) -> None:
        """Waits for poses that reflect a change just made."""
        seen = [(c.poses, c.poses.frames_seen) for c in self.cameras() if c.report.state == "ok"]
        deadline = time.monotonic() + NEXT_FRAME_S
        # Two, since the cameras of a playfield are fused a round at a time.
        while any(poses.frames_seen < count + 2 for poses, count in seen) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _configure(self, camera: FieldCamera) -> None:
        document = camera.document
        lens = self._store.lenses.get(document.name)
        if lens is None and camera.report.lens:
            try:
                lens = Lens.model_validate(camera.report.lens)
            except ValidationError:
                self._report(f"camera {document.name!r} reported a lens that cannot be read")
        playfield = self._store.playfields.get(document.playfield or "")
        robots = with_sizes(self._store.robots, playfield, self._tag_sizes.get(document.name, {}))
        camera.poses.configure(playfield, robots, document.camera_position, lens)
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
            self._notify(notice, camera=report.name, detail=report.detail or None)

    def _calibration_changed(self, name: str, change: CalibrationChange) -> None:
        self.changed = True
        calibration = self._cameras[name].poses.calibration
        if calibration and change.kind in ("calibrated", "refined", "learned"):
            self.calibration_writer.write(name, calibration)
        if change.kind in ("calibrated", "fresh", "stale"):
            notice = "calibration_stale" if change.kind == "stale" else "calibration_changed"
            logger.info("%s: %s: %s", name, notice.replace("_", " "), change.reason)
            self._notify(notice, camera=name, reason=change.reason)

    def _notify_conflict(self, conflict: TagConflict) -> None:
        logger.warning("%s", conflict)
        self._notify("tag_conflict", **asdict(conflict), label=str(conflict))

"""Recorded detections through the field's own pipeline, with the settings of the time or with others."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

from aprilcam.errors import UnreadableSource
from aprilcam.field import checkpoints
from aprilcam.field.camera import CameraReport
from aprilcam.field.checkpointed_pipeline import CheckpointedPipeline
from aprilcam.field.pipeline import Observed
from aprilcam.field.store import ROBOTS, Store
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.poses.free.loading import warm_up
from aprilcam.takes.detections import CameraFrame
from aprilcam.takes.settings import FieldSettings

Tell = Callable[[str], None]
_OTHER_RELEASE = "the take is from another release, so its poses are worked out afresh from its calibrations"


class _Inline(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


class _Idle(Executor):
    """After a checkpoint nothing is solved: the take holds each result, at the frame it came."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return Future()


def reprocessed(
    frames: Iterable[CameraFrame], settings: FieldSettings, as_live: bool, tell: Tell
) -> Iterator[tuple[CameraFrame, Observed]]:
    """`as_live` follows the take's checkpoints, and so every change that was made while it was recorded."""
    with tempfile.TemporaryDirectory() as scratch:
        replay = _Replay(Store(Path(scratch), tell), settings, tell)
        try:
            for frame in frames:
                replay.now = frame.received
                if as_live and frame.checkpoint and not (as_live := replay.resume(frame.checkpoint)):
                    tell(_OTHER_RELEASE)
                if observed := replay.observe(frame):
                    yield frame, observed
        finally:
            replay.pipeline.calibration_writer.flush()


class _Replay:
    def __init__(self, store: Store, settings: FieldSettings, tell: Tell) -> None:
        self.now = self._monotonic_offset = 0.0
        self._store, self._tell = store, tell
        self._resumed = False
        settings.put_in(store)
        self._renew(_Inline(), ())

    def resume(self, text: str) -> bool:
        try:
            checkpoint = json.loads(text)
            if not checkpoints.is_whole(text):
                if self._resumed:
                    self.pipeline.hand_over(checkpoint["results"])
                return True
            if checkpoint["code"] != checkpoints.code_fingerprint():
                return False
            self._keep(map(Playfield.parse, checkpoint["playfields"]), Robots.parse(checkpoint["robots"]))
            self._monotonic_offset = checkpoint["monotonic_offset"]
            self.pipeline.calibration_writer.flush()
            self._renew(_Idle(), checkpoint["cameras"])
            checkpoints.load(checkpoint["pipeline"], self.pipeline)
            self._resumed = True
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UnreadableSource(f"a checkpoint of the take cannot be read: {error}") from error
        return True

    def observe(self, frame: CameraFrame) -> Observed | None:
        if self._store.robots.free_bodies:
            warm_up()  # a live field goes on without free bodies while their estimator loads
        if frame.camera not in self._cameras:
            self._add_camera(frame.camera)
        return self.pipeline.observe(frame.camera, *frame.seen)

    def _keep(self, playfields: Iterable[Playfield], robots: Robots) -> None:
        for playfield in playfields:
            if self._store.playfields.get(playfield.name) != playfield:
                self._store.playfields.put(playfield.name, playfield)
        if self._store.robots != robots:
            self._store.mounts.put(ROBOTS, robots)

    def _renew(self, solver: Executor, cameras: Iterable[str]) -> None:
        self.pipeline = CheckpointedPipeline(
            self._store,
            lambda: self.now,
            lambda: self.now + self._monotonic_offset,
            self._notify,
            self._tell,
            solver,
        )
        self._cameras: set[str] = set()
        for name in cameras:
            self._add_camera(name)

    def _add_camera(self, name: str) -> None:
        store = self._store
        if name not in store.cameras:
            store.cameras.put(name, CameraDocument.parse({"name": name}))
        if name not in store.numbers:
            store.numbers.put(name, len(store.numbers) + 1)
        self.pipeline.add_camera(CameraReport(name=name, state="ok"))
        self._cameras.add(name)

    def _notify(self, kind: str, **payload: Any) -> None:
        if kind.startswith("calibration"):
            self._tell(f"{payload['camera']}: {payload['reason']}")

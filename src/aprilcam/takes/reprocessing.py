"""Recorded detections through the field's own pipeline, with the settings of the time or with others."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from aprilcam.errors import AprilCamError
from aprilcam.field import checkpoints
from aprilcam.field.camera import CameraReport
from aprilcam.field.checkpointed_pipeline import CheckpointedPipeline
from aprilcam.field.pipeline import Observed
from aprilcam.field.store import ROBOTS, Store
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.poses.free.loading import warm_up
from aprilcam.takes.detections import CameraFrame
from aprilcam.takes.settings import FieldSettings
from aprilcam.takes.tag_sizing import TagSizing

Tell = Callable[[str], None]
_NO_CHECKPOINTS = "this release cannot use the take's checkpoints, so it starts from the take's calibrations"
_SIZING_FRAMES = 120  # of each camera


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
    remaining, sizing = iter(frames), TagSizing(settings.printed)
    first = list(islice(remaining, _SIZING_FRAMES * len(settings.cameras)))
    if len(settings.cameras) > 1:  # live, they had measured the tags before the take began
        with _replay(settings, sizing, _Idle(), lambda _: None) as first_pass:
            for frame in first:
                first_pass.observe(frame)
    with _replay(settings, sizing, _Inline(), tell) as replay:
        for frame in chain(first, remaining):
            if as_live and frame.checkpoint:
                replay.resume(frame)
            if observed := replay.observe(frame):
                yield frame, observed


@contextmanager
def _replay(settings: FieldSettings, sizing: TagSizing, solver: Executor, tell: Tell) -> Iterator["_Replay"]:
    with tempfile.TemporaryDirectory() as scratch:
        settings.put_in(store := Store(Path(scratch), tell))
        replay = _Replay(store, sizing, solver, tell)
        try:
            yield replay
        finally:
            replay.pipeline.calibration_writer.flush()


class _Replay:
    def __init__(self, store: Store, sizing: TagSizing, solver: Executor, tell: Tell) -> None:
        self._now = self._monotonic_offset = 0.0
        self._store, self._sizing, self._tell = store, sizing, tell
        self._resumed = self._given_up = False
        self._renew(solver, ())

    def resume(self, frame: CameraFrame) -> None:
        """A checkpoint that cannot be used still gives the documents, whose format lasts."""
        self._now = frame.received
        self.pipeline.calibration_writer.flush()
        try:
            checkpoint = json.loads(frame.checkpoint)
            if "results" in checkpoint:
                if self._resumed:
                    self.pipeline.hand_over(checkpoint["results"])
                return
            playfields = (Playfield.parse(each, stored=True) for each in checkpoint["playfields"])
            self._keep(playfields, Robots.parse(checkpoint["robots"], stored=True))
            if not self._given_up and checkpoint["code"] == checkpoints.code_fingerprint():
                self._monotonic_offset = checkpoint["monotonic_offset"]
                self._renew(_Idle(), checkpoint["cameras"])
                checkpoints.load(checkpoint["pipeline"], self.pipeline)
                self._resumed = True
                return
        except (AprilCamError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        if self._given_up:
            self.pipeline.reconfigure()
        else:
            self._tell(_NO_CHECKPOINTS)
            self._resumed, self._given_up = False, True
            self._renew(_Inline(), ())

    def observe(self, frame: CameraFrame) -> Observed | None:
        self._now = frame.received
        if self._store.robots.free_bodies:
            warm_up()  # a live field goes on without free bodies while their estimator loads
        if frame.camera not in self._cameras:
            self._add_camera(frame.camera)
        if not self._resumed:  # a checkpoint holds the sizes that the field used
            self._sizing.apply(self.pipeline, self._now)
        if observed := self.pipeline.observe(frame.camera, *frame.seen):
            self._sizing.observe(frame.camera, observed)
        return observed

    def _keep(self, playfields: Iterable[Playfield], robots: Robots) -> None:
        for playfield in playfields:
            if self._store.playfields.get(playfield.name) != playfield:
                self._store.playfields.put(playfield.name, playfield)
        if self._store.robots != robots:
            self._store.mounts.put(ROBOTS, robots)

    def _renew(self, solver: Executor, cameras: Iterable[str]) -> None:
        self.pipeline = CheckpointedPipeline(
            self._store,
            lambda: self._now,
            lambda: self._now + self._monotonic_offset,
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
        self._sizing.restart()

    def _notify(self, kind: str, **payload: Any) -> None:
        if kind.startswith("calibration"):
            self._tell(f"{payload['camera']}: {payload['reason']}")

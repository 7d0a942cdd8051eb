"""The pose pipeline, which for a take saves its state whenever something other than a frame changes it."""

import json
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from aprilcam.field import checkpoints
from aprilcam.field.camera import FieldCamera
from aprilcam.field.pipeline import Observed, PosePipeline
from aprilcam.field.solver import Solver
from aprilcam.field.store import Store
from aprilcam.model.tags import Detections
from aprilcam.poses import CalibrationChange


class CheckpointedPipeline(PosePipeline):
    unsaved = ("_wanted", "_due", "_next", "_latest")

    def __init__(
        self,
        store: Store,
        clock: Callable[[], float],
        monotonic: Callable[[], float],
        notify: Callable[..., None],
        report: Callable[[str], None],
        executor: Executor | None = None,
    ) -> None:
        super().__init__(store, clock, monotonic, notify, report)
        self._results = self._solver = Solver(executor or self._solver)  # type: ignore[assignment]
        self._wanted = self._due = False
        self._next = self._latest = ""

    def observe(
        self, name: str, detections: Detections, stamp: float, image_size: tuple[int, int]
    ) -> Observed | None:
        with self._lock:
            if not self._wanted:
                self._results.release()
            elif self._due:
                self._next = self._checkpoint()
            if observed := super().observe(name, detections, stamp, image_size):
                self._latest, self._next = self._next, ""
            self._due = False  # what a frame changes, it changes again when it is re-processed
        return observed

    def latest_checkpoint(self) -> str:
        """What changed before the latest frame: the whole state, just the results of solves, or nothing."""
        return self._latest

    def keep_checkpoints(self, wanted: bool, make_one: bool = False) -> None:
        """Called once a frame's poses have left. Finished solves wait for it, so no pose waits for them."""
        with self._lock:
            self._wanted = wanted
            if not wanted:
                self._next = ""
                return
            results = self._results.release()
            if make_one:
                self._next, self._due = self._checkpoint(), False
            elif results:
                self._next = json.dumps({"results": checkpoints.save(results)})

    def hand_over(self, results: Any) -> None:
        """Those that a take holds, in place of solving."""
        self._results.hand_over(checkpoints.load(results))

    def _checkpoint(self) -> str:
        checkpoint = {
            "code": checkpoints.code_fingerprint(),
            "playfields": [playfield.as_data() for playfield in self._store.playfields.values()],
            "robots": self._store.robots.as_data(),
            "cameras": list(self._cameras),
            "monotonic_offset": self._monotonic() - self._clock(),
            "pipeline": checkpoints.save(self),
        }
        return json.dumps(checkpoint, separators=(",", ":"))

    def _configure(self, camera: FieldCamera) -> None:
        self._due = True
        super()._configure(camera)

    def _camera_changed_state(self, camera: FieldCamera, was_working: bool) -> None:
        self._due = True
        super()._camera_changed_state(camera, was_working)

    def _calibration_changed(self, name: str, change: CalibrationChange) -> None:
        self._due = True
        super()._calibration_changed(name, change)

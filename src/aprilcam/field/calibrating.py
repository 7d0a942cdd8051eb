"""Calibrating and locating a camera on request."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aprilcam.errors import NoPlayfieldLinked, listing
from aprilcam.field.field import Field
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents.base import Length
from aprilcam.model.records import Calibrated, ReferenceTag
from aprilcam.poses import CameraPoses

_ENOUGH_FRAMES = 8
_FRAMES_WAIT_S = 2.0


@dataclass(frozen=True)
class Calibrating:
    field: Field

    def calibrate(self, camera: str, estimate_intrinsics: bool | None) -> Calibrated:
        return self._solve(camera, lambda poses: poses.calibration_job(estimate_intrinsics))

    def locate_camera(
        self, camera: str, height_cm: Length | None, references: list[ReferenceTag]
    ) -> Calibrated:
        return self._solve(camera, lambda poses: poses.locating_job(height_cm, references))

    def get_calibration(self, name: str) -> dict[str, Any] | None:
        with self.field.lock:
            camera = self.field.camera(name)
            calibration, stale = camera.poses.calibration, camera.poses.stale
        if calibration is None:
            return None
        picture = str(self.field.fit_picture_path(camera.document.name))
        return {"stale": stale, **calibration.summary(), "fit_picture": picture}

    def set_lens(self, camera: str, lens: Lens | None) -> None:
        with self.field.editing:
            name = self.field.camera(camera).document.name
            if lens:
                self.field.store.lenses.put(name, lens)
            else:
                self.field.store.lenses.remove(name)
            self.field.reconfigure()
        self.field.notify("config_changed", camera=name, action="lens")

    def _solve(self, name: str, make_job: Callable[[CameraPoses], Callable[[], Any]]) -> Calibrated:
        document, playfields = self.field.camera(name).document, self.field.snapshot().playfields
        if document.playfield not in playfields:
            raise NoPlayfieldLinked(
                f"camera {document.name!r} is linked to no playfield; set `playfield` in its config, or "
                f"start with --playfield; playfields: {listing(playfields)}"
            )
        poses = self.field.live_camera(name).poses
        deadline = time.monotonic() + _FRAMES_WAIT_S
        while poses.frames_seen < _ENOUGH_FRAMES and time.monotonic() < deadline:
            time.sleep(0.03)
        with self.field.lock:
            job = make_job(poses)
        outcome = job()
        with self.field.lock:
            result = poses.adopt(outcome)
        self.field.finish_writing()
        self.field.announce()
        return result

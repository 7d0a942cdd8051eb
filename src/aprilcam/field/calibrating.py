"""Calibrating and locating a camera on request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aprilcam.errors import NoPlayfieldLinked, listing
from aprilcam.field.field import Field
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents.base import Length
from aprilcam.model.progress import Progress, no_progress
from aprilcam.model.records import Calibrated, ReferenceTag
from aprilcam.poses import CameraPoses


@dataclass(frozen=True)
class Calibrating:
    field: Field

    def calibrate(
        self, camera: str, estimate_intrinsics: bool | None, progress: Progress = no_progress
    ) -> Calibrated:
        return self._solve(camera, lambda poses: poses.calibration_job(estimate_intrinsics), progress)

    def locate_camera(
        self, camera: str, height_cm: Length | None, references: list[ReferenceTag]
    ) -> Calibrated:
        return self._solve(camera, lambda poses: poses.locating_job(height_cm, references))

    def get_calibration(self, name: str) -> dict[str, Any] | None:
        camera = self.field.camera(name)
        picture = self.field.calibration_writer.fit_picture_path(camera.document.name)
        summary = camera.calibration_summary()
        return summary and summary | {"fit_picture": str(picture)}

    def set_lens(self, camera: str, lens: Lens | None) -> None:
        name = self.field.camera(camera).document.name
        with self.field.edit() as store:
            if lens:
                store.lenses.put(name, lens)
            else:
                store.lenses.remove(name)
        self.field.notify("config_changed", camera=name, action="lens")

    def _solve(
        self,
        name: str,
        make_job: Callable[[CameraPoses], Callable[[], Any]],
        progress: Progress = no_progress,
    ) -> Calibrated:
        document, playfields = self.field.camera(name).document, self.field.snapshot().playfields
        if document.playfield not in playfields:
            raise NoPlayfieldLinked(
                f"camera {document.name!r} is linked to no playfield; set `playfield` in its config, or "
                f"start with --playfield; playfields: {listing(playfields)}"
            )
        result = self.field.live_camera(name).solve(make_job, progress)
        self.field.calibration_writer.flush()
        self.field.refresh_snapshot()
        return result

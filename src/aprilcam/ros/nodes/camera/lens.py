"""The lens that a camera reports: its file's, else its driver's, else the one its calibration found."""

from pathlib import Path
from typing import Any

from aprilcam.cameras.health import Notes
from aprilcam.errors import MalformedDocument
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.lens_files import lens_from_camera_info, load_lens


class CameraLens:
    def __init__(self, camera: str, path: Path | None, notes: Notes) -> None:
        self._camera = camera
        self._notes = notes
        self._from_file = load_lens(path) if path else None
        self._from_info: Lens | None = None
        self._info: tuple[Any, ...] | None = None

    @property
    def own(self) -> Lens | None:
        return self._from_file or self._from_info

    def take_info(self, info: Any, rectified: bool) -> None:
        """From a CameraInfo, which most drivers repeat with every frame."""
        fields = (info.width, info.height, list(info.k), list(info.d), info.distortion_model, list(info.p))
        if fields == self._info or self._from_file:
            return
        self._info = fields
        try:
            if (info.roi.width or info.width, info.roi.height or info.height) != (info.width, info.height):
                raise MalformedDocument("camera_info: it describes a cropped picture")
            self._from_info = lens_from_camera_info(*fields, rectified)
            self._notes.remarks["lens"] = ""
        except MalformedDocument as error:
            self._from_info = None
            self._notes.remarks["lens"] = f"{error}, so it is ignored"

    def best(self, field: FieldSnapshot | None, size: tuple[int, int]) -> Lens | None:
        calibration = field.calibrations.get(self._camera) if field else None
        lens = self.own
        # Until the camera is located, its calibration's focal length is a guess.
        if lens is None and calibration and calibration.get("located_by"):
            lens = Lens.model_validate(calibration["lens"])
        return lens.scaled_to(size) if lens else None

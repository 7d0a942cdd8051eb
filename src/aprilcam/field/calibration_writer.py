"""Stores calibrations on a thread of its own, so that the pose thread never waits for the disk."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.fit_picture import fit_picture_png
from aprilcam.errors import AprilCamError
from aprilcam.field.store import Store
from aprilcam.model.storage import write_atomically


class CalibrationWriter:
    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self._store, self._report = store, report
        self._thread = ThreadPoolExecutor(1)

    def write(self, camera: str, calibration: Calibration) -> None:
        self._thread.submit(self._write, camera, calibration)

    def flush(self) -> None:
        self._thread.submit(lambda: None).result()

    def fit_picture_path(self, camera: str) -> Path:
        return self._store.calibrations.folder / f"{camera}.png"

    def _write(self, camera: str, calibration: Calibration) -> None:
        try:
            self._store.calibrations.put(camera, calibration)
            picture = fit_picture_png(calibration, self._store.playfields[calibration.playfield])
            write_atomically(self.fit_picture_path(camera), picture)
        except AprilCamError as error:
            self._report(str(error))

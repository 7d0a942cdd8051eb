"""Poses for every frame of a recording, the first included."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from aprilcam.calibration.auto_calibrator import CalibrationChange
from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.tags import Detections
from aprilcam.poses.camera_poses import CameraPoses
from aprilcam.poses.frames import PlacedFrame

# Frames read before the first is reported, so that it already benefits from robots that have moved about.
_LOOK_AHEAD_FRAMES = 120
_LONGEST_SEARCH_FRAMES = 20_000


class Seen(NamedTuple):
    detections: Detections
    stamp: float
    image_size: ImageSize


class Setup(NamedTuple):
    playfield: Playfield | None
    robots: Robots
    position: CameraPosition
    lens: Lens | None


def replay(frames: Iterable[Seen], setup: Setup, notify: Callable[[str], None]) -> Iterator[PlacedFrame]:
    def report(change: CalibrationChange) -> None:
        if change.kind in ("stale", "calibrated", "detail"):
            notify(change.reason)

    camera = CameraPoses(on_change=report)
    camera.configure(*setup)
    remaining = iter(frames)
    held: list[Seen] = []
    if setup.playfield:
        camera.restore(_first_calibration(remaining, setup, held))
        for warning in (camera.detail(), *map(camera.mount_warning, setup.robots.robots)):
            if warning:
                notify(warning)
    for seen in chain(held, remaining):
        yield camera.update(*seen)


def _first_calibration(frames: Iterator[Seen], setup: Setup, held: list[Seen]) -> Calibration | None:
    camera = CameraPoses(refine=False)
    camera.configure(*setup)
    for seen in frames:
        held.append(seen)
        camera.update(*seen)
        if camera.stale:
            return camera.calibration
        if len(held) >= (_LOOK_AHEAD_FRAMES if camera.calibration else _LONGEST_SEARCH_FRAMES):
            break
    if camera.calibration is None or camera.can_improve:
        result = camera.adopt(camera.calibration_job()())
        if camera.calibration is None:
            raise NotCalibrated(f"cannot calibrate: {result.reason}")
    return camera.calibration

"""Poses for every frame of a recording, the first included."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from aprilcam.calibration.auto_calibrator import CalibrationChange
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import HAND_HELD
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.tags import Detections
from aprilcam.poses.camera_poses import CameraPoses
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.shutter import with_hindsight

# Frames read before the first is reported, so that it already benefits from robots that have moved about.
# The longer wait is for robots that start late, and ends as soon as they have shown the shutter's readout.
_LOOK_AHEAD_FRAMES, _LONGEST_LOOK_AHEAD_FRAMES = 300, 3600
# A camera in a hand is never steady, so it is calibrated from a single frame after each of these.
_UNSTEADY_FRAMES = {60 * 2**attempt for attempt in range(9)}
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

    camera = CameraPoses(on_change=report, limits=HAND_HELD)
    camera.configure(*setup)
    remaining = iter(frames)
    held: list[Seen] = []
    if setup.playfield:
        camera.restore(_first_calibration(remaining, setup, held))
        for warning in (camera.detail(), *map(camera.mount_warning, setup.robots.robots)):
            if warning:
                notify(warning)
    last = None
    for seen in chain(held, remaining):
        frame = camera.update(*seen)
        if last:
            yield with_hindsight(last, frame)
        last = frame
    if last:
        yield last


def _first_calibration(frames: Iterator[Seen], setup: Setup, held: list[Seen]) -> Calibration | None:
    camera = CameraPoses(refine=False, limits=HAND_HELD)
    camera.configure(*setup)
    for seen in frames:
        held.append(seen)
        camera.update(*seen)
        if camera.stale:
            return camera.calibration
        if camera.calibration is None and len(held) in _UNSTEADY_FRAMES:
            camera.adopt(camera.calibration_job()())
        learned = camera.calibration and camera.calibration.readout.known and len(held) >= _LOOK_AHEAD_FRAMES
        if (
            learned
            or len(held) >= _LONGEST_SEARCH_FRAMES
            or (camera.calibration and len(held) >= _LONGEST_LOOK_AHEAD_FRAMES)
        ):
            break
    if camera.calibration is None:
        result = camera.adopt(camera.calibration_job()())
        if camera.calibration is None:
            raise NotCalibrated(f"cannot calibrate: {result.reason}")
    camera.learn_now()
    if camera.can_improve:
        camera.adopt(camera.calibration_job()())
    return camera.calibration

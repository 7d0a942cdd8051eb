"""Poses for every frame of a recording, the first included."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from aprilcam.calibration.auto_calibrator import CalibrationChange
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import HAND_HELD
from aprilcam.calibration.marker_watch import STEADY_FRAMES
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
        camera.restore(first_calibration(remaining, setup, held))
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


def first_calibration(frames: Iterator[Seen], setup: Setup, held: list[Seen]) -> Calibration | None:
    camera = _learning(setup)
    for seen in frames:
        held.append(seen)
        camera.update(*seen)
        if camera.calibration is None and len(held) in _UNSTEADY_FRAMES:
            camera = _from_one_frame(held, setup) or camera
        if camera.stale or len(held) >= _frames_wanted(camera.calibration):
            break
    if camera.calibration is None and len(held) > STEADY_FRAMES:
        camera = _from_one_frame(held, setup) or camera
    if camera.calibration is None:
        result = camera.adopt(camera.calibration_job()())
        if camera.calibration is None:
            raise NotCalibrated(f"cannot calibrate: {result.reason}")
    camera.shapes.learn_now()
    if camera.can_improve and not camera.stale:
        camera.adopt(camera.calibration_job()())
    return camera.calibration


def _frames_wanted(calibration: Calibration | None) -> int:
    if calibration is None:
        return _LONGEST_SEARCH_FRAMES
    return _LOOK_AHEAD_FRAMES if calibration.readout.known else _LONGEST_LOOK_AHEAD_FRAMES


def _learning(setup: Setup) -> CameraPoses:
    camera = CameraPoses(refine=False, limits=HAND_HELD)
    camera.configure(*setup)
    return camera


def _from_one_frame(held: list[Seen], setup: Setup) -> CameraPoses | None:
    """Calibrates from the frame with the most markers, and follows the camera through the others."""
    markers = setup.playfield.markers.keys() if setup.playfield else set()
    camera = _learning(setup)
    camera.update(*max(held, key=lambda seen: len(markers & set(seen.detections.ids))))
    if not camera.adopt(camera.calibration_job()()).succeeded:
        return None
    for seen in held:
        camera.update(*seen)
    return camera

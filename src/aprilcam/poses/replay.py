"""Poses for every frame of a recording, the first included."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from aprilcam.calibration.auto_calibrator import CalibrationChange
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.drift import HAND_HELD
from aprilcam.calibration.marker_watch import STEADY_FRAMES
from aprilcam.calibration.survey.amending import amend
from aprilcam.calibration.survey.footage import Footage
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.measurements import may_be_off_cm
from aprilcam.model.tags import Detections, TagId
from aprilcam.poses.camera_poses import CameraPoses
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.shutter import with_hindsight
from aprilcam.poses.tag_sizes import of_unknown_height, sizes_as_printed, with_sizes

# Frames read before the first is reported, so that it already benefits from robots that have moved about.
# The longer wait is for robots that start late, and ends as soon as they have shown the shutter's readout.
_LOOK_AHEAD_FRAMES, _LONGEST_LOOK_AHEAD_FRAMES = 300, 3600
# A camera in a hand is never steady, so it is calibrated from a single frame after each of these.
_UNSTEADY_FRAMES = {60 * 2**attempt for attempt in range(9)}
_SURVEYED_FRAMES = 120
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


def replay(
    frames: Iterable[Seen],
    setup: Setup,
    notify: Callable[[str], None],
    printed_sizes: Mapping[TagId, float] | None = None,
) -> Iterator[PlacedFrame]:
    def report(change: CalibrationChange) -> None:
        if change.kind in ("stale", "calibrated", "detail"):
            notify(change.reason)

    remaining = iter(frames)
    if setup.playfield and setup.playfield.unplaced:
        first = list(islice(remaining, _SURVEYED_FRAMES))
        setup, remaining = (
            setup._replace(playfield=_completed(setup.playfield, first, setup.lens, notify)),
            chain(first, remaining),
        )
    camera = CameraPoses(on_change=report, limits=HAND_HELD)
    camera.configure(*setup)
    held: list[Seen] = []
    if setup.playfield:
        calibration = first_calibration(remaining, setup, held)
        sizes = sizes_as_printed(printed_sizes, calibration) if calibration and printed_sizes else {}
        camera.configure(*setup._replace(robots=with_sizes(setup.robots, setup.playfield, sizes)))
        camera.restore(calibration)
        for warning in (camera.detail(), *map(camera.mount_warning, setup.robots.robots)):
            if warning:
                notify(warning)
    last = None
    told: set[tuple[str, str]] = set()
    warned = {mount.robot for mount in setup.robots.robots if mount.mount_z is not None or mount.free}
    for seen in chain(held, remaining):
        frame = camera.update(*seen)
        if not warned.issuperset(unknown := of_unknown_height(frame)):
            _tell_unknown_heights(frame, set(unknown) - warned, notify)
            warned.update(unknown)
        if frame.bodies and frame.bodies.poses.withheld:
            for name, why in frame.bodies.poses.withheld.items() - told:
                notify(f"{name} has no pose in frame {frame.frame_index}, and maybe later ones: {why}")
            told.update(frame.bodies.poses.withheld.items())
        if last:
            yield with_hindsight(last, frame)
        last = frame
    if last:
        yield last


def _completed(
    playfield: Playfield, frames: list[Seen], lens: Lens | None, notify: Callable[[str], None]
) -> Playfield:
    size = frames[0].image_size
    footage = Footage(
        "the recording",
        size,
        lens,
        [(seen.stamp, seen.detections) for seen in frames if seen.image_size == size],
    )
    surveyed = amend([footage], playfield, [])
    for marker in surveyed.markers:
        notify(f"{tag_label(marker.tag)} lies at ({marker.position.x:.2f}, {marker.position.y:.2f})")
    return Playfield.parse(surveyed.playfield, stored=True)


def _tell_unknown_heights(frame: PlacedFrame, robots: set[str], notify: Callable[[str], None]) -> None:
    for record in frame.to_record(frame.stamp).tags:
        if record.robot in robots and (off := may_be_off_cm(record)):
            notify(
                f"the height of {tag_label(record.tag)} is not known, so it may be {off:.1f} cm off, and "
                "more away from under the camera; give its size_cm or mount_z with --robots"
            )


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
    camera.shapes.learner.take_time()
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

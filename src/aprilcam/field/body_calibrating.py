"""Finding a free body's shape, by watching it being turned."""

import time

from aprilcam.calibration.checks import tag_label
from aprilcam.errors import InvalidArgument, NotCalibrated
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.mounts import Mounts
from aprilcam.field.watching import Frames, watch
from aprilcam.geometry.plane import as_points
from aprilcam.model.documents import Mount
from aprilcam.model.measurements import MountFound, MountsFound
from aprilcam.poses import PlacedFrame
from aprilcam.poses.free.shape_learning import Footage, LearnedShape, Picture, learn_shape

_BETWEEN_FITS_S = 3.0
_GOOD_SIGMA_CM = 0.02
_KEYS = {"mount_x", "mount_y", "mount_z", "mount_roll_rad", "mount_pitch_rad", "mount_yaw_rad", "size_cm"}


def calibrate_body(field: Field, name: str, cameras: list[FieldCamera], duration_s: float) -> MountsFound:
    robots = field.snapshot().robots
    mounts = robots.free_bodies[name]
    if len(mounts) == 1:
        raise InvalidArgument(f"{name} is a free body with one tag, so it has no shape to learn")
    shape = _watched_shape(mounts, robots.tag_size_cm, cameras, duration_s)
    found = []
    for mount in shape.mounts:
        measured, sigma_cm = mount.model_dump(include=_KEYS), mount.mount_sigma_cm or 0.0
        Mounts(field).register_tag(mount.family, mount.number, mount_sigma_cm=sigma_cm, **measured)
        yaw_sigma_rad = sigma_cm / measured["size_cm"]
        found.append(MountFound(tag=mount.tag, sigma_cm=sigma_cm, yaw_sigma_rad=yaw_sigma_rad, **measured))
    warnings = [f"{tag_label(tag)} is unchanged: it was not seen with another tag" for tag in shape.unlinked]
    return MountsFound(robot=name, mounts=found, warnings=warnings)


def _watched_shape(
    mounts: list[Mount], size_cm: float | None, cameras: list[FieldCamera], duration_s: float
) -> LearnedShape:
    """Ends early once every tag is well placed."""
    frames: Frames = {}
    due = time.monotonic() + _BETWEEN_FITS_S
    for frames in watch(cameras, duration_s):
        if time.monotonic() < due:
            continue
        try:
            shape = learn_shape(mounts, _footage(frames), size_cm)
            if not shape.unlinked and (shape.mounts[0].mount_sigma_cm or 0) < _GOOD_SIGMA_CM:
                return shape
        except NotCalibrated:
            pass  # it may not have been turned yet
        due = time.monotonic() + _BETWEEN_FITS_S
    return learn_shape(mounts, _footage(frames), size_cm)


def _footage(frames: Frames) -> list[Footage]:
    calibrations = {
        name: frame.placed.calibration for name, own in frames.items() for frame in own if frame.placed
    }
    return [
        Footage(calibration, list(map(_picture, frames[name]))) for name, calibration in calibrations.items()
    ]


def _picture(frame: PlacedFrame) -> Picture:
    corners = zip(frame.lineup.tags, as_points(frame.detections.corners), strict=True)
    return Picture(frame.stamp, {tag: square for tag, square in corners if tag not in frame.lineup.copies})

"""Finding where a robot's tags sit on it, by watching it move."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.mount_fit import FittedMount, TagPath, fit_mount
from aprilcam.errors import InvalidArgument, NotCalibrated, RobotNotSeen, UnknownRobot, listing
from aprilcam.field.body_calibrating import calibrate_body
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.mounts import Mounts
from aprilcam.field.watching import watch
from aprilcam.model.command import COMMAND
from aprilcam.model.measurements import Duration, MountFound, MountsFound
from aprilcam.model.names import ros_name
from aprilcam.model.tag_lists import parse_tags
from aprilcam.model.tags import TagId
from aprilcam.poses import PlacedFrame
from aprilcam.poses.kernels.common import PLACE, YAW


@dataclass(frozen=True)
class MountCalibrating:
    field: Field

    def calibrate_mount(self, robot: str, duration_s: Duration) -> MountsFound:
        name, tags = self._tags_of(robot)
        cameras = self._cameras()
        if name in self.field.snapshot().robots.free_bodies:
            return calibrate_body(self.field, name, cameras, duration_s)
        fits, problems, raised = self._spin_and_drive(cameras, tags, duration_s)
        if not (fits or problems):
            raise RobotNotSeen(f"{name} was not seen in {duration_s:g} s")
        if not fits:
            raise NotCalibrated(
                f"the mount of {name} was not found in {duration_s:g} s: {next(iter(problems.values()))}"
            )
        warnings = [
            f"{tag_label(tag)} is unchanged: {problems.get(tag, 'it was not seen')}"
            for tag in tags
            if tag not in fits
        ]
        warnings += [
            f"the height of {tag_label(tag)} is not known, so its offset may be a tenth too long; "
            "give its size_cm or mount_z, and calibrate again"
            for tag in fits
            if tag not in raised
        ]
        mounts = []
        for tag, fit in fits.items():
            x, y = round(fit.offset.real, 3), round(fit.offset.imag, 3)
            found = {"mount_x": x, "mount_y": y, "mount_yaw_rad": round(fit.yaw_rad, 5)}
            Mounts(self.field).register_tag(tag.family, tag.number, **found)
            mounts.append(
                MountFound(tag=tag, sigma_cm=fit.sigma_cm, yaw_sigma_rad=fit.yaw_sigma_rad, **found)
            )
        return MountsFound(robot=name, mounts=mounts, warnings=warnings)

    def _spin_and_drive(
        self, cameras: list[FieldCamera], tags: list[TagId], duration_s: float
    ) -> tuple[dict[TagId, FittedMount], dict[TagId, str], set[TagId]]:
        """The mounts found, what the others lack, and the tags whose height was allowed for."""
        fits: dict[TagId, FittedMount] = {}
        problems: dict[TagId, str] = {}
        raised: set[TagId] = set()
        for frames in watch(cameras, duration_s):
            for tag in tags:
                if paths := [path for own in frames.values() if (path := tag_path(own, tag))]:
                    raised |= {tag} if any(path.height_known for path in paths) else set()
                    try:
                        fits[tag] = fit_mount(paths)
                        problems.pop(tag, None)
                    except NotCalibrated as lack:
                        problems[tag] = str(lack)
            if fits and not problems:
                break
        return fits, problems, raised

    def _tags_of(self, robot: str) -> tuple[str, list[TagId]]:
        """By the robot's name, or by one of its tags."""
        robots = self.field.snapshot().robots
        name = next((each for each in robots.by_robot if ros_name(each) == ros_name(robot)), None)
        if name is None and re.fullmatch(r"((aruco|apriltag)[:_ ])?\d+", robot.lower()):
            (tag,) = parse_tags(robot, "apriltag")
            if tag not in robots.by_tag:
                if any(
                    tag in playfield.marker_entries for playfield in self.field.snapshot().playfields.values()
                ):
                    raise InvalidArgument(f"{tag_label(tag)} is a field marker, not a robot's tag")
                return str(tag), [tag]
            name = robots.name_of(tag)
        if name is None:
            raise UnknownRobot(
                f"no robot {robot!r:.80}; give a tag, or one of: {listing(robots.by_robot):.300}"
            )
        return name, [mount.tag for mount in robots.by_robot[name]]

    def _cameras(self) -> list[FieldCamera]:
        cameras = [each for each in self.field.snapshot().cameras if each.usable and each.calibrated]
        if not cameras:
            raise NotCalibrated(f"no working camera is calibrated; `{COMMAND} doctor` says why")
        return [self.field.camera(camera.name) for camera in cameras]


def tag_path(frames: Iterable[PlacedFrame], tag: TagId) -> TagPath | None:
    """From one camera's frames, whose poses are the robot's: the mount that it has now is undone."""
    rows = []
    for frame in frames:
        lineup, placed = frame.lineup, frame.placed
        if placed and tag in lineup.tags and tag not in lineup.copies:
            row = lineup.tags.index(tag)
            mount = lineup.offsets[row], lineup.mount_rotations[row], placed.height_applied[row]
            if np.isfinite(placed.poses[:, row]).all():
                rows.append((frame.stamp, *placed.poses[:, row], *mount))
    if not rows:
        return None
    stamps, *poses, offsets, rotations, applied = np.array(rows).T
    facing = np.exp(1j * poses[YAW].real)
    return TagPath(
        stamps.real, poses[PLACE] + offsets * facing, np.angle(facing / rotations), bool(applied[-1])
    )

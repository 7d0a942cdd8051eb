"""What a camera can make of a raised tag, and what to tell the user when it cannot."""

import math
from collections.abc import Sequence

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.inputs import KnownPlace, Sighting
from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.command import COMMAND
from aprilcam.model.documents import Mount, Robots
from aprilcam.model.records import ReferenceTag
from aprilcam.model.tags import TagId
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.kernels.placing import HIGHEST_LIFT


def above_camera(
    mount: Mount, calibration: Calibration | None, given: KnownPlace | None = None
) -> str | None:
    height = calibration.camera.height if calibration and calibration.located else given and given.height_cm
    if height and mount.mount_z and mount.mount_z >= HIGHEST_LIFT * height:
        return (
            f"mount_z of {tag_label(mount.tag)} is {mount.mount_z:g} cm, which is not below the camera "
            f"({height:.0f} cm up); mount_z is in centimetres"
        )
    return None


def height_applies(mount: Mount, calibration: Calibration | None) -> bool:
    if calibration is None or above_camera(mount, calibration):
        return False
    if mount.mount_z == 0 or (mount.mount_z and calibration.located):
        return True
    return mount.size_cm is not None


def warning(mount: Mount, calibration: Calibration | None, given: KnownPlace | None) -> str | None:
    if not mount.mount_z or height_applies(mount, calibration):
        return None
    start = f"mount_z of {tag_label(mount.tag)} cannot apply yet"
    if calibration is None and (mount.size_cm or (given and given.height_cm)):
        return f"{start}: the camera is not calibrated"
    return above_camera(mount, calibration) or (
        f"{start}: measure the camera's height above the field and give it as camera_position.height_cm "
        f"(or to `{COMMAND} camera locate`), or give this tag's size_cm"
    )


def sighted(references: Sequence[ReferenceTag], robots: Robots, frame: PlacedFrame) -> tuple[Sighting, ...]:
    sightings: dict[TagId, Sighting] = {}
    for reference in references:
        tag, tags = TagId(reference.family, reference.number), frame.lineup.tags
        mount = robots.by_tag.get(tag)
        size_cm = reference.size_cm or (mount.size_cm if mount else None)
        numbers = (reference.x or 0, reference.y or 0, reference.z, size_cm or 1)
        if tag in sightings or tag in frame.lineup.copies:
            raise InvalidArgument(f"reference tag {tag_label(tag)} is given, or in view, twice")
        if tag not in tags:
            in_view = listing(map(tag_label, tags))
            raise InvalidArgument(f"reference tag {tag_label(tag)} is not in view; these are: {in_view:.300}")
        if not all(map(math.isfinite, numbers)) or min(numbers[2:]) <= 0:
            raise InvalidArgument(
                f"reference tag {tag_label(tag)} needs finite numbers, and z and size above 0"
            )
        if (reference.x is None) != (reference.y is None) or (reference.x is None and size_cm is None):
            raise InvalidArgument(f"reference tag {tag_label(tag)} needs its x and y, or its size_cm")
        corners = frame.detections.corners[tags.index(tag)].tolist()
        known = reference.model_dump() | {"size_cm": size_cm, "pixel_corners": corners}
        sightings[tag] = Sighting.model_validate(known)
    return tuple(sightings.values())

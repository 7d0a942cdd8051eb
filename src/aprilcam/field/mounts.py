"""Registering where tags sit on robots."""

from dataclasses import dataclass
from typing import Any

from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.store import ROBOTS, Store
from aprilcam.field.tag_queries import AnyCaseFamily
from aprilcam.model.documents import Mount, Robots
from aprilcam.model.documents.base import TagNumber
from aprilcam.model.documents.clashes import refuse_mounted_markers
from aprilcam.model.records import MountParameters, TagParameters
from aprilcam.model.tags import TagId

# These describe the robot and not the mount, so they keep their values when left out.
_ROBOT_KEYS = ("free", "radius_cm", "label")


@dataclass(frozen=True)
class Mounts:
    field: Field

    def register_tag(self, family: AnyCaseFamily, number: TagNumber, **parameters: Any) -> str | None:
        tag = TagId(family, number)
        with self.field.edit() as store:
            # Keep the keys that only a file can set, such as a robot's topics.
            earlier = store.robots.by_tag.get(tag)
            kept = earlier.as_data() if earlier else {}
            kept = {key: value for key, value in kept.items() if key not in parameters or key in _ROBOT_KEYS}
            given = {key: value for key, value in parameters.items() if value is not None}
            mount = Mount.model_validate({**kept, **tag._asdict(), **given})
            refuse_mounted_markers(self.field.snapshot().watched_playfields(), [mount])
            for camera in self._cameras():
                camera.check_mount(mount)
            _replace(store, tag, mount)
        self._notify(tag, "registered")
        if not mount.mount_z or mount.free:
            return None
        warnings = [camera.mount_warning(mount) for camera in self._cameras()]
        if not warnings:
            return "mount_z is stored, and will apply once a camera is calibrated and located"
        return next(filter(None, warnings), None)

    def unregister_tag(self, family: AnyCaseFamily, number: TagNumber) -> None:
        tag = TagId(family, number)
        with self.field.edit() as store:
            if tag not in store.robots.by_tag:
                return
            _replace(store, tag, None)
        self._notify(tag, "unregistered")

    def list_tag_parameters(self) -> list[TagParameters]:
        cameras = self._cameras()
        return [
            TagParameters(
                tag=mount.tag,
                params=MountParameters.model_validate(mount, from_attributes=True),
                mount_z_applied=bool(cameras) and all(camera.mount_z_applies(mount) for camera in cameras),
            )
            for mount in self.field.snapshot().robots.robots
        ]

    def _cameras(self) -> list[FieldCamera]:
        cameras = self.field.snapshot().cameras
        return [self.field.camera(each.name) for each in cameras if each.playfield and each.state != "absent"]

    def _notify(self, tag: TagId, action: str) -> None:
        robot = self.field.snapshot().robots.name_of(tag)
        self.field.notify("mount_changed", tag=str(tag), robot=robot, action=action)


def _replace(store: Store, tag: TagId, mount: Mount | None) -> None:
    mounts = [each.as_data() for each in (store.robots.by_tag | {tag: mount}).values() if each]
    try:
        store.mounts.put(
            ROBOTS, Robots.parse(store.robots.as_data() | {"robots": mounts}, str(tag), stored=True)
        )
    except MalformedDocument as error:
        raise InvalidArgument(str(error)) from None

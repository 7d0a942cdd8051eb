"""Registering where tags sit on robots."""

from dataclasses import dataclass
from typing import Any

from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.store import ROBOTS
from aprilcam.field.tag_queries import AnyCaseFamily
from aprilcam.model.documents import Mount, Robots
from aprilcam.model.documents.base import TagNumber
from aprilcam.model.records import MountParameters, Tag, TagParameters
from aprilcam.model.tags import TagId


@dataclass(frozen=True)
class Mounts:
    field: Field

    def register_tag(self, family: AnyCaseFamily, number: TagNumber, **parameters: Any) -> str | None:
        tag = TagId(family, number)
        with self.field.editing:
            # Keys that only a file can give, such as a robot's topics, are not the caller's to lose.
            earlier = self.field.store.robots.by_tag.get(tag)
            kept = earlier.as_data() if earlier else {}
            kept = {key: value for key, value in kept.items() if key not in parameters}
            given = {key: value for key, value in parameters.items() if value is not None}
            mount = Mount.model_validate({**kept, **tag._asdict(), **given})
            with self.field.lock:
                for camera in self._cameras():
                    camera.poses.check_mount(mount)
            self._replace(tag, mount)
        if not mount.mount_z:
            return None
        with self.field.lock:
            warnings = [camera.poses.mount_warning(mount) for camera in self._cameras()]
        if not warnings:
            return "mount_z is stored, and will apply once a camera is calibrated and located"
        return next(filter(None, warnings), None)

    def unregister_tag(self, family: AnyCaseFamily, number: TagNumber) -> None:
        with self.field.editing:
            if TagId(family, number) in self.field.store.robots.by_tag:
                self._replace(TagId(family, number), None)

    def list_tag_parameters(self) -> list[TagParameters]:
        with self.field.lock:
            cameras = self._cameras()
            return [
                TagParameters(
                    tag=Tag(family=mount.family, number=mount.number),
                    params=MountParameters.model_validate(mount, from_attributes=True),
                    mount_z_applied=bool(cameras) and all(c.poses.mount_z_applies(mount) for c in cameras),
                )
                for mount in self.field.store.robots.robots
            ]

    def _cameras(self) -> list[FieldCamera]:
        return [
            camera
            for camera in self.field.cameras.values()
            if camera.document.playfield and camera.report.state != "absent"
        ]

    def _replace(self, tag: TagId, mount: Mount | None) -> None:
        robots = self.field.store.robots
        mounts = [each for each in (robots.by_tag | {tag: mount}).values() if each]
        try:
            changed = Robots.parse(
                robots.as_data() | {"robots": [each.as_data() for each in mounts]}, str(tag)
            )
        except MalformedDocument as error:
            raise InvalidArgument(str(error)) from None
        self.field.store.mounts.put(ROBOTS, changed)
        self.field.reconfigure()
        action = "registered" if mount else "unregistered"
        self.field.notify("mount_changed", tag=str(tag), robot=changed.name_of(tag), action=action)

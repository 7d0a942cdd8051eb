"""Reading and changing camera configs and playfields."""

from dataclasses import dataclass
from typing import Any

from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.user_files import UserFiles
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.documents.camera import HOST_ONLY_KEYS
from aprilcam.model.documents.clashes import refuse_mounted_markers
from aprilcam.model.names import refuse_collision
from aprilcam.model.paths import config_dir
from aprilcam.model.records import Camera

MAX_PLAYFIELDS = 64

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class Configs:
    field: Field

    def list_cameras(self) -> list[Camera]:
        return self.field.snapshot().cameras

    def get_camera_config(self, name: str) -> JsonObject:
        return self.field.camera(name).document.as_data()

    def set_camera_config(self, document: Any) -> JsonObject:
        pushed = CameraDocument.parse(document)
        with self.field.edit() as store:
            camera = self.field.camera(pushed.name)
            data = pushed.as_data() | {"name": camera.document.name}
            if pushed.playfield:
                playfield = self.field.snapshot().playfield(pushed.playfield)
                if playfield.name != camera.document.playfield:
                    refuse_mounted_markers([playfield], store.robots.robots)
                data["playfield"] = playfield.name
            for key in HOST_ONLY_KEYS:
                own = getattr(camera.document, key)
                if data.get(key) not in (None, own, "auto", camera.report.source):
                    raise MalformedDocument(
                        f"{key} can be set only by a file or an argument on the camera's host; leave it out"
                    )
                data.pop(key, None)
                data |= {key: own} if own else {}
            return self._make_live(camera, CameraDocument.parse(data), "pushed")

    def reset_camera_config(self, name: str) -> JsonObject:
        with self.field.edit() as store:
            camera = self.field.camera(name)
            return self._make_live(camera, store.cameras[camera.document.name], "reset")

    def save_camera_config(self, name: str) -> JsonObject:
        with self.field.edit() as store:
            document = self.field.camera(name).document
            store.cameras.put(document.name, document)
        self.field.notify("config_changed", camera=document.name, action="saved")
        return document.as_data()

    def forget_camera(self, camera: str) -> None:
        known = self.field.snapshot().camera(camera or "?")
        if known.usable:
            raise InvalidArgument(f"camera {known.name} is giving frames; unplug or stop it first")
        if known.name in UserFiles.read(config_dir()).cameras:
            raise InvalidArgument(
                f"a file in {config_dir() / 'cameras'} describes {known.name}; remove it first"
            )
        self.field.forget_camera(known.name)
        self.field.notify("config_changed", camera=known.name, action="forgotten")

    def get_playfield(self, name: str) -> JsonObject:
        return self.field.snapshot().playfield(name).as_data()

    def list_playfields(self) -> list[JsonObject]:
        return [playfield.as_data() for playfield in self.field.snapshot().playfields.values()]

    def set_playfield(self, document: Any) -> JsonObject:
        playfield = Playfield.parse(document)
        with self.field.edit() as store:
            shelf = store.playfields
            refuse_collision("playfield", playfield.name, shelf)
            if any(camera.playfield == playfield.name for camera in self.list_cameras()):
                refuse_mounted_markers([playfield], store.robots.robots)
            if playfield.name not in shelf and len(shelf) >= MAX_PLAYFIELDS:
                raise InvalidArgument(f"there are {MAX_PLAYFIELDS} playfields already, which is the limit")
            shelf.put(playfield.name, playfield)
        self.field.notify("playfield_changed", playfield=playfield.name)
        return playfield.as_data()

    def _make_live(self, camera: FieldCamera, document: CameraDocument, action: str) -> JsonObject:
        if document != camera.document:
            self.field.use_document(document)
            self.field.notify("config_changed", camera=document.name, action=action)
        return document.as_data()

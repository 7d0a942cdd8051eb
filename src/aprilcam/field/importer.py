"""Taking a user's files and arguments into the store.

Each is applied when it says something new. An unchanged file therefore leaves alone what was changed
through a service since, whether the daemon was restarted or one process crashed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from aprilcam.errors import AprilCamError
from aprilcam.field.store import ROBOTS, Store
from aprilcam.field.user_files import UserFiles
from aprilcam.field.world_frame import WorldFrame
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.documents.base import fingerprint
from aprilcam.model.names import refuse_collision
from aprilcam.model.options import FieldOptions
from aprilcam.model.sources import redact

T = TypeVar("T")


@dataclass(frozen=True)
class Defaults:
    """Documents that come with a source, for whatever the user does not give."""

    playfield: Playfield
    complete_robots: Callable[[Playfield, Robots | None], Robots]
    camera_height_cm: float


class Importer:
    def __init__(
        self,
        store: Store,
        world: WorldFrame,
        options: FieldOptions,
        config: Path,
        defaults: Defaults | None,
        report: Callable[[str], None],
    ) -> None:
        def attempt(action: Callable[..., T], *arguments: Any) -> T | None:
            # A file edited badly while the daemon runs must not keep a restarted field from its stored state.
            try:
                return action(*arguments)
            except AprilCamError as error:
                report(str(error))
                return None

        self._store, self._world = store, world
        self._sources = {camera.name: camera.source for camera in options.cameras}
        files = attempt(UserFiles.read, config) or UserFiles({}, {}, None)
        playfield = attempt(Playfield.load, options.playfield) if options.playfield else None
        robots = attempt(Robots.load, options.robots) if options.robots else files.robots
        self._height_cm = options.camera_height_cm
        if defaults:
            playfield = playfield or defaults.playfield
            robots = defaults.complete_robots(playfield, robots)
            self._height_cm = self._height_cm or defaults.camera_height_cm
        self._link = playfield.name if playfield else None
        self._files = files.cameras
        for given in (files.playfields | ({playfield.name: playfield} if playfield else {})).values():
            attempt(self._import_playfield, given)
        if robots:
            attempt(self._import_robots, robots)
        for name in dict.fromkeys([*filter(None, self._sources), *files.cameras]):
            attempt(self.import_camera, name, name in self._sources)

    def import_camera(self, name: str, running: bool = True) -> None:
        store, file = self._store, self._files.get(name)
        refuse_collision("camera", name, store.cameras)
        before = store.cameras.origin(name) or {}
        origin = {**before, "file": fingerprint(_without_secrets(file))} if file else dict(before)
        if file and origin != before:
            data, before = _without_secrets(file), {}
        else:
            data = store.cameras[name].as_data() if name in store.cameras else {"name": name}
        # Arguments beat the camera's own file only where they also chose its source.
        own = (
            file
            if file and self._sources.get(name) in (None, redact(file.source or ""))
            else CameraDocument.parse({"name": name})
        )
        if running and self._link and not own.playfield:
            origin["playfield"] = self._link
            if before.get("playfield") != self._link or not data.get("playfield"):
                data["playfield"] = self._link
        if running and self._height_cm and not own.camera_position.height_cm:
            origin["height_cm"] = self._height_cm
            if before.get("height_cm") != self._height_cm:
                data["camera_position"] = {**data.get("camera_position", {}), "height_cm": self._height_cm}
        document = CameraDocument.parse(data)  # checks the name before it is used in a path
        if name not in store.numbers:
            store.numbers.put(name, max(store.numbers.values(), default=0) + 1)
        stored = store.cameras.get(name)
        if document != stored or origin != store.cameras.origin(name):
            store.cameras.put(name, document, origin)
        if document.playfield and document.playfield != (stored.playfield if stored else None):
            self._world.replace_if_unused(document.playfield)

    def _import_playfield(self, playfield: Playfield) -> None:
        shelf, origin = self._store.playfields, fingerprint(playfield.as_data())
        if shelf.origin(playfield.name) != origin:
            refuse_collision("playfield", playfield.name, shelf)
            shelf.put(playfield.name, playfield, origin)

    def _import_robots(self, robots: Robots) -> None:
        """Tag by tag, so that a mount which was registered by hand outlives an edit of the file."""
        before = self._store.mounts.origin(ROBOTS) or {}
        origin = {str(mount.tag): fingerprint(mount.as_data()) for mount in robots.robots}
        if origin == before:
            return
        new = [mount for mount in robots.robots if before.get(str(mount.tag)) != origin[str(mount.tag)]]
        kept = [
            mount
            for mount in self._store.robots.robots
            if before.get(str(mount.tag)) == origin.get(str(mount.tag))
        ]
        merged = {**robots.as_data(), "robots": [mount.as_data() for mount in kept + new]}
        self._store.mounts.put(ROBOTS, Robots.parse(merged), origin)


def _without_secrets(file: CameraDocument) -> dict[str, Any]:
    return file.as_data() | ({"source": redact(file.source)} if file.source else {})

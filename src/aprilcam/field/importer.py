"""Taking a user's files and arguments into the store.

Each is applied when it says something new. An unchanged file therefore leaves alone what was changed
through a service since, whether the daemon was restarted or one process crashed.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from aprilcam.errors import AprilCamError
from aprilcam.field.robots_files import RobotsFiles
from aprilcam.field.store import ROBOTS, Store
from aprilcam.field.user_files import UserFiles
from aprilcam.field.world_frame import WorldFrame
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.documents.base import fingerprint
from aprilcam.model.documents.clashes import refuse_mounted_markers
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

        self._store, self._world, self._options, self._defaults = store, world, options, defaults
        self._sources = {camera.name: camera.source for camera in options.cameras}
        files = attempt(UserFiles.read, config) or UserFiles({}, {}, {})
        self._files = files.cameras
        playfield = attempt(Playfield.load, options.playfield) if options.playfield else None
        robots = attempt(Robots.load, options.robots) if options.robots else None
        playfields, fleets = dict(files.playfields), dict(files.robots)
        playfield_file, robots_file = _key(options.playfield), _key(options.robots)
        robots_files = RobotsFiles(store.mounts.origin(ROBOTS))
        if defaults:
            # The simulator shows only what it is given now.
            playfield = playfield or defaults.playfield
            robots = defaults.complete_robots(playfield, robots or next(iter(fleets.values()), None))
            fleets, robots_file = {}, ""
        else:
            earlier = [file for name in store.playfields for file in self._playfield_files(name)]
            for file in _unread(earlier, [*playfields, playfield_file]):
                playfields |= {file: each} if (each := attempt(Playfield.load, file)) else {}
            for file in _unread(robots_files.files, [*fleets, robots_file]):
                fleets |= {file: fleet} if (fleet := attempt(Robots.load, file)) else {}
        self._link = playfield.name if playfield else None
        cameras = (*store.cameras.values(), *files.cameras.values())
        self._watched = {self._link} if self._link else {camera.playfield for camera in cameras}
        for file, fleet in fleets.items():
            robots_files.read(file, fleet)
        if robots:
            robots_files.read(robots_file, robots, as_argument=True)
        if fleets or robots:
            newest = {
                each.name: each
                for each in (*store.playfields.values(), *playfields.values(), playfield)
                if each
            }
            attempt(self._import_robots, robots_files, newest.values())
        for file, each in playfields.items():
            attempt(self._import_playfield, file, each)
        if playfield:
            attempt(self._import_playfield, playfield_file, playfield, True)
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
        CameraDocument.parse({"name": name})  # checks the name before it is used in a path
        if name not in store.numbers:
            store.numbers.put(name, max(store.numbers.values(), default=0) + 1)
        if running and (height_cm := self._new_height(name, own, origin, before)):
            data["camera_position"] = {**data.get("camera_position", {}), "height_cm": height_cm}
            self._forget_located_place(name, height_cm)
        document = CameraDocument.parse(data, stored=True)
        stored = store.cameras.get(name)
        if document != stored or origin != store.cameras.origin(name):
            store.cameras.put(name, document, origin)
        if document.playfield and document.playfield != (stored.playfield if stored else None):
            self._world.replace_if_unused(document.playfield)

    def _new_height(
        self, name: str, own: CameraDocument, origin: dict[str, Any], before: dict[str, Any]
    ) -> float | None:
        """A height given at a start replaces any given since the last one. Notes it in `origin`."""
        options = self._options
        given = options.height_cm_of(name, self._store.numbers[name])
        height_cm = given or (self._defaults.camera_height_cm if self._defaults else None)
        shared = len(options.heights_cm) == 1 and max(len(self._sources), len(self._files)) > 1
        if not height_cm or (own.camera_position.height_cm and (shared or not given)):
            return None
        origin |= {"height_cm": height_cm} | ({"start": options.start_id} if given else {})
        restated = given and (options.start_id is None or options.start_id != before.get("start"))
        return height_cm if restated or before.get("height_cm") != height_cm else None

    def _forget_located_place(self, name: str, height_cm: float) -> None:
        """Unless it is this same height, followed through a move of the camera."""
        calibration = self._store.calibrations.get(name)
        if calibration and (place := calibration.located_place) and place.stated_height_cm != height_cm:
            forgotten = calibration.model_copy(update={"located_place": None, "given_place": None})
            self._store.calibrations.put(name, forgotten)

    def _playfield_files(self, name: str) -> dict[str, str]:
        """A fingerprint for each file that has described it, the newest last. Release 0.1.0 kept only one."""
        origin = self._store.playfields.origin(name) or {}
        return {"": origin} if isinstance(origin, str) else dict(origin)

    def _import_playfield(self, file: str, playfield: Playfield, as_argument: bool = False) -> None:
        shelf, name, said = self._store.playfields, playfield.name, fingerprint(playfield.as_data())
        files = self._playfield_files(name)
        newest = next(reversed(files.values()), None)
        if files.get(file) == said and (said == newest or not as_argument):
            return
        if said != newest:
            refuse_collision("playfield", name, shelf)
            refuse_mounted_markers([playfield] if name in self._watched else [], self._store.robots.robots)
        files.pop(file, None)
        shelf.put(name, playfield if said != newest else shelf[name], files | {file: said})

    def _import_robots(self, files: RobotsFiles, playfields: Iterable[Playfield]) -> None:
        stored = self._store.robots
        robots = files.applied_to(stored)
        refuse_mounted_markers(
            (each for each in playfields if each.name in self._watched),
            (mount for mount in robots.robots if mount.tag not in stored.by_tag),
        )
        if robots != stored or files.origin() != self._store.mounts.origin(ROBOTS):
            self._store.mounts.put(ROBOTS, robots, files.origin())


def _key(path: Path | None) -> str:
    return str(path.absolute()) if path else ""


def _unread(earlier: Iterable[str], read: list[str]) -> list[str]:
    """Files that an earlier start was given. One that has gone since takes nothing with it."""
    return [file for file in dict.fromkeys(earlier) if file not in read and os.path.isfile(file)]


def _without_secrets(file: CameraDocument) -> dict[str, Any]:
    return file.as_data() | ({"source": redact(file.source)} if file.source else {})

"""Names that follow the hardware from port to port and from boot to boot."""

import fcntl
import itertools
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from aprilcam.cameras.health import CameraFault
from aprilcam.cameras.v4l2.discovery import Attached, Discovery, Hardware
from aprilcam.errors import StorageFailed, listing
from aprilcam.options import DEFAULT_CAMERA
from aprilcam.storage import restore, store

_log = logging.getLogger(__name__)


def matched(names: dict[str, Hardware], cameras: list[Attached]) -> dict[str, Attached]:
    """Those still in their ports first, so that a twin that moved cannot take their names."""
    found = {name: camera for name in names for camera in cameras if camera.hardware == names[name]}
    for name, hardware in names.items():
        for camera in cameras:
            if name not in found and camera not in found.values() and camera.hardware.resembles(hardware):
                found[name] = camera
    return found


class Roster:
    """The table of names is a file that all of this host's camera processes share."""

    def __init__(self, path: Path, discovery: Discovery) -> None:
        self.discovery = discovery
        self._path = path
        self._names: dict[str, Hardware] = {}
        self._lock = threading.Lock()
        self._claimed: set[str] = set()

    def name_all(self) -> list[str]:
        """The names of all attached cameras. Those seen for the first time are given one."""
        cameras = self.discovery.survey().cameras
        with self._table(cameras) as found:
            numbered = (f"{DEFAULT_CAMERA}-{number}" for number in itertools.count(2))
            free = (name for name in itertools.chain([DEFAULT_CAMERA], numbered) if name not in self._names)
            for camera in cameras:
                if camera not in found.values():
                    found[next(free)] = camera
            return list(found)

    def find(self, name: str, node: Path | None = None) -> Attached:
        """A `node` says which camera is meant at first. From then on the name follows that hardware."""
        survey = self.discovery.survey()
        with self._table(survey.cameras) as found:
            unnamed = [camera for camera in survey.cameras if camera not in found.values()]
            if node:
                target = Path(os.path.realpath(node))
                candidates = unnamed if name in self._claimed else survey.cameras
                chosen = [camera for camera in candidates if camera.node == target]
                if name in self._claimed and name in found:
                    chosen = []
            else:
                # A camera that is away is waited for: another would show another scene.
                chosen = [] if name in self._names else unnamed or survey.cameras
                chosen = [camera for camera in chosen if camera in unnamed or self._given(camera, found)]
            if chosen:
                for other in [other for other, camera in found.items() if camera == chosen[0]]:
                    del found[other], self._names[other]
                found[name] = chosen[0]
            if name in found:
                self._claimed.add(name)
                return found[name]
        for skipped in survey.skipped:
            if node and skipped.backend.endswith(f" {os.path.realpath(node)}"):
                raise CameraFault("failed", f"{node}: {skipped.reason}")
        wanted = self._names.get(name) or node
        attached = listing(f"{camera.node} ({camera.hardware.model})" for camera in survey.cameras)
        raise CameraFault("absent", f"{wanted or 'a camera'} is not plugged in; attached cameras: {attached}")

    def has_twin(self, camera: Attached) -> bool:
        return sum(camera.hardware.resembles(hardware) for hardware in self._names.copy().values()) > 1

    @staticmethod
    def _given(camera: Attached, found: dict[str, Attached]) -> bool:
        """Whether its name was made up here, and so may give way to one that a person chose."""
        return any(other == camera and name.startswith(DEFAULT_CAMERA) for name, other in found.items())

    @contextmanager
    def _table(self, cameras: list[Attached]) -> Iterator[dict[str, Attached]]:
        with self._lock, ExitStack() as stack:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(self._path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
                self._names = restore(self._path, _parsed, _log.warning) or self._names
            except OSError as error:
                _log.debug("camera names are kept in memory only: %s", error)
            before = dict(self._names)
            found = matched(self._names, cameras)
            yield found
            self._names.update({name: camera.hardware for name, camera in found.items()})
            if self._names != before:
                try:
                    store(self._path, {name: asdict(hardware) for name, hardware in self._names.items()})
                except StorageFailed as error:
                    _log.warning("%s", error)


def _parsed(data: dict[str, dict[str, str]]) -> dict[str, Hardware]:
    return {name: Hardware(**fields) for name, fields in dict(data).items()}

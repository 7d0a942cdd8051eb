"""Names that follow the hardware from port to port and from boot to boot."""

import fcntl
import itertools
import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from aprilcam.cameras.health import CameraFault
from aprilcam.cameras.v4l2.discovery import AttachedCamera, Discovery, Hardware
from aprilcam.errors import StorageFailed, listing
from aprilcam.model.names import ros_name
from aprilcam.model.options import DEFAULT_CAMERA, CameraOption
from aprilcam.model.sources import source_kind
from aprilcam.model.storage import restore, store

_log = logging.getLogger(__name__)


def match_names(names: dict[str, Hardware], cameras: list[AttachedCamera]) -> dict[str, AttachedCamera]:
    """Matches by port first, so that an identical camera in another port cannot take a name."""
    found: dict[str, AttachedCamera] = {}
    for alike in (Hardware.__eq__, Hardware.resembles):
        for (name, hardware), camera in itertools.product(names.items(), cameras):
            if name not in found and camera not in found.values() and alike(camera.hardware, hardware):
                found[name] = camera
    return found


class DeviceNames:
    """The table of names is a file that all of this host's camera processes share."""

    def __init__(self, path: Path, discovery: Discovery, others: Sequence[CameraOption] = ()) -> None:
        """`others` are the daemon's other sources, whose names and devices are left to them."""
        self.discovery = discovery
        self._path = path
        self._other_names = {other.name for other in others}
        self._other_nodes = [other.source for other in others if source_kind(other.source) == "device"]
        self._not_devices = {one.name for one in others if source_kind(one.source) not in ("auto", "device")}
        self._names: dict[str, Hardware] = {}
        self._lock = threading.Lock()
        self._claimed: set[str] = set()

    def name_all(self) -> list[str]:
        """The names of all attached cameras. Those seen for the first time are given one."""
        cameras = self.discovery.scan().cameras
        with self._table(cameras) as found:
            taken = set(map(ros_name, [*self._names, *filter(None, self._other_names)]))
            numbered = (f"{DEFAULT_CAMERA}-{number}" for number in itertools.count(2))
            free = (
                name for name in itertools.chain([DEFAULT_CAMERA], numbered) if ros_name(name) not in taken
            )
            ours = self._unreserved(cameras, found)
            for camera in ours:
                if camera not in found.values():
                    found[next(free)] = camera
            return [name for name, camera in found.items() if camera in ours]

    def find(self, name: str, node: Path | None = None) -> AttachedCamera:
        """A `node` says which camera is meant at first. From then on the name follows that hardware."""
        scan = self.discovery.scan()
        with self._table(scan.cameras) as found:
            if choices := self._choices(name, node, scan.cameras, found):
                for other in [other for other, camera in found.items() if camera == choices[0]]:
                    del found[other], self._names[other]
                found[name] = choices[0]
            if name in found:
                self._claimed.add(name)
                return found[name]
        for skipped in scan.skipped:
            if node and skipped.backend.endswith(f" {os.path.realpath(node)}"):
                raise CameraFault("failed", f"{node}: {skipped.reason}")
        wanted = self._names.get(name) or node
        attached = listing(f"{camera.node} ({camera.hardware.model})" for camera in scan.cameras)
        raise CameraFault("absent", f"{wanted or 'a camera'} is not plugged in; attached cameras: {attached}")

    def has_twin(self, camera: AttachedCamera) -> bool:
        return sum(camera.hardware.resembles(hardware) for hardware in self._names.copy().values()) > 1

    def _choices(
        self, name: str, node: Path | None, cameras: list[AttachedCamera], found: dict[str, AttachedCamera]
    ) -> list[AttachedCamera]:
        """The cameras that the name may move to, best first."""
        unnamed = [camera for camera in cameras if camera not in found.values()]
        if node is None:
            # Wait for a known camera that is unplugged, since any other shows a different scene.
            return [] if name in self._names else self._unreserved([*unnamed, *cameras], found)
        if name in self._claimed:
            cameras = [] if name in found else unnamed
        return [camera for camera in cameras if str(camera.node) == os.path.realpath(node)]

    def _unreserved(
        self, cameras: list[AttachedCamera], found: dict[str, AttachedCamera]
    ) -> list[AttachedCamera]:
        nodes = set(map(os.path.realpath, self._other_nodes))
        theirs = [camera for name, camera in found.items() if name in self._other_names]
        return [camera for camera in cameras if camera not in theirs and str(camera.node) not in nodes]

    @contextmanager
    def _table(self, cameras: list[AttachedCamera]) -> Iterator[dict[str, AttachedCamera]]:
        with self._lock, ExitStack() as stack:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(self._path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
                self._names = restore(self._path, _parsed, _log.warning) or self._names
            except OSError as error:
                _log.debug("camera names are kept in memory only: %s", error)
            before = dict(self._names)
            found = match_names(
                {name: before[name] for name in before if name not in self._not_devices}, cameras
            )
            yield found
            self._names.update({name: camera.hardware for name, camera in found.items()})
            if self._names != before:
                try:
                    store(self._path, {name: asdict(hardware) for name, hardware in self._names.items()})
                except StorageFailed as error:
                    _log.warning("%s", error)


def _parsed(data: dict[str, dict[str, str]]) -> dict[str, Hardware]:
    return {name: Hardware(**fields) for name, fields in dict(data).items()}

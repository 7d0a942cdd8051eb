"""Which cameras are attached, and what hardware each one is."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from linuxpy.io import fopen
from linuxpy.video import device as v4l2

from aprilcam.model.records import SkippedBackend

_MEDIA_CONTROLLER = 0x20000000  # V4L2_CAP_IO_MC
# A Raspberry Pi's image processors. The older one's nodes have just the capabilities of a webcam.
_PROCESSORS = ("bcm2835-isp", "bcm2835-codec", "pispbe")


@dataclass(frozen=True)
class Hardware:
    model: str
    serial: str  # cheap cameras have none, or all share one
    port: str

    def __str__(self) -> str:
        return f"{self.model}{f' serial {self.serial}' if self.serial else ''} at {self.port}"

    def resembles(self, other: "Hardware") -> bool:
        return (self.model, self.serial) == (other.model, other.serial)


@dataclass(frozen=True)
class AttachedCamera:
    node: Path
    hardware: Hardware


@dataclass(frozen=True)
class DeviceScan:
    cameras: list[AttachedCamera]
    skipped: list[SkippedBackend]


class Discovery:
    """Opens a device node only when it is new or changed, as opening wakes a sleeping camera."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._classes = root / "sys/class/video4linux"
        self._nodes = root / "dev"
        self._known: dict[tuple[str, int, int], AttachedCamera | SkippedBackend] = {}
        self._lock = threading.Lock()

    def scan(self, fresh: bool = False) -> DeviceScan:
        with self._lock:
            known, self._known = {} if fresh else self._known, {}
            for entry in sorted(self._classes.glob("video*"), key=lambda path: (len(path.name), path.name)):
                node = self._nodes / entry.name
                try:
                    status = node.stat()
                    key = (entry.name, status.st_ino, status.st_mode)
                    self._known[key] = known.get(key) or _examined(entry, node)
                except OSError as error:  # under a key that never matches, so it is tried again
                    self._known[entry.name, 0, 0] = _skipped(node, error.strerror or str(error))
            found = list(self._known.values())
        skipped = [item for item in found if isinstance(item, SkippedBackend)]
        if not found:
            skipped.append(SkippedBackend(backend="v4l2", reason="no video device is attached"))
        return DeviceScan([item for item in found if isinstance(item, AttachedCamera)], skipped)


def _skipped(node: Path, reason: str) -> SkippedBackend:
    return SkippedBackend(backend=f"v4l2 {node}", reason=reason)


def _examined(entry: Path, node: Path) -> AttachedCamera | SkippedBackend:
    if _text(entry / "name").startswith(_PROCESSORS):
        return _skipped(node, "it is part of an image processor, not a camera")
    try:
        with fopen(node, rw=True) as file:
            capabilities = v4l2.read_capabilities(file).device_caps
    except PermissionError:
        # Listed all the same, so that its status can say how to get access.
        if _text(entry / "index") != "0":
            return _skipped(node, "no permission to open it")
    else:
        if capabilities & (_MEDIA_CONTROLLER | v4l2.Capability.VIDEO_CAPTURE_MPLANE):
            return _skipped(node, "it needs libcamera: run camera_ros and use its topic as the source")
        if not capabilities & v4l2.Capability.VIDEO_CAPTURE or not capabilities & v4l2.Capability.STREAMING:
            return _skipped(node, "it does not capture video (a metadata, codec or output node)")
    return AttachedCamera(node, _hardware(entry))


def _hardware(entry: Path) -> Hardware:
    name, device = _text(entry / "name"), Path(os.path.realpath(entry / "device"))
    usb = device.parent
    if not (usb / "idVendor").exists():
        return Hardware(name, "", f"{device.name}/{_text(entry / 'index')}")
    # A colour and an infrared camera in one housing differ only by interface or index.
    function = f"{device.name.rpartition(':')[2]}/{_text(entry / 'index')}"
    model = f"{name} ({_text(usb / 'idVendor')}:{_text(usb / 'idProduct')} {function})"
    return Hardware(model, _text(usb / "serial"), f"usb {usb.name}")


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""

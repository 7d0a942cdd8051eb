"""Opens the sources that need no ROS. PyAV and linuxpy are slow to import, so they load on use."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aprilcam.cameras.frames import Source
from aprilcam.cameras.health import CameraFault, Notes
from aprilcam.errors import UnreadableSource
from aprilcam.model.options import CameraOption
from aprilcam.model.paths import state_dir

if TYPE_CHECKING:
    from aprilcam.cameras.v4l2.naming import DeviceNames


def open_file(path: str, notes: Notes) -> Source:
    from aprilcam.cameras.playback import Playback
    from aprilcam.cameras.recording import Recording

    notes.remarks.pop("skipped", None)
    try:
        return Playback(Recording(path, warn=lambda text: notes.remarks.update(skipped=text)))
    except UnreadableSource as error:
        raise CameraFault("failed" if Path(path).exists() else "absent", str(error)) from error


def stream_opener(url: str) -> Callable[[], Source]:
    from aprilcam.cameras.stream import Stream

    return Stream(url).open


def device_names(others: Sequence[CameraOption]) -> "DeviceNames":
    from aprilcam.cameras.v4l2.discovery import Discovery
    from aprilcam.cameras.v4l2.naming import DeviceNames

    return DeviceNames(state_dir() / "camera-hardware.json", Discovery(), others)

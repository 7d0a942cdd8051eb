"""Collects cameras' frames over a while, for measurements that need more than one."""

import time
from collections.abc import Iterator, Sequence

from aprilcam.errors import CameraNotPresent, listing
from aprilcam.field.camera import FieldCamera
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.poses import PlacedFrame

_POLL_S = 0.25

Frames = dict[str, list[PlacedFrame]]


def watch(cameras: Sequence[FieldCamera], duration_s: float) -> Iterator[Frames]:
    """Yields all the frames since the call, by camera, a few times a second."""
    deadline = time.monotonic() + duration_s
    frames: Frames = {camera.document.name: [] for camera in cameras}
    newest = [camera.latest_frame() for camera in cameras]
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, _POLL_S))
        for index, camera in enumerate(cameras):
            history = camera.frames_since(-float("inf"))
            fresh = history[history.index(newest[index]) + 1 :] if newest[index] in history else history
            frames[camera.document.name] += fresh
            newest[index] = history[-1]
        yield frames


def watched(cameras: Sequence[FieldCamera], duration_s: float) -> Frames:
    *_, frames = watch(cameras, duration_s)
    if silent := [name for name, each in frames.items() if not each]:
        raise CameraNotPresent(f"no frame came from {listing(silent)} in {duration_s:g} s")
    return frames


def working_cameras(snapshot: FieldSnapshot, playfield: str) -> list[str]:
    names = [camera.name for camera in snapshot.cameras if camera.usable and camera.playfield == playfield]
    if not names:
        raise CameraNotPresent(f"no working camera is linked to playfield {playfield}")
    return names

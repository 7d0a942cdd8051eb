"""Why a device cannot be used, and what to do about it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linuxpy.io import fopen
from linuxpy.video import device as v4l2

from aprilcam.cameras.health import CameraFault


@contextmanager
def as_camera_fault(node: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        fix = "run `sudo usermod -aG video $USER` and log in again"
        raise CameraFault("no_permission", f"no permission to open {node}: {fix}") from error
    except OSError as error:
        if error.errno in (errno.ENODEV, errno.ENOENT, errno.ENXIO):
            raise CameraFault("absent", f"{node} was unplugged") from error
        if error.errno == errno.EBUSY:
            raise CameraFault(
                "busy", f"another program is using {node}: `fuser -v {node}` names it"
            ) from error
        if error.errno == errno.ENOSPC:
            fix = "use a port on another USB controller, or a smaller frame size"
            raise CameraFault("failed", f"too little USB bandwidth is left for {node}: {fix}") from error
        raise CameraFault("failed", f"{node}: {error.strerror or error}") from error


def fault_of(node: Path) -> CameraFault | None:
    """None if the camera is free to use. It is not started, and whoever has it is not disturbed."""
    try:
        with as_camera_fault(node), fopen(node, rw=True) as file:
            v4l2.free_buffers(file, v4l2.BufferType.VIDEO_CAPTURE, v4l2.Memory.MMAP)
    except CameraFault as fault:
        return fault
    return None

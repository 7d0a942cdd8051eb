"""Clips and takes leave part of the disk free, so that documents, calibrations and events can be stored."""

import errno
import shutil
from pathlib import Path

STATE_ROOM_BYTES = 64 * 10**6
_SMALL_DISK_SHARE = 0.1


def require_room(folder: Path, size: int) -> None:
    """Raises OSError unless that many bytes fit beside the room that is kept."""
    usage = shutil.disk_usage(folder)
    kept = min(STATE_ROOM_BYTES, usage.total * _SMALL_DISK_SHARE)
    if usage.total and usage.free < size + kept:  # some network file systems give no sizes
        raise OSError(
            errno.ENOSPC,
            f"No space left on the disk, whose last {kept / 1e6:.2g} MB are kept for the daemon's state; "
            "move or delete some clips or takes",
        )

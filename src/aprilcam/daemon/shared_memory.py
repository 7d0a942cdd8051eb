"""Removing the shared memory that a killed Fast DDS process leaves behind."""

import contextlib
import fcntl
import time
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
# A lock file is made a moment before it is locked.
_SETTLED_S = 0.5


def remove_abandoned_segments() -> None:
    """A live process, ours or not, holds a lock on the file beside each of its segments."""
    for lock in SHARED_MEMORY.glob("fast[dr][dt]*_[es]l"):
        with contextlib.suppress(OSError), lock.open() as file:
            if time.time() - lock.stat().st_mtime < _SETTLED_S:
                continue
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            segment = lock.name[:-3]
            for name in (segment, f"sem.{segment}_mutex", lock.name):
                (SHARED_MEMORY / name).unlink(missing_ok=True)

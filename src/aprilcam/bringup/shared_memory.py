"""Removing the shared memory that a killed Fast DDS process leaves behind."""

import contextlib
import fcntl
import re
import time
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
# A file is made a moment before it is locked or mapped.
_SETTLED_S = 0.5


def remove_abandoned_segments(patient: bool = False) -> None:
    """A live process, ours or not, holds a lock on the file beside each segment that it owns.

    A last call is `patient`: it waits until even the newest file is old enough to be judged.
    """
    if patient and any(SHARED_MEMORY.glob("fast*")):
        time.sleep(_SETTLED_S)
    for lock in SHARED_MEMORY.glob("fast[dr][dt]*_[es]l"):
        with contextlib.suppress(OSError), lock.open() as file:
            if _is_settled(lock):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(lock.name[:-3])
                lock.unlink()
    # Writing to a reader that has gone makes its port again, with no owner and so no lock.
    names = {path.name for path in SHARED_MEMORY.glob("fast[dr][dt]*_port*")}
    ownerless = {name for name in names if name[-1].isdigit() and not {f"{name}_el", f"{name}_sl"} & names}
    for name in ownerless and ownerless - _mapped():
        with contextlib.suppress(OSError):
            if _is_settled(SHARED_MEMORY / name):
                _remove(name)


def _is_settled(path: Path) -> bool:
    return time.time() - path.stat().st_mtime >= _SETTLED_S


def _remove(segment: str) -> None:
    for name in (segment, f"sem.{segment}_mutex"):
        (SHARED_MEMORY / name).unlink(missing_ok=True)


def _mapped() -> set[str]:
    names: set[str] = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(OSError):
            names.update(re.findall(r"/dev/shm/(fast\w+)", maps.read_text(errors="replace")))
    return names

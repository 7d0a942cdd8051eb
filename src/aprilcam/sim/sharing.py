"""One world for several camera processes.

Its state is a small file. Whoever draws a frame takes the state, moves it on and puts it back, so there is no
leader to lose, and a restarted camera rejoins the others.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class SharedState:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._users = os.open(path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
        with self._locked():
            try:
                fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                pass
            else:
                os.ftruncate(self._file, 0)  # nobody is using it, so it is an earlier run's
            fcntl.flock(self._users, fcntl.LOCK_SH)

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Empty for the first process of a run."""
        with self._locked():
            size = os.fstat(self._file).st_size
            state = json.loads(os.pread(self._file, size, 0) or b"{}")
            yield state
            # One write, padded over the old text, so that a killed process leaves a whole state.
            os.pwrite(self._file, json.dumps(state).encode().ljust(size), 0)

    def close(self) -> None:
        os.close(self._file)
        os.close(self._users)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fcntl.flock(self._file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

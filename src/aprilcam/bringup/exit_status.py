"""How every program of ours ends when it cannot go on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aprilcam.errors import AprilCamError


@contextmanager
def one_line_exit() -> Iterator[None]:
    try:
        yield
    except AprilCamError as error:
        sys.exit(f"aprilcam: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

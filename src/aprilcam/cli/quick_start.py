"""On a short recording, starting up costs more than tracking does."""

from __future__ import annotations

import atexit
import gc
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aprilcam.cameras.frames import Frame

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_MOST_PIXELS_HELD = 100_000_000
# At the usual 5 ms, a thread that imports would keep the decoders waiting for the interpreter.
_SWITCH_INTERVAL_S = 0.0005


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Imports make very many lasting objects, which the collector would sift over and over, and at exit."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def head_start(frames: Iterator[Frame]) -> Iterator[Iterator[Frame]]:
    """Reads frames while the block runs. What it yields gives all of them, once the block has ended."""
    held: deque[Frame] = deque()
    ended = threading.Event()

    def read() -> None:
        pixels = 0
        for frame in frames:
            held.append(frame)
            pixels += frame.gray.size
            if ended.is_set() or pixels > _MOST_PIXELS_HELD:
                return

    def released() -> Iterator[Frame]:
        while held:
            yield held.popleft()

    usual = sys.getswitchinterval()
    with ThreadPoolExecutor(1) as reader:
        reading = reader.submit(read)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        try:
            yield chain(released(), frames)
        finally:
            ended.set()
            sys.setswitchinterval(usual)
    reading.result()

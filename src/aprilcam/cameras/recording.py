"""A picture, a folder of pictures or a video, as frames stamped from 0."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Literal

from aprilcam.cameras.files import PICTURE_SUFFIXES, check_file, pictures_in
from aprilcam.cameras.frames import Frame, Pixels
from aprilcam.cameras.pictures import is_picture, load_picture
from aprilcam.errors import InvalidArgument, UnreadableSource

PICTURE_FPS = 30.0
_MAX_DECODERS = 4
_log = logging.getLogger(__name__)


class Recording:
    """A frame that cannot be read is skipped and named to `warn`, once. If none can be, that is an error."""

    kind: Literal["picture", "folder", "video"]

    def __init__(
        self,
        path: Path | str,
        fps: float | None = None,
        warn: Callable[[str], None] = _log.warning,
    ) -> None:
        if fps is not None and not (math.isfinite(fps) and fps > 0):
            raise InvalidArgument(f"fps must be above 0, not {fps:g}")
        self.path = Path(path)
        self.fps = fps or PICTURE_FPS
        self.length_hint: int | None = 1
        self._given_fps = fps
        self._warn = cache(warn)
        if os.path.isdir(self.path):
            self.kind, self._names = "folder", pictures_in(self.path, self._warn)
            self.length_hint = len(self._names)
        elif _is_still(self.path):
            self.kind, self._picture = "picture", load_picture(self.path)
        else:
            from aprilcam.cameras.video import VideoFile  # late: PyAV is slow to import

            self.kind, self._video = "video", VideoFile(self.path, self._warn)
            self.fps, self.length_hint = fps or self._video.fps, self._video.length

    def __length_hint__(self) -> int:
        return self.length_hint or 0

    def __iter__(self) -> Iterator[Frame]:
        """A JPEG is decoded when its frame's `gray` is first used, so damage inside it shows only then."""
        return self._at_least_one(self._frames(threaded=False))

    def ahead(self) -> Iterator[Frame]:
        """The same frames, decoded on other threads while the caller works."""
        return self._at_least_one(self._decoded(self._frames(threaded=True)))

    def _frames(self, threaded: bool) -> Iterator[Frame]:
        if self.kind == "video":
            yield from self._video.frames(self._given_fps, threaded)
        elif self.kind == "picture":
            yield Frame(0.0, self._picture)
        else:
            for index, name in enumerate(self._names):
                try:
                    frame = Frame(index / self.fps, load_picture(self.path / name))
                    if 0 < index == len(self._names) - 1:
                        _ = frame.gray  # a recorder that was stopped leaves its last picture cut off
                except UnreadableSource as error:
                    self._skip(error)
                else:
                    yield frame

    def _decoded(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        decoders = min(_MAX_DECODERS, len(os.sched_getaffinity(0)))
        pending: deque[tuple[Frame, Future[Pixels]]] = deque()

        def finished(leaving: int) -> Iterator[Frame]:
            while len(pending) > leaving:
                frame, decoding = pending.popleft()
                try:
                    decoding.result()
                except UnreadableSource as error:
                    self._skip(error)
                else:
                    yield frame

        with ThreadPoolExecutor(decoders, "decode") as pool:
            for frame in frames:
                pending.append((frame, pool.submit(getattr, frame, "gray")))
                yield from finished(leaving=2 * decoders)
            yield from finished(leaving=0)

    def _skip(self, error: UnreadableSource) -> None:
        if self.length_hint == 1:
            raise error
        self._warn(
            f"{self.path}: a frame is skipped: {error}" if self.kind == "video" else f"skipped {error}"
        )

    def _at_least_one(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        frame = None
        for frame in frames:
            yield frame
        if frame is None:
            raise UnreadableSource(f"{self.path}: none of its frames can be read")


def _is_still(path: Path) -> bool:
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in (".mjpg", ".mjpeg"):  # JPEGs end to end, which start as a single one does
        return False
    return suffix in PICTURE_SUFFIXES - {".gif"} or is_picture(path)

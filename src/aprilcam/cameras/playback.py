"""A recording played in a loop as if it were a camera."""

import time
from collections.abc import Callable, Iterator

from aprilcam.cameras.files import check_file
from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame
from aprilcam.cameras.recording import Recording

_MAX_LAG_S = 0.25


class Playback:
    """A frame is stamped with the moment it falls due. A reader that is late gets the newest one due."""

    def __init__(
        self,
        recording: Recording,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._clock = clock
        self._sleep = sleep
        self._interval_s = 1 / recording.fps
        self._frames = _looped(recording)
        self._next: Frame | None = next(self._frames)
        self._origin = clock() - self._next.stamp
        self._played = self._next.stamp

    def read(self) -> Frame | None:
        frame, missed, started = self._next or next(self._frames), 0, self._clock()
        if self._origin + self._played > started:  # the clock was set back
            self._origin = started - self._played
        while (now := self._clock()) >= self._origin + frame.stamp + self._interval_s:
            if now - self._origin - frame.stamp > 10 * _MAX_LAG_S or now - started > _MAX_LAG_S:
                self._origin = now - frame.stamp  # too far behind, or skipping is too slow to catch up
                break
            frame, missed = next(self._frames), missed + 1
        due = self._origin + frame.stamp
        if due > now:
            self._sleep(min(due - now, READ_TIMEOUT_S))
        if due > now + READ_TIMEOUT_S:
            self._next = frame
            return None
        self._next, self._played = None, frame.stamp
        return Frame(due, frame.picture, missed)

    def close(self) -> None:
        self._frames = iter(())


def _looped(recording: Recording) -> Iterator[Frame]:
    start = 0.0
    while True:
        if recording.kind == "picture":
            check_file(recording.path)
        for frame in recording:
            stamp = start + frame.stamp
            yield Frame(stamp, frame.picture)
        start = stamp + 1 / recording.fps

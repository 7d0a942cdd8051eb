"""The frames that each camera's process holds for clips. None is sent until a clip is asked for."""

import math
from collections.abc import Callable
from itertools import accumulate

from aprilcam.errors import AprilCamError, CameraNotPresent, InvalidArgument
from aprilcam.model.command import COMMAND
from aprilcam.model.frame_ring import RING_S, RingFrame, RingPage

# Given a camera, the seconds to wait for it, and the arguments of `Ring.page`.
ReadPage = Callable[[str, float, float, int, bool], RingPage]

_EVERY_FRAME = 10**6
_GLANCE_S, _PAGE_S = 0.3, 10.0


class HeldFrames:
    def __init__(self, read: ReadPage, clock: Callable[[], float]) -> None:
        self._read, self._clock = read, clock

    def oldest_stamp(self, camera: str) -> float | None:
        try:
            return next(iter(self._read(camera, _GLANCE_S, -math.inf, 1, False).stamps_s), None)
        except AprilCamError:
            return None

    def of_clip(self, camera: str, seconds: float, around: float | None) -> list[RingFrame]:
        """The last `seconds`, or those with the stamp `around` at their middle."""
        listed = self._read(camera, _PAGE_S, -math.inf, _EVERY_FRAME, False)
        now, stamps = self._clock(), listed.stamps_s
        ages = dict(zip(stamps, listed.ages_s, strict=True))
        if around is None:
            wanted = [stamp for stamp in stamps if ages[stamp] < seconds and stamp > stamps[-1] - RING_S]
        else:
            wanted = [stamp for stamp in stamps if abs(stamp - around) <= seconds / 2 and around >= stamps[0]]
        jpegs = self._jpegs(camera, wanted)
        if frames := [
            RingFrame(stamp, now - ages[stamp], jpegs[stamp]) for stamp in wanted if stamp in jpegs
        ]:
            return frames
        if around is not None:
            raise InvalidArgument(f"no frame of {camera} is held for then; the last {RING_S:g} s are")
        raise CameraNotPresent(
            f"{camera} has sent no frame in the last {seconds:g} s; `{COMMAND} doctor` says why"
        )

    def _jpegs(self, camera: str, wanted: list[float]) -> dict[float, bytes]:
        """Oldest first, since those are about to be dropped."""
        jpegs: dict[float, bytes] = {}
        while wanted and (page := self._read(camera, _PAGE_S, wanted[0], len(wanted), True)).stamps_s:
            for stamp, size, end in zip(page.stamps_s, page.sizes, accumulate(page.sizes), strict=True):
                jpegs[stamp] = page.data[end - size : end]
            wanted = [stamp for stamp in wanted if stamp > page.stamps_s[-1]]
        return jpegs

"""A camera's last frames, held for clips in its own process, where holding one copies and sends nothing."""

import time

from aprilcam.model.frame_ring import Ring, RingFrame, RingPage
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import serve
from aprilcam.srv import GetHeldFrames


class ClipFrames:
    def __init__(self, camera: str, node: AprilCamNode) -> None:
        self.allowed = False
        self._ring = Ring()
        serve(node, GetHeldFrames, f"cameras/{camera}/get_held_frames", self._page)

    def add(self, stamp: float, jpeg: bytes) -> None:
        if self.allowed:
            self._ring.add(RingFrame(stamp, time.monotonic(), jpeg))

    def review(self, allowed: bool) -> None:
        """Drops the frames that are too old, or all of them once they may not be held."""
        self.allowed = allowed
        if allowed:
            self._ring.expire(time.monotonic())
        else:
            self._ring = Ring()

    def _page(self, from_s: float, count: int, pictures: bool) -> RingPage:
        return self._ring.page(time.monotonic(), from_s, count, pictures)

"""One camera of a take, played in a loop. Its detections stand in for the tracker's."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import cv2
import numpy as np
import psutil

from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame, Picture, Pixels
from aprilcam.errors import UnreadableSource
from aprilcam.model.names import ros_name
from aprilcam.poses.replay import Seen
from aprilcam.takes.detections import frames_of
from aprilcam.takes.messages import stamp_of
from aprilcam.takes.take import Take

_START_UP_S = 4.0
_PAUSE_S = 0.6  # between loops, long enough that the jump is not taken for motion
_MAX_LAG_S = 0.25


class TakeSource:
    """Every camera times its loop from the start of the daemon, and so they play in step."""

    def __init__(self, path: str, camera: str) -> None:
        self._take, self._camera = Take(path), camera
        self._frames = self._looped(psutil.Process().parent().create_time() + _START_UP_S)  # type: ignore[union-attr]
        self._next: Frame | None = None

    def read(self) -> Frame | None:
        frame = self._next or next(self._frames)
        while frame.stamp < time.time() - _MAX_LAG_S:
            frame = next(self._frames)
        wait_s = frame.stamp - time.time()
        time.sleep(min(max(wait_s, 0.0), READ_TIMEOUT_S))
        self._next = frame if wait_s > READ_TIMEOUT_S else None
        return None if self._next else frame

    def close(self) -> None:
        self._frames = iter(())

    def _looped(self, origin: float) -> Iterator[Frame]:
        summary = self._take.summary
        period_s = summary.duration_s + _PAUSE_S
        for loop in count(max(0, int((time.time() - origin) // period_s))):
            frame = None
            for frame in self._recorded():
                yield replace(frame, stamp=frame.stamp - summary.started_at + origin + loop * period_s)
            if frame is None:
                raise UnreadableSource(f"{self._take.folder} holds no frame of {self._camera}")

    def _recorded(self) -> Iterator[Frame]:
        topic = f"/cameras/{ros_name(self._camera)}/image_raw/compressed"
        pictures = (image for _, _, image in self._take.read("sensor_msgs/msg/CompressedImage", topic))
        image = following = next(pictures, None)
        for camera, seen, *_ in frames_of(self._take):
            if camera == self._camera:
                while following and stamp_of(following.header.stamp) <= seen.stamp:
                    image, following = following, next(pictures, None)
                drawn = partial(_outlines, seen)
                picture = Picture.of_jpeg(image.data.tobytes()) if image else Picture(drawn, drawn)
                yield Frame(seen.stamp, picture, detections=seen.detections)


def _outlines(seen: Seen) -> Pixels:
    """For a take with no pictures."""
    picture = np.full(seen.image_size[::-1], 64, np.uint8)
    cv2.polylines(picture, list(seen.detections.corners.round().astype(np.int32)), True, (255,), 2)
    return picture

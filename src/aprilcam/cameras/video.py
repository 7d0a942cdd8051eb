"""Video through FFmpeg, for files and streams alike."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from aprilcam.cameras import jpeg
from aprilcam.cameras.files import MAX_PIXELS, check_size
from aprilcam.cameras.frames import Frame, Picture, Pixels
from aprilcam.errors import UnreadableSource

DEFAULT_FPS = 30.0
_FIRST_PLANE_IS_GRAY = re.compile(r"gray|nv12|nv21|yuvj?4\d\dp")
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg will play a text file


def video_stream(container: InputContainer) -> VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or not stream.codec_context or stream.name in _TEXT_CODECS:
        raise UnreadableSource("it holds no video that can be read")
    check_size(stream.width, stream.height)
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def timed_pictures(
    container: InputContainer, stream: VideoStream, damaged: Callable[[], None]
) -> Iterator[tuple[float | None, Picture]]:
    """Each with its time in the video, where it has one."""
    pass_through = None
    for packet in container.demux(stream):
        try:
            if packet.is_corrupt:
                damaged()
                continue
            if pass_through is None and packet.size:
                pass_through = stream.name == "mjpeg" and _is_upright_jpeg(packet)
            if not pass_through:
                for frame in packet.decode():
                    if not isinstance(frame, av.VideoFrame) or frame.is_corrupt:
                        damaged()
                    else:
                        yield frame.time, _picture_of(frame)
            elif packet.size:
                time = None if packet.pts is None else float(packet.pts * (packet.time_base or 0))
                yield time, Picture.of_jpeg(bytes(packet))
        except av.InvalidDataError:
            damaged()


def _is_upright_jpeg(packet: "av.Packet[VideoStream]") -> bool:
    try:
        size = jpeg.size_of(bytes(packet))
    except UnreadableSource:
        return False
    return any(size == (frame.width, frame.height) and not frame.rotation for frame in packet.decode())


def _picture_of(frame: av.VideoFrame) -> Picture:
    quarter_turns = round(frame.rotation / 90)  # phones store a portrait video on its side

    def converted(layout: str) -> av.VideoFrame:
        return VideoReformatter().reformat(frame, format=layout)  # the frame's own is not thread-safe

    def gray() -> Pixels:
        plane = (frame if _FIRST_PLANE_IS_GRAY.fullmatch(frame.format.name) else converted("gray")).planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
        return np.rot90(rows[:, : plane.width], quarter_turns).copy()

    def colour() -> Pixels:
        return np.rot90(np.asarray(converted("bgr24").to_ndarray(), np.uint8), quarter_turns)

    return Picture(gray, colour)


def _slowdown(container: InputContainer, playback_fps: float) -> float:
    """Android stores slow motion and time lapse at the rate of playback, and the true rate in a tag."""
    try:
        ratio = float(container.metadata["com.android.capture.fps"]) / playback_fps
    except (KeyError, ValueError):
        return 1.0
    # Ordinary videos have the tag too, and their own times are the better ones.
    if not 1e-6 < ratio < 1000 or 0.6 < ratio < 1.7:
        return 1.0
    # Dropped frames lower the average rate, but the times were stretched by a whole number.
    return float(round(ratio)) if abs(ratio - round(ratio)) < 0.1 * ratio else ratio


class VideoFile:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        with self._open() as container:
            try:
                stream = video_stream(container)
            except UnreadableSource as error:
                raise UnreadableSource(f"{path}: {error}") from error
            rates = (stream.average_rate, stream.guessed_rate)
            self.fps = next((float(rate) for rate in rates if rate and 0 < rate <= 1000), DEFAULT_FPS)
            self.length = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None
            self._slowdown = _slowdown(container, self.fps)
            self.fps *= self._slowdown

    def frames(self, fps: float | None, threaded: bool) -> Iterator[Frame]:
        """Stamped from 0 and always rising: evenly if `fps` is given, else by the video's own times."""
        interval = 1 / (fps or self.fps)
        stamp, origin = -interval, None

        def damaged() -> None:
            self._warn(f"{self._path}: a cut-off or damaged frame is skipped")

        with self._open() as container:
            stream = video_stream(container)
            stream.thread_type = "AUTO" if threaded else "NONE"
            try:
                for played, picture in timed_pictures(container, stream, damaged):
                    time = played and played / self._slowdown
                    if fps or time is None:
                        stamp += interval
                    elif origin is None or time - origin <= stamp:
                        stamp += interval
                        origin = time - stamp
                    else:
                        stamp = time - origin
                    yield Frame(stamp, picture)
            except av.FFmpegError as error:
                self._warn(
                    f"{self._path}: the video is cut off after {max(stamp, 0):.2f} s ({error.strerror})"
                )

    def _open(self) -> InputContainer:
        # A playlist under a video's name must not make FFmpeg fetch anything.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        try:
            return av.open(f"file:{self._path}", options=options, metadata_errors="replace")
        except av.FFmpegError as error:
            raise UnreadableSource(
                f"{self._path}: it is not a picture or video, or its recording was never finished "
                f"({error.strerror})"
            ) from error

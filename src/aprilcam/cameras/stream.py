"""RTSP and HTTP cameras. A thread drains the connection, so that frames never queue in its buffers."""

import ssl
import threading
import time
from dataclasses import replace

import av
import av.logging

from aprilcam.cameras.files import MAX_PIXELS
from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame
from aprilcam.cameras.health import CameraFault
from aprilcam.cameras.newest import Newest
from aprilcam.cameras.pacing import Pacer
from aprilcam.cameras.video import DEFAULT_FPS, timed_pictures, video_stream
from aprilcam.errors import UnreadableSource

CONNECT_TIMEOUT_S = 4.0
SILENCE_TIMEOUT_S = 3.0
REFUSED_RETRY_S = 10.0  # cameras lock an account that keeps giving a wrong password
_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,rtp,tcp,tls,crypto",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "100000",
    "fpsprobesize": "0",
    "max_pixels": str(MAX_PIXELS),
    "tls_verify": "1",
}
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "png_pipe", "image2", "h264", "hevc")


class SenderClock:
    """Turns a sender's times into ours. The quickest delivery sets the offset, which drops network jitter."""

    _DRIFT = 0.002
    _MAX_DELAY_S = 1.0

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def stamp(self, sent: float, arrival: float) -> float:
        stamp = arrival
        if self._last and sent > self._last[0]:
            expected = self._last[1] + (sent - self._last[0]) * (1 + self._DRIFT)
            if arrival - self._MAX_DELAY_S < expected < arrival:
                stamp = expected
        self._last = (sent, stamp)
        return stamp


class Stream:
    def __init__(self, url: str) -> None:
        av.logging.set_level(None)  # FFmpeg's messages quote the URL, password and all
        scheme, _, rest = url.partition(":")
        self._url = f"{scheme.lower()}:{rest}"
        self._last: StreamConnection | None = None

    def open(self) -> "StreamConnection":
        fault = self._last.fault if self._last else None
        if fault and fault.state == "no_permission":
            time.sleep(REFUSED_RETRY_S)
        self._last = StreamConnection(self._url)
        return self._last


class StreamConnection:
    def __init__(self, url: str) -> None:
        self._url = url
        self._newest: Newest[Frame] = Newest()
        self.fault: CameraFault | None = None
        self._closed = threading.Event()
        self._receiver = threading.Thread(target=self._receive, name="stream", daemon=True)
        self._receiver.start()

    def read(self) -> Frame | None:
        frame, missed = self._newest.take(READ_TIMEOUT_S)
        if frame:
            return replace(frame, missed=missed)
        if self.fault:
            raise self.fault
        return None

    def close(self) -> None:
        self._closed.set()
        self._receiver.join(READ_TIMEOUT_S)

    def _receive(self) -> None:
        fault = CameraFault("absent", "the stream ended without a frame")
        try:
            pacer = Pacer()
            # An address that gives one picture, or one clip, is asked again.
            while self._play() and not self._closed.is_set():
                pacer.wait(1 / DEFAULT_FPS)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            fault = CameraFault("no_permission", "the server refused the user name or password")
        except av.ExitError:
            fault = CameraFault("silent", "the server sends no frames; connecting again")
        except av.FFmpegError as error:  # whose own text holds the URL
            secure = self._url.startswith(("https", "rtsps"))
            hint = "; for a self-signed certificate, set SSL_CERT_FILE to it" if secure else ""
            fault = CameraFault("absent", f"cannot read the stream: {error.strerror}{hint}")
        except UnreadableSource as error:
            fault = CameraFault("failed", f"cannot read the stream: {error}")
        finally:
            self.fault = fault

    def _play(self) -> bool:
        """Whether any frame came."""
        authorities = ssl.get_default_verify_paths().cafile
        options = _OPTIONS | ({"ca_file": authorities} if authorities else {})
        timeouts = (CONNECT_TIMEOUT_S, SILENCE_TIMEOUT_S)
        with av.open(self._url, options=options, timeout=timeouts, metadata_errors="replace") as container:
            stream = video_stream(container)
            timed = container.format.name not in _UNTIMED_FORMATS
            stored = bool(container.duration) or container.format.name == "hls"
            clock, origin, played = SenderClock(), None, False
            for sent, picture in timed_pictures(container, stream, lambda: None):
                stamp = time.time()
                if timed and sent is not None:
                    if stored:  # it arrives as fast as the network allows
                        origin = stamp - sent if origin is None else origin
                        self._closed.wait(min(origin + sent - stamp, 1.0))
                    stamp = clock.stamp(sent, time.time())
                if self._closed.is_set():
                    break
                self._newest.offer(Frame(stamp, picture))
                played = True
        return played

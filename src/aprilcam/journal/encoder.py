"""JPEG frames to an H.264 MP4, in a short-lived process of low priority, so that poses never wait for it."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

from aprilcam.errors import StorageFailed, UnreadableSource
from aprilcam.model.frame_ring import RingFrame

TIMEOUT_S = 240.0
MAX_WIDTH = 1920
_TICK = Fraction(1, 90_000)
_BT601, _LIMITED_RANGE = 6, 1  # JPEG's colours, which a browser would otherwise read as HD television's


def encode(frames: Sequence[RingFrame], path: Path) -> list[float]:
    """The stamps of the frames written; a damaged JPEG is left out."""
    command = [sys.executable, "-m", "aprilcam.journal.encoder", str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin
        with suppress(BrokenPipeError):  # the encoder failed; its output gives the cause
            for frame in frames:
                pickle.dump((frame.stamp, frame.jpeg), child.stdin)
            pickle.dump(None, child.stdin)
        try:
            output = child.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            child.kill()
            raise StorageFailed(f"the clip was not encoded within {TIMEOUT_S:.0f} s") from None
    answer = json.loads(output or json.dumps({"error": f"the encoder ended with status {child.returncode}"}))
    if "error" in answer:
        raise StorageFailed(f"cannot write a clip in {path.parent}: {answer['error']}")
    if not answer["stamps"]:
        raise UnreadableSource("none of the camera's recent frames could be decoded")
    return list(answer["stamps"])


def _pictures(pipe: IO[bytes]) -> Iterator[tuple[float, Any]]:
    import av  # only the encoder's own process needs it

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.thread_count = 1
    while frame := pickle.load(pipe):
        stamp, jpeg = frame
        with suppress(av.FFmpegError):
            yield from ((stamp, picture) for picture in decoder.decode(av.Packet(jpeg)))


def _write(pipe: IO[bytes], path: str) -> list[float]:
    import av

    stamps: list[float] = []
    with av.open(path, "w", format="mp4", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", rate=30, options={"preset": "ultrafast", "crf": "25", "g": "30"})
        stream.codec_context.time_base, stream.codec_context.thread_count = _TICK, 1
        stream.codec_context.colorspace, stream.codec_context.color_range = _BT601, _LIMITED_RANGE
        for stamp, picture in _pictures(pipe):
            if not stamps:
                scale = min(1.0, MAX_WIDTH / picture.width)
                stream.width, stream.height = (
                    int(side * scale) // 2 * 2 for side in (picture.width, picture.height)
                )
            stamps.append(stamp)
            # Browsers play only 4:2:0 with even sides, and some assume the limited range.
            frame = picture.reformat(
                stream.width, stream.height, "yuv420p", src_color_range="JPEG", dst_color_range="MPEG"
            )
            frame.pts, frame.time_base = round((stamp - stamps[0]) / _TICK) + len(stamps) - 1, _TICK
            frame.pict_type = av.video.frame.PictureType.NONE  # a JPEG is marked as a key frame
            video.mux(stream.encode(frame))
        if stamps:
            video.mux(stream.encode())
    return stamps


def main() -> None:
    os.nice(10)
    path = sys.argv[1]
    try:
        stamps = _write(sys.stdin.buffer, path)
        if stamps:
            with open(path, "rb") as video:
                os.fsync(video.fileno())
        print(json.dumps({"stamps": stamps}))
    except OSError as error:
        print(json.dumps({"error": error.strerror}))
    except (EOFError, pickle.UnpicklingError):  # the journal was killed
        Path(path).unlink(missing_ok=True)


if __name__ == "__main__":
    main()

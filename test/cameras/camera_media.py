"""Small pictures and videos, made as the tests need them."""

from fractions import Fraction

import av
import numpy as np


def numbered(number, size=(96, 64)):
    """A picture whose brightness survives any codec well enough to give its number back."""
    pixels = np.full(size[::-1], 30 + 16 * number, np.uint8)
    pixels[:16, :32] = 255
    return pixels


def number_of(frame):
    return round((float(np.median(frame.colour())) - 30) / 16)


def write_video(
    path, pictures, codec="libx264", times_ms=None, layout="yuv420p", rotation=0, rate=25, **opening
):
    with av.open(str(path), "w", **opening) as container:
        stream = container.add_stream(codec, rate=rate, options={"bf": "0"} if times_ms else {})
        stream.height, stream.width = pictures[0].shape
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else layout
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(pixels, "gray")
            frame.pts, frame.time_base = times_ms[index] if times_ms else 40 * index, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path

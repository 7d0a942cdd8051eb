"""Uncompressed pictures in memory, as devices and ROS images lay them out, read without a copy."""

from array import array
from dataclasses import dataclass

import cv2
import numpy as np

from aprilcam.cameras.files import check_size
from aprilcam.cameras.frames import Picture, Pixels
from aprilcam.errors import UnreadableSource


@dataclass(frozen=True)
class PixelLayout:
    bytes_per_pixel: int
    rgb: bool = False
    luma_byte: int | None = None  # in packed YUV


GRAY = PixelLayout(1)
BGR = PixelLayout(3)
RGB = PixelLayout(3, rgb=True)
BGRA = PixelLayout(4)
RGBA = PixelLayout(4, rgb=True)
YUYV = PixelLayout(2, luma_byte=0)
UYVY = PixelLayout(2, luma_byte=1)


def picture_in(
    data: "bytes | array[int]", layout: PixelLayout, width: int, height: int, step: int
) -> Picture:
    check_size(width, height)
    row = width * layout.bytes_per_pixel
    step = step or row
    if not width * height or step < row or len(data) < step * height:
        raise UnreadableSource(f"{len(data)} bytes in rows of {step} are not a {width}x{height} picture")
    rows = np.frombuffer(data, np.uint8, step * height).reshape(height, step)[:, :row]
    if layout == GRAY:
        return Picture.of_pixels(rows)
    pixels = rows.reshape(height, width, layout.bytes_per_pixel)
    if layout.luma_byte is None:
        return Picture.of_pixels(pixels, layout.rgb)

    def colour() -> Pixels:
        if width % 2:
            return pixels[:, :, layout.luma_byte]
        code = cv2.COLOR_YUV2BGR_UYVY if layout == UYVY else cv2.COLOR_YUV2BGR_YUY2
        return np.asarray(cv2.cvtColor(pixels, code))

    return Picture(lambda: pixels[:, :, layout.luma_byte], colour)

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
    to_bgr: int | None = None  # OpenCV's conversion, for a grey plane with a half-size colour plane after it


GRAY = PixelLayout(1)
BGR = PixelLayout(3)
RGB = PixelLayout(3, rgb=True)
BGRA = PixelLayout(4)
RGBA = PixelLayout(4, rgb=True)
YUYV = PixelLayout(2, luma_byte=0)
UYVY = PixelLayout(2, luma_byte=1)
NV12 = PixelLayout(1, to_bgr=cv2.COLOR_YUV2BGR_NV12)
NV21 = PixelLayout(1, to_bgr=cv2.COLOR_YUV2BGR_NV21)


def picture_in(
    data: "bytes | array[int]", layout: PixelLayout, width: int, height: int, step: int
) -> Picture:
    check_size(width, height)
    row = width * layout.bytes_per_pixel
    step = step or row
    if not width * height or step < row or len(data) < step * height:
        raise UnreadableSource(f"{len(data)} bytes in rows of {step} are not a {width}x{height} picture")
    rows = np.frombuffer(data, np.uint8, step * height).reshape(height, step)[:, :row]
    planes = height * 3 // 2
    if (to_bgr := layout.to_bgr) and not (width % 2 or height % 2) and len(data) >= step * planes:
        both = np.frombuffer(data, np.uint8, step * planes).reshape(planes, step)[:, :row]
        return Picture(lambda: rows, lambda: np.asarray(cv2.cvtColor(both, to_bgr)))
    if layout.bytes_per_pixel == 1:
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

"""Interlaced video: a frame's even and odd rows are two pictures, taken half a frame apart."""

import cv2
import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.simd import BYTE_LANES, bits_below, count_bits, greater, lesser, load
from aprilcam.vision.state import Bytes, Raster, Records

TOOTH = 40  # grey levels between neighbouring rows
LEAST_TEETH = 24  # pixels in the rows looked at
ROW_STEP = 6


@kernel
def is_combed(picture: Raster, regions: Records) -> bool:
    """Whether some region has rows that alternate, as they do along the edges of whatever moves."""
    pixels, width, _ = picture
    for region in regions:
        teeth = 0
        for y in range(region.top, region.bottom - 5, ROW_STEP):
            for at in range(y * width + region.left, y * width + region.right, BYTE_LANES):
                if at + 4 * width + BYTE_LANES > len(pixels):
                    break
                first, third, fifth = (
                    load(pixels, at),
                    load(pixels, at + 2 * width),
                    load(pixels, at + 4 * width),
                )
                second, fourth = load(pixels, at + width), load(pixels, at + 3 * width)
                lighter = lesser(lesser(first, third), fifth) - greater(second, fourth)
                darker = lesser(second, fourth) - greater(greater(first, third), fifth)
                depth = greater(lighter, darker)
                teeth += count_bits(bits_below(depth - depth, depth - TOOTH))
        if teeth >= LEAST_TEETH:
            return True
    return False


def field_picture(gray: Bytes, parity: int) -> Bytes:
    """One field at the frame's height. The two are half a row off in opposite directions."""
    rows = gray[parity : len(gray) // 2 * 2 : 2]
    return np.asarray(cv2.resize(rows, None, fx=1, fy=2, interpolation=cv2.INTER_CUBIC))

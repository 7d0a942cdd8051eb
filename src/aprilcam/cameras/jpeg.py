"""JPEG through libjpeg-turbo. A damaged one is refused: its blocks shift, and the tags in them."""

import re
from typing import Literal

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from aprilcam.cameras.files import check_size
from aprilcam.cameras.jpeg_damage import hidden_damage, with_end_marker, without_long_padding
from aprilcam.errors import UnreadableSource

START = b"\xff\xd8"
QUALITY = 85
_SCAN = b"\xff\xda"
_OTHER_SEGMENTS = frozenset({*range(0xC0, 0xD0), *range(0xDB, 0xFF)} - {0xE1})
_DAMAGE = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)
# Many webcams pad their frames. That is reported once the whole picture has been decoded.
_PADDING = re.compile("extraneous bytes before marker 0xd[0-79]")


def size_of(data: bytes) -> tuple[int, int]:
    """Width and height."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except (ValueError, KeyError) as error:
        raise UnreadableSource(f"the JPEG cannot be read ({error})") from error
    if colours in ("CMYK", "YCCK"):
        raise UnreadableSource("the JPEG is in printer's colours")
    check_size(width, height)
    return width, height


def may_have_exif(data: bytes) -> bool:
    """False if the header's segments follow each other up to the first scan, with no APP1 among them."""
    at = len(START)
    while at + 3 < len(data) and data[at] == 0xFF and data[at + 1] in _OTHER_SEGMENTS:
        at += 2 + 256 * data[at + 2] + data[at + 3]
    return not data.startswith(_SCAN, at)


def decode(data: bytes, colours: Literal["GRAY", "BGR"]) -> NDArray[np.uint8]:
    width, height = size_of(data)
    pixels = np.empty((height, width, 1 if colours == "GRAY" else 3), np.uint8)
    data = with_end_marker(data)

    def leniently(content: bytes) -> NDArray[np.uint8]:
        return np.asarray(simplejpeg.decode_jpeg(content, colours, strict=False))

    try:
        try:
            simplejpeg.decode_jpeg(data, colours, buffer=pixels)
        except ValueError as warning:
            if _DAMAGE.search(str(warning)):
                raise
            trimmed = without_long_padding(data)
            if trimmed is not data or not _PADDING.search(str(warning)):
                pixels = leniently(trimmed)
            if damage := hidden_damage(trimmed, pixels, leniently):
                raise ValueError(damage) from None
    except ValueError as error:
        raise UnreadableSource(f"the JPEG is cut off or damaged ({error})") from error
    return pixels


def encode(pixels: NDArray[np.uint8]) -> bytes:
    layers = np.ascontiguousarray(np.atleast_3d(pixels))
    colours, sampling = ("GRAY", "Gray") if pixels.ndim == 2 else ("BGR", "420")
    return bytes(simplejpeg.encode_jpeg(layers, QUALITY, colours, sampling))

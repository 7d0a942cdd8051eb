"""Finds damage that libjpeg does not report, because it gives only its first warning for a picture.

Many webcams pad their frames, so that the first warning is of extra bytes.
"""

import math
import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

END = b"\xff\xd9"
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_RESTART_OR_END = re.compile(rb"\xff[\xd0-\xd7\xd9]")
_SEQUENTIAL, _RESTART_INTERVAL, _SCAN = (0xC0, 0xC1), 0xDD, 0xDA
_UNFILLED = 128  # what libjpeg draws for the rest of an interval that has run out of data
_FILLER = b"\x55" * 256  # enough for several blocks
_MOST_ZEROS = 8


def with_end_marker(data: bytes) -> bytes:
    """Some cameras leave it out. With it, libjpeg says whether the picture's own data ended early."""
    return data if data.rstrip(b"\0").endswith(END) else data + END


def without_long_padding(data: bytes) -> bytes:
    """Zeros decode as blocks, so many of them would make up for a missing part."""
    body = data.rstrip(b"\0").removesuffix(END)
    length = len(body.rstrip(b"\0")) + _MOST_ZEROS
    return body[:length] + END if length < len(body) else data


def hidden_damage(data: bytes, pixels: Pixels, decode: Callable[[bytes], Pixels]) -> str | None:
    """`pixels` is what `decode`, which overlooks warnings, gave for `data`."""
    segments, start = _header(data)
    frame = next((segments[kind] for kind in _SEQUENTIAL if kind in segments), None)
    if frame is None or frame[5] != segments[_SCAN][0]:
        return None  # it has several scans, which no camera sends
    factors = frame[7::3] if frame[5] > 1 else b"\x11"
    unit_width, unit_height = 8 * max(f >> 4 for f in factors), 8 * max(f & 15 for f in factors)
    height, width = pixels.shape[:2]
    across = math.ceil(width / unit_width)
    units = across * math.ceil(height / unit_height)
    interval = int.from_bytes(segments.get(_RESTART_INTERVAL, b""), "big") or units
    scan = data[start : data.find(END, start) + len(END)]
    last_units = np.append(np.arange(interval, units, interval), units) - 1
    if (found := len(_RESTART.findall(scan))) < len(last_units) - 1:
        return f"it has {found} of its {len(last_units) - 1} restart markers"
    rows, columns = last_units // across * unit_height, last_units % across * unit_width
    if not (pixels[rows, columns] == _UNFILLED).all(axis=1).any():
        return None
    # The scene may be that grey. But only an interval that has run out of data reads what is put after it.
    filled = data[:start] + _RESTART_OR_END.sub(lambda marker: _FILLER + marker[0], scan)
    return None if np.array_equal(decode(filled), pixels) else "a part of it is missing"


def _header(data: bytes) -> tuple[dict[int, bytes], int]:
    """Each segment's content by its marker, and where the first scan's data starts."""
    segments: dict[int, bytes] = {}
    at, marker = 2, re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])(..)", re.DOTALL)
    while _SCAN not in segments and (found := marker.search(data, at)):
        at = found.start(2) + max(int.from_bytes(found[2], "big"), 2)
        segments[found[1][0]] = data[found.end() : at]
    return segments, at

"""The text that names a source: its kind, and a form that is safe to show."""

import os
import re
from pathlib import Path
from typing import Literal

from aprilcam.errors import InvalidArgument, listing

SourceKind = Literal["auto", "device", "file", "stream", "topic", "sim"]
SIM_VARIANTS = ("scattered", "realistic", "own-robots", "drone")

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# Up to the last @, because people paste passwords that hold @, /, # or spaces unescaped.
_LOGIN = re.compile(r"(?<=://).*(?=@)")
# Cameras take passwords in the query or the path too, under any name.
_VALUE = re.compile(r"(?<==)[^&]*")


def source_kind(source: str) -> SourceKind:
    if source == "auto":
        return "auto"
    if source == "sim" or source.startswith("sim:"):
        return "sim"
    if source.startswith("topic:"):
        return "topic"
    if _URL.match(source):
        return "stream"
    if source.startswith(("/dev/video", "/dev/v4l/")) or (source.isdecimal() and not os.path.exists(source)):
        return "device"
    return "device" if os.path.exists(source) and Path(source).is_char_device() else "file"


def sim_variants(source: str) -> frozenset[str]:
    """The words of a source such as `sim:scattered+realistic`."""
    words = frozenset(source.removeprefix("sim:").split("+")) if source != "sim" else frozenset()
    if not words.issubset(SIM_VARIANTS):
        raise InvalidArgument(f"{source!r}: after sim: come any of {listing(SIM_VARIANTS)}, joined by +")
    return words


def redact(text: str) -> str:
    url = _URL.search(text)
    if not url:
        return text
    shown = text[url.start() :]
    hidden = {
        at for pattern in (_LOGIN, _VALUE) for found in pattern.finditer(shown) for at in range(*found.span())
    }
    masked = "".join("\0" if at in hidden else letter for at, letter in enumerate(shown))
    return text[: url.start()] + re.sub("\0+", "***", masked)

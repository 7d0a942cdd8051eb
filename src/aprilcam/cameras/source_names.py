"""The text that names a source: its kind, a quick check of it, and a form that is safe to show."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from aprilcam.cameras.files import check_file, pictures_in
from aprilcam.errors import InvalidArgument

SourceKind = Literal["auto", "device", "file", "stream", "topic", "sim"]

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_TOPIC = re.compile(r"topic:(/[A-Za-z_]\w*)+", re.ASCII)
_MISTYPED_URL = re.compile(r"(?i)(rtsps?|https?):|[^/]*:[^/]*@")
# Up to the last @, because people paste passwords that hold @, /, # or spaces unescaped.
_LOGIN = re.compile(r"(?<=://).*(?=@)")
# Cameras take passwords in the query or the path too, under any name.
_VALUE = re.compile(r"(?<==)[^&]*")


def source_kind(source: str) -> SourceKind:
    if source == "auto":
        return "auto"
    if source == "sim":
        return "sim"
    if source.startswith("topic:"):
        return "topic"
    if _URL.match(source):
        return "stream"
    if source.startswith(("/dev/video", "/dev/v4l/")) or (source.isdecimal() and not os.path.exists(source)):
        return "device"
    return "device" if os.path.exists(source) and Path(source).is_char_device() else "file"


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


def check_source(source: str) -> str:
    """The source as another process can open it. A device or stream may still be away: those are awaited."""
    kind = source_kind(source)
    if not source.strip():
        raise InvalidArgument("the source is empty: give auto, a device, a file, a URL, topic:/name or sim")
    if kind == "topic" and not _TOPIC.fullmatch(source):
        raise InvalidArgument(f"{redact(source)!r} is not a topic: write it like topic:/camera/image_raw")
    if kind == "stream":
        _check_url(source)
    if kind == "device" and source.isdecimal():
        return f"/dev/video{int(source)}"
    if kind == "file":
        if _MISTYPED_URL.match(source) and not os.path.exists(source):
            raise InvalidArgument("the source looks like a stream's address, which starts rtsp:// or http://")
        path = Path(os.path.expanduser(source))
        if os.path.isdir(path):
            pictures_in(path)
        else:
            check_file(path)
        return str(path.absolute())
    return source


def _check_url(url: str) -> None:
    scheme = url.partition(":")[0].lower()
    if scheme not in STREAM_SCHEMES:
        raise InvalidArgument(f"{redact(url)}: a stream is one of {', '.join(STREAM_SCHEMES)}, not {scheme}")
    try:
        parts = urlsplit(url)
        valid = bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        valid = False
    if not valid:
        raise InvalidArgument(
            f"{redact(url)}: the host or port cannot be read; in a password, write / ? # as %2F %3F %23"
        )

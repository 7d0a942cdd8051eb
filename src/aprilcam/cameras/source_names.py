"""A quick check of the text that names a source."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from aprilcam.cameras.files import check_file, pictures_in
from aprilcam.errors import InvalidArgument
from aprilcam.model.sources import redact, sim_variants, source_kind

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
_TOPIC = re.compile(r"topic:(/[A-Za-z_]\w*)+", re.ASCII)
_MISTYPED_URL = re.compile(r"(?i)(rtsps?|https?):|[^/]*:[^/]*@")


def check_source(source: str) -> str:
    """The source as another process can open it. A device or stream may still be away: those are awaited."""
    kind = source_kind(source)
    if not source.strip():
        raise InvalidArgument("the source is empty: give auto, a device, a file, a URL, topic:/name or sim")
    if kind == "topic" and not _TOPIC.fullmatch(source):
        raise InvalidArgument(f"{redact(source)!r} is not a topic: write it like topic:/camera/image_raw")
    if kind == "sim":
        sim_variants(source)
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

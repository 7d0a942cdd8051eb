"""Which files are pictures, in what order, and how large they may be."""

import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from aprilcam.errors import UnreadableSource, first_few
from aprilcam.model.text import on_one_line

MAX_PIXELS = 80_000_000
MAX_PICTURE_BYTES = 500_000_000
MAX_PICTURES = 1_000_000
PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .heic .heif .hif .bmp .tif .tiff .webp .avif .gif .jp2 "  # noqa: SIM905
    ".pgm .ppm .pbm .pnm".split()
)
PICTURE_KINDS = "JPEG, PNG, HEIC, BMP, TIFF, WebP or PNM"
_MOST_NAMED = 10


def check_file(path: Path) -> int:
    """Its size in bytes."""
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableSource(f"{path}: {error.strerror}") from error
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableSource(f"{path}: it is a folder, not a picture")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableSource(f"{path}: it is not an ordinary file")
    if not os.access(path, os.R_OK):
        raise UnreadableSource(f"{path}: Permission denied")
    if status.st_size == 0:
        raise UnreadableSource(f"{path}: the file is empty")
    return status.st_size


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableSource(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def pictures_in(folder: Path, warn: Callable[[str], None] = lambda _: None) -> list[str]:
    """Their names, frame2 before frame10. Whatever else is there, and not hidden, is named to `warn`."""
    names: list[str] = []
    others: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                is_picture = os.path.splitext(entry.name)[1].lower() in PICTURE_SUFFIXES and entry.is_file()
                (names if is_picture else others).append(entry.name)
                if len(names) > MAX_PICTURES:
                    raise UnreadableSource(f"{folder}: it holds over the limit of {MAX_PICTURES:,} pictures")
    except OSError as error:
        raise UnreadableSource(f"{folder}: {error.strerror}") from error
    if not names:
        only = f", only {_some_of(others)}" if others else ""
        raise UnreadableSource(f"{folder}: the folder holds no pictures ({PICTURE_KINDS}){only}")
    if others:
        warn(f"{folder}: skipped what is not a picture: {_some_of(others)}")
    return sorted(names, key=_natural_order)


def _some_of(names: list[str]) -> str:
    return on_one_line(first_few(sorted(names), _MOST_NAMED))


def _natural_order(name: str) -> tuple[list[str | int | float], str]:
    stem = os.path.splitext(name)[0].casefold()
    if re.fullmatch(r"\d+\.\d+", stem):  # seconds, where 12.25 comes before 12.5
        return ["", float(stem), ""], name
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", stem))], name

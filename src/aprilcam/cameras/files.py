"""Which files are pictures, in what order, and how large they may be."""

import os
import re
import stat
from pathlib import Path

from aprilcam.errors import UnreadableSource

MAX_PIXELS = 80_000_000
MAX_PICTURE_BYTES = 500_000_000
MAX_PICTURES = 1_000_000
PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .bmp .tif .tiff .webp .avif .gif .jp2 .pgm .ppm .pbm .pnm".split()  # noqa: SIM905
)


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
    if path.suffix.lower() in (".heic", ".heif"):
        raise UnreadableSource(f"{path}: HEIC pictures cannot be read; export it as JPEG")
    return status.st_size


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableSource(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def pictures_in(folder: Path) -> list[str]:
    """Their names, frame2 before frame10. Hidden files, other files and subfolders are passed over."""
    names = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                suffix = os.path.splitext(entry.name)[1].lower()
                if suffix in PICTURE_SUFFIXES and not entry.name.startswith(".") and entry.is_file():
                    names.append(entry.name)
                if len(names) > MAX_PICTURES:
                    raise UnreadableSource(f"{folder}: it holds over the limit of {MAX_PICTURES:,} pictures")
    except OSError as error:
        raise UnreadableSource(f"{folder}: {error.strerror}") from error
    if not names:
        raise UnreadableSource(f"{folder}: the folder holds no pictures (JPEG, PNG, BMP, TIFF, WebP or PNM)")
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> tuple[list[str | int | float], str]:
    stem = os.path.splitext(name)[0].casefold()
    if re.fullmatch(r"\d+\.\d+", stem):  # seconds, where 12.25 comes before 12.5
        return ["", float(stem), ""], name
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", stem))], name

"""Versioned JSON files that are whole after a crash at any moment."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from aprilcam.errors import AprilCamError, StorageFailed, first_line

FORMAT_VERSION = 1
T = TypeVar("T")


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """What is not `durable` is quicker to write, and outlives a crash but not a power cut."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise StorageFailed(f"cannot write {path}: {error.strerror}") from error


def store(path: Path, data: Any) -> None:
    write_atomically(path, json.dumps({"format": FORMAT_VERSION, "data": data}, indent=1).encode())


def store_encoded(path: Path, data_json: str, durable: bool = True) -> None:
    write_atomically(path, f'{{"format":{FORMAT_VERSION},"data":{data_json}}}'.encode(), durable)


def check_format(found: object, readable: int) -> None:
    if found != readable:
        raise ValueError(f"it has format {found} and this release reads {readable}")


def restore(path: Path, parse: Callable[[Any], T], report: Callable[[str], None]) -> T | None:
    """None for a file that is absent, or unreadable: that one is reported, and kept under another name."""
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored["format"], FORMAT_VERSION)
        return parse(stored["data"])
    except (ValueError, KeyError, TypeError, RecursionError, AprilCamError) as error:
        kept = path.replace(path.with_name(f"{path.name}.unreadable-{time.time_ns()}"))
        report(f"{path} cannot be read ({first_line(error)}); it is kept as {kept.name}")
        return None

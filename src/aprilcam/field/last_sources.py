"""The sources that a daemon was last started on, for a start that names none."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from aprilcam.model.options import CameraOption
from aprilcam.model.sources import redact
from aprilcam.model.storage import restore, store

_FILE = "last-sources.json"
logger = logging.getLogger(__name__)


def last_sources(state: Path) -> list[CameraOption]:
    return restore(state / _FILE, TypeAdapter(list[CameraOption]).validate_python, logger.warning) or []


def remember_sources(state: Path, cameras: Sequence[CameraOption]) -> None:
    """An address that may hold a password is left out: only its owner may write that to a file."""
    kept = [camera for camera in cameras if redact(camera.source) == camera.source]
    store(state / _FILE, [{"source": camera.source, "name": camera.name} for camera in kept])

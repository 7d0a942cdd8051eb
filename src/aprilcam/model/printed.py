"""The sizes at which this machine has printed tags."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, TypeAdapter

from aprilcam.errors import StorageFailed
from aprilcam.model.paths import state_dir
from aprilcam.model.storage import restore, store
from aprilcam.model.tags import Family, TagId

_FILE = "printed.json"
logger = logging.getLogger(__name__)


def printed_file() -> Path:
    """The fields of all namespaces share it. The simulator's tags are not printed ones, so it has its own."""
    state = state_dir()
    return (state.parents[1] if state.parent.name == "namespaces" else state) / _FILE


def printed_sizes() -> dict[TagId, float]:
    """In centimetres, as each tag was last printed."""
    return restore(printed_file(), _parse, logger.warning) or {}


def remember_printed(sizes_cm: Mapping[TagId, float]) -> None:
    """A failure is only logged, since the sheets are of use without it."""
    try:
        store_printed(printed_file().parent, {**printed_sizes(), **sizes_cm})
    except StorageFailed as error:
        logger.warning("the printed sizes are not remembered: %s", error)


def store_printed(state_folder: Path, sizes_cm: Mapping[TagId, float]) -> None:
    store(state_folder / _FILE, [[*tag, size] for tag, size in sorted(sizes_cm.items())])


def _parse(data: Any) -> dict[TagId, float]:
    rows = TypeAdapter(list[tuple[Family, int, PositiveFloat]]).validate_python(data)
    return {TagId(family, number): size for family, number, size in rows}

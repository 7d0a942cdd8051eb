"""Where takes lie, and the summary that each holds."""

import fcntl
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from aprilcam.errors import InvalidArgument, StorageFailed, UnreadableSource, first_line, listing
from aprilcam.model.paths import state_dir
from aprilcam.model.storage import check_format, write_atomically
from aprilcam.takes.records import TakeSummary

FORMAT_VERSION = 1
SUMMARY_FILE = "take.json"
DATA_FILE = "take_0.mcap"
METADATA_FILE = "metadata.yaml"
CRASHED = "the recorder ended without closing the take, so up to a second at its end is lost"
_NAME = re.compile(r"\w([\w .-]{0,98}\w)?")


def takes_dir() -> Path:
    return state_dir() / "takes"


def takes_dirs() -> list[Path]:
    """The simulator, a replay and each namespace have a state folder of their own within the main one."""
    roots = [state_dir(), *sorted(state_dir().glob("namespaces/*"))]
    return [folder for root in roots for folder in (root / "takes", *sorted(root.glob("*/takes")))]


def is_take(path: Path) -> bool:
    try:
        return (path / SUMMARY_FILE).is_file()
    except OSError:  # a name too long, or a folder that may not be read
        return False


def checked_take_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidArgument(
            f"{name!r:.110} cannot name a take: use up to 100 letters and digits, joined by . _ - or spaces"
        )
    return name


def refuse_existing(path: Path) -> Path:
    if os.path.lexists(path):
        raise InvalidArgument(f"{path} exists already, and is never overwritten: choose another name")
    return path


def new_folder(path: Path) -> Path:
    refuse_existing(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir()
    except OSError as error:
        raise StorageFailed(f"cannot make {path}: {error.strerror}") from error
    return path


def takes_named(name: str, *folders: Path) -> list[Path]:
    return [folder / name for folder in folders if _NAME.fullmatch(name) and is_take(folder / name)]


def take_named(name: str, *folders: Path) -> Path:
    found = takes_named(name, *folders)
    if len(found) > 1:
        raise InvalidArgument(f"several takes are called {name!r}; give one's path: {listing(found)}")
    if not found:
        known = listing(path.parent.name for folder in folders for path in folder.glob(f"*/{SUMMARY_FILE}"))
        raise InvalidArgument(f"no take {name!r:.200}; takes: {known:.1000}")
    return found[0]


def find_take(reference: str | Path) -> Path:
    """A take's folder, a file in it, or the name of one that this machine's daemon recorded."""
    path = Path(reference).expanduser()
    if is_take(path):
        return path
    if is_take(path.parent) and path.is_file():
        return path.parent
    return take_named(str(reference), *takes_dirs())


def write_summary(take: Path, summary: TakeSummary) -> None:
    data = {"format": FORMAT_VERSION, **summary.model_dump(mode="json", exclude={"name", "path"})}
    write_atomically(take / SUMMARY_FILE, json.dumps(data, indent=1).encode())


def stored_summary(take: Path) -> TakeSummary:
    """A take is named by its folder, which users rename and move."""
    try:
        data = json.loads((take / SUMMARY_FILE).read_bytes())
        check_format(data["format"], FORMAT_VERSION)
        return TakeSummary.model_validate(data | {"name": take.resolve().name, "path": str(take.absolute())})
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableSource(f"cannot read {take / SUMMARY_FILE}: {first_line(error)}") from error


def read_summary(take: Path) -> TakeSummary:
    """One that says it is recording, with no process writing to it, has crashed."""
    summary = stored_summary(take)
    if summary.state != "recording" or _is_being_written(take):
        return summary
    summary = stored_summary(take)  # it may have been closed just now
    crashed = {"state": "interrupted", "problems": [*summary.problems, CRASHED]}
    return summary.model_copy(update=crashed) if summary.state == "recording" else summary


def list_takes(*folders: Path) -> list[TakeSummary]:
    summaries = []
    for file in (file for folder in folders for file in folder.glob(f"*/{SUMMARY_FILE}")):
        try:
            summaries.append(read_summary(file.parent))
        except UnreadableSource as error:
            where: dict[str, Any] = {"name": file.parent.name, "path": str(file.parent)}
            summaries.append(TakeSummary(**where, state="interrupted", started_at=0, problems=[str(error)]))
    return sorted(summaries, key=lambda summary: summary.started_at, reverse=True)


def _is_being_written(take: Path) -> bool:
    with suppress(FileNotFoundError), (take / DATA_FILE).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False

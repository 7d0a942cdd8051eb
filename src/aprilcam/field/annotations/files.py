"""One playfield's drawings on disk: the kept ones for any later daemon, and all of them for this one."""

import contextlib
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aprilcam.errors import StorageFailed
from aprilcam.field.annotations.board import Changes, Drawing, Name, applied
from aprilcam.field.annotations.records import Annotation
from aprilcam.model.storage import restore, store_encoded, write_atomically

_SPARE_LINES = 100
logger = logging.getLogger(__name__)


class _Row(NamedTuple):
    keep: bool
    text: str


class BoardFiles:
    """The live file has a line of JSON for each change, and is written anew once most are outdated."""

    def __init__(self, folder: Path, playfield: str, daemon_id: str) -> None:
        self._kept_path = folder / "kept" / f"{playfield}.json"
        self._live_path = folder / "live" / f"{playfield}.jsonl"
        self._daemon_id = daemon_id
        self._rows: dict[Name, _Row] = {}
        self._lines = 0  # that this process has written to the live file
        self._live_failed = False

    def load(self, report: Callable[[str], None]) -> tuple[list[Drawing], int]:
        """The drawings and their revision."""
        kept = restore(self._kept_path, lambda data: list(map(_drawing, data["drawings"])), report) or []
        drawings, revision = self._own_board() or (kept, 0)
        self._rows = {each.name: _row(each) for each in drawings}
        return drawings, revision

    def save(self, changes: Changes, revision: int) -> None:
        rows = {name: _row(drawing) if drawing else None for name, drawing in changes.items()}
        if any(row and row.keep for name in rows for row in (rows[name], self._rows.get(name))):
            kept = (row.text for row in applied(dict(self._rows), rows).values() if row.keep)
            store_encoded(self._kept_path, f'{{"drawings":[{",".join(kept)}]}}')
        applied(self._rows, rows)
        try:
            if 0 < self._lines < len(self._rows) + _SPARE_LINES:
                with self._live_path.open("ab") as file:
                    file.write(self._line(rows, revision))
                self._lines += 1
            else:
                write_atomically(self._live_path, self._line(self._rows, revision), durable=False)
                self._lines = 1
            self._live_failed = False
        except (OSError, StorageFailed) as error:
            # Drawing goes on. An old file would bring erased drawings back after a crash.
            with contextlib.suppress(OSError):
                self._live_path.unlink()
            if not self._live_failed:
                logger.warning("%s; only kept drawings would outlive a crash", error)
            self._lines, self._live_failed = 0, True

    def _line(self, rows: Mapping[Name, _Row | None], revision: int) -> bytes:
        erased = [name for name, row in rows.items() if not row]
        head = json.dumps({"daemon": self._daemon_id, "revision": revision, "erased": erased})
        return f'{head[:-1]},"drawn":[{",".join(row.text for row in rows.values() if row)}]}}\n'.encode()

    def _own_board(self) -> tuple[list[Drawing], int] | None:
        """A power cut may damage the live file, but it also ends the daemon that the file was for."""
        rows: dict[Name, Any] = {}
        try:
            # What follows the last line end was cut short by a crash, before its caller was answered.
            changes = list(map(json.loads, self._live_path.read_bytes().split(b"\n")[:-1]))
            if changes[0]["daemon"] != self._daemon_id:
                return None
            for change in changes:
                applied(rows, dict.fromkeys(map(tuple, change["erased"])))
                rows |= {
                    (row["annotation"]["layer"], row["annotation"]["id"]): row for row in change["drawn"]
                }
            return list(map(_drawing, rows.values())), int(changes[-1]["revision"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return None


def _row(drawing: Drawing) -> _Row:
    annotation = drawing.annotation
    return _Row(
        annotation.keep, f'{{"drawn_at":{drawing.drawn_at},"annotation":{annotation.model_dump_json()}}}'
    )


def _drawing(row: Any) -> Drawing:
    return Drawing(Annotation.model_validate(row["annotation"]), float(row["drawn_at"]))

"""One playfield's drawings on disk: the kept ones for any later daemon, and all of them for this one."""

import contextlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aprilcam.errors import StorageFailed
from aprilcam.field.annotations.board import Drawing
from aprilcam.field.annotations.memo import Memo
from aprilcam.field.annotations.records import Annotation
from aprilcam.model.storage import restore, store_encoded

logger = logging.getLogger(__name__)


class BoardFiles:
    def __init__(self, folder: Path, playfield: str, daemon_id: str) -> None:
        self._kept_path = folder / "kept" / f"{playfield}.json"
        self._live_path = folder / "live" / f"{playfield}.json"
        self._daemon_id = daemon_id
        self._encoded = Memo(Annotation.model_dump_json)
        self._kept: list[Drawing] = []
        self._live_failed = False

    def load(self, report: Callable[[str], None]) -> tuple[list[Drawing], int]:
        """The drawings and their revision."""
        self._kept = restore(self._kept_path, _drawings_in, report) or []
        # A power cut may leave the live file damaged, but it also ends the daemon that the file was for.
        live = restore(self._live_path, self._own_board, logger.info)
        return live or (self._kept, 0)

    def save(self, drawings: list[Drawing], revision: int) -> None:
        encoded = self._encoded.of(each.annotation for each in drawings)
        rows = [
            (each.annotation.keep, f'{{"drawn_at":{each.drawn_at},"annotation":{text}}}')
            for each, text in zip(drawings, encoded, strict=True)
        ]
        if (kept := [each for each in drawings if each.annotation.keep]) != self._kept:
            store_encoded(self._kept_path, f'{{"drawings":[{",".join(row for keep, row in rows if keep)}]}}')
            self._kept = kept
        head = f'"daemon":{json.dumps(self._daemon_id)},"revision":{revision}'
        try:
            everything = ",".join(row for _, row in rows)
            store_encoded(self._live_path, f'{{{head},"drawings":[{everything}]}}', durable=False)
            self._live_failed = False
        except StorageFailed as error:
            # Drawing goes on. An old file would bring erased drawings back after a crash.
            with contextlib.suppress(OSError):
                self._live_path.unlink()
            if not self._live_failed:
                logger.warning("%s; only kept drawings would outlive a crash", error)
            self._live_failed = True

    def _own_board(self, data: Any) -> tuple[list[Drawing], int] | None:
        return (_drawings_in(data), int(data["revision"])) if data["daemon"] == self._daemon_id else None


def _drawings_in(data: Any) -> list[Drawing]:
    return [
        Drawing(Annotation.model_validate(row["annotation"]), float(row["drawn_at"]))
        for row in data["drawings"]
    ]

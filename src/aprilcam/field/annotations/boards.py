"""Every playfield's drawings, safe to use from any thread."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.board import AnnotationBoard, AnnotationChange, Drawing, refuse_far_outside
from aprilcam.field.annotations.course import Course
from aprilcam.field.annotations.files import BoardFiles
from aprilcam.field.annotations.records import Annotation, AnnotationSet, IfExists
from aprilcam.field.field import Field


class Boards:
    def __init__(self, field: Field, clock: Callable[[], float], folder: Path, daemon_id: str) -> None:
        """`daemon_id` is the same for a process that replaces a crashed one."""
        self._field, self._clock = field, clock
        self._folder, self._daemon_id = folder, daemon_id
        self._lock = threading.RLock()
        self._boards: dict[str, AnnotationBoard] = {}

    def draw(self, playfield: str, annotation: Annotation, if_exists: IfExists = "replace") -> str:
        refuse_far_outside(annotation, self._field.snapshot().playfield(playfield))
        with self._lock:
            return self._board(playfield).add(annotation, if_exists)

    def load_course(self, playfield: str, document: Any) -> int:
        annotations = [each.model_copy(update={"keep": True}) for each in Course.parse(document).annotations]
        for annotation in annotations:
            refuse_far_outside(annotation, self._field.snapshot().playfield(playfield))
        with self._lock:
            self._board(playfield).draw(*annotations)
        return len(annotations)

    def erase(self, playfield: str, layer: str | None, id: str | None) -> None:
        """One annotation, one layer, or with neither everything."""
        with self._lock:
            board = self._board(playfield)
            if id is None:
                board.clear(layer)
            elif layer is None:
                raise InvalidArgument("an id needs its layer")
            else:
                board.remove(layer, id)

    def contents(self, playfield: str, layer: str | None = None) -> AnnotationSet:
        with self._lock:
            return self._board(playfield).contents(layer)

    def extent(self, playfield: str) -> tuple[int, int]:
        """The revision, and how many drawings there are."""
        with self._lock:
            board = self._board(playfield)
            board.expire()
            return board.revision, len(board)

    def drawings(self, playfield: str) -> list[Drawing]:
        with self._lock:
            return self._board(playfield).drawings()

    @property
    def has_expiring(self) -> bool:
        with self._lock:
            return any(board.has_expiring for board in self._boards.values())

    def _board(self, playfield: str) -> AnnotationBoard:
        name = self._field.snapshot().playfield(playfield).name
        if name not in self._boards:
            files = BoardFiles(self._folder, name, self._daemon_id)
            restored = files.load(self._field.report)
            self._boards[name] = AnnotationBoard(
                self._clock, partial(self._notify, name), files.save, *restored
            )
        return self._boards[name]

    def _notify(self, playfield: str, change: AnnotationChange) -> None:
        details = {key: value for key, value in asdict(change).items() if value is not None}
        self._field.notify("annotation_changed", playfield=playfield, **details)

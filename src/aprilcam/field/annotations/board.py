"""One playfield's drawings. Not thread-safe: its owner locks."""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from aprilcam.errors import InvalidArgument, NameTaken, StorageFailed
from aprilcam.field.annotations.outlines import outline
from aprilcam.field.annotations.records import MAX_NAME_LENGTH, Annotation, AnnotationSet, IfExists
from aprilcam.model.documents.playfield import Playfield

MAX_ANNOTATIONS = 1000
MAX_TOTAL_POINTS = 20_000
MAX_REACH_IN_FIELDS = 10

Action = Literal["drawn", "removed", "cleared", "expired"]
Name = tuple[str, str]  # layer and id
T = TypeVar("T")


@dataclass(frozen=True)
class AnnotationChange:
    action: Action
    revision: int
    layer: str | None = None
    id: str | None = None
    shape: str | None = None


@dataclass(frozen=True)
class Drawing:
    annotation: Annotation
    drawn_at: float  # by the machine's clock, which a later process shares

    @property
    def name(self) -> Name:
        return self.annotation.layer, self.annotation.id


Changes = Mapping[Name, Drawing | None]  # None for one that is erased


def applied(values: dict[Name, T], changes: Mapping[Name, T | None]) -> dict[Name, T]:
    """In place. One that is replaced keeps its turn."""
    for name, value in changes.items():
        if value is None:
            values.pop(name, None)
        else:
            values[name] = value
    return values


@dataclass(frozen=True)
class _Entry:
    drawing: Drawing
    points: int
    expires_at: float


def refuse_far_outside(annotation: Annotation, playfield: Playfield) -> None:
    limit = MAX_REACH_IN_FIELDS * max(playfield.width_cm, playfield.height_cm) / 2
    reach = max(abs(value) for point in outline(annotation.shape) for value in point)
    if reach > limit:
        raise InvalidArgument(
            f"the {annotation.shape.type} reaches {reach:g} cm from the centre of {playfield.name}, which is "
            f"{playfield.width_cm:g} by {playfield.height_cm:g} cm; the limit is {limit:g} cm"
        )


class AnnotationBoard:
    """`save` gets each change before anyone sees it. If it raises, nothing changes."""

    def __init__(
        self,
        clock: Callable[[], float],
        on_change: Callable[[AnnotationChange], None],
        save: Callable[[Changes, int], None] = lambda _changes, _revision: None,
        drawings: Sequence[Drawing] = (),
        revision: int = 0,
    ) -> None:
        self._clock, self._on_change, self._save = clock, on_change, save
        self.revision = revision
        self._entries = {
            each.name: self._entry(each, max(0.0, time.time() - each.drawn_at)) for each in drawings
        }
        self._points = sum(entry.points for entry in self._entries.values())
        self._expire_at = -math.inf  # of the first to expire; minus infinity until `expire` has found it

    def __len__(self) -> int:
        return len(self._entries)

    def draw(self, *annotations: Annotation) -> None:
        """All of them or none."""
        self.expire()
        added = {(each.layer, each.id): self._entry(Drawing(each, time.time())) for each in annotations}
        advice = "remove some with clear_layer, or draw with ttl_seconds"
        if len(self) + sum(name not in self._entries for name in added) > MAX_ANNOTATIONS:
            raise InvalidArgument(f"a playfield holds at most {MAX_ANNOTATIONS} annotations; {advice}")
        if self._points_after(added) > MAX_TOTAL_POINTS:
            raise InvalidArgument(f"a playfield's drawings hold at most {MAX_TOTAL_POINTS} points; {advice}")
        self._commit(added, "drawn", [(each.layer, each.id, each.shape.type) for each in annotations])
        self._expire_at = min([self._expire_at, *(entry.expires_at for entry in added.values())])

    def add(self, annotation: Annotation, if_exists: IfExists) -> str:
        """Returns its id. The very same drawing is no clash, so an unanswered call can be repeated."""
        self.expire()
        while if_exists != "replace" and (other := self._entries.get((annotation.layer, annotation.id))):
            if other.drawing.annotation == annotation:
                return annotation.id
            if if_exists == "refuse":
                kind = other.drawing.annotation.shape.type
                raise NameTaken(f"layer {annotation.layer!r} already has a {kind} called {annotation.id!r}")
            annotation = annotation.model_copy(update={"id": _next_name(annotation.id)})
        self.draw(annotation)
        return annotation.id

    def remove(self, layer: str, id: str) -> None:
        self.expire()
        self._drop([(layer, id)] if (layer, id) in self._entries else [], "removed")

    def clear(self, layer: str | None = None) -> None:
        self.expire()
        if erased := [name for name in self._entries if layer in (None, name[0])]:
            self._commit(dict.fromkeys(erased), "cleared", [(layer, None, None)])

    def expire(self) -> None:
        if (now := self._clock()) >= self._expire_at:
            self._drop([name for name, entry in self._entries.items() if entry.expires_at <= now], "expired")
            self._expire_at = min((entry.expires_at for entry in self._entries.values()), default=math.inf)

    @property
    def has_expiring(self) -> bool:
        return self._expire_at < math.inf

    def drawings(self) -> list[Drawing]:
        """In the order first drawn."""
        self.expire()
        return [entry.drawing for entry in self._entries.values()]

    def contents(self, layer: str | None = None) -> AnnotationSet:
        chosen = [each.annotation for each in self.drawings() if layer in (None, each.annotation.layer)]
        return AnnotationSet(annotations=chosen, revision=self.revision)

    def _entry(self, drawing: Drawing, age_s: float = 0.0) -> _Entry:
        points = len(getattr(drawing.annotation.shape, "points", ()))
        return _Entry(drawing, points, self._clock() + (drawing.annotation.ttl_seconds or math.inf) - age_s)

    def _points_after(self, changes: Mapping[Name, _Entry | None]) -> int:
        before = sum(self._entries[name].points for name in changes if name in self._entries)
        return self._points - before + sum(entry.points for entry in changes.values() if entry)

    def _drop(self, names: list[Name], action: Action) -> None:
        if names:
            subjects = [(*name, self._entries[name].drawing.annotation.shape.type) for name in names]
            self._commit(dict.fromkeys(names), action, subjects)

    def _commit(
        self,
        changes: Mapping[Name, _Entry | None],
        action: Action,
        subjects: Sequence[tuple[str | None, str | None, str | None]],
    ) -> None:
        try:
            drawings = {name: entry.drawing if entry else None for name, entry in changes.items()}
            self._save(drawings, self.revision + len(subjects))
        except StorageFailed:
            if action != "expired":  # one that is still on disk expires again when it is read
                raise
        self._points = self._points_after(changes)
        if any(
            self._entries[name].expires_at <= self._expire_at < math.inf
            for name in changes
            if name in self._entries
        ):
            self._expire_at = -math.inf
        applied(self._entries, changes)
        for subject in subjects:
            self.revision += 1
            self._on_change(AnnotationChange(action, self.revision, *subject))


def _next_name(name: str) -> str:
    """`gate-1` is followed by `gate-2`, and so is `gate`."""
    numbered = re.fullmatch(r"(.*?)([0-9]{1,4})", name)
    stem, number = (numbered[1], int(numbered[2]) + 1) if numbered else (f"{name}-", 2)
    return f"{stem[: MAX_NAME_LENGTH - len(str(number))]}{number}"

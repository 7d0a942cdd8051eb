"""One playfield's drawings. Not thread-safe: its owner locks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.outlines import outline
from aprilcam.field.annotations.records import Annotation, AnnotationSet
from aprilcam.model.documents.playfield import Playfield

MAX_ANNOTATIONS = 1000
MAX_TOTAL_POINTS = 20_000
MAX_REACH_IN_FIELDS = 10

Action = Literal["drawn", "removed", "cleared", "expired"]


@dataclass(frozen=True)
class AnnotationChange:
    action: Action
    revision: int
    layer: str | None = None
    id: str | None = None
    shape: str | None = None


@dataclass(frozen=True)
class _Entry:
    annotation: Annotation
    points: int
    expires_at: float | None


def refuse_far_outside(annotation: Annotation, playfield: Playfield) -> None:
    limit = MAX_REACH_IN_FIELDS * max(playfield.width_cm, playfield.height_cm) / 2
    reach = max(abs(value) for point in outline(annotation.shape) for value in point)
    if reach > limit:
        raise InvalidArgument(
            f"the {annotation.shape.type} reaches {reach:g} cm from the centre of {playfield.name}, which is "
            f"{playfield.width_cm:g} by {playfield.height_cm:g} cm; the limit is {limit:g} cm"
        )


class AnnotationBoard:
    def __init__(self, clock: Callable[[], float], on_change: Callable[[AnnotationChange], None]) -> None:
        self._clock, self._on_change = clock, on_change
        self._entries: dict[tuple[str, str], _Entry] = {}
        self.revision = 0

    def draw(self, annotation: Annotation) -> None:
        self.expire()
        key = annotation.layer, annotation.id
        others = [entry for other, entry in self._entries.items() if other != key]
        points = len(getattr(annotation.shape, "points", ()))
        advice = "remove some with clear_layer, or draw with ttl_seconds"
        if len(others) >= MAX_ANNOTATIONS:
            raise InvalidArgument(f"a playfield holds at most {MAX_ANNOTATIONS} annotations; {advice}")
        if points + sum(entry.points for entry in others) > MAX_TOTAL_POINTS:
            raise InvalidArgument(f"a playfield's drawings hold at most {MAX_TOTAL_POINTS} points; {advice}")
        lifetime = annotation.ttl_seconds
        self._entries[key] = _Entry(annotation, points, self._clock() + lifetime if lifetime else None)
        self._changed("drawn", *key, annotation.shape.type)

    def remove(self, layer: str, id: str) -> None:
        self.expire()
        if entry := self._entries.pop((layer, id), None):
            self._changed("removed", layer, id, entry.annotation.shape.type)

    def clear(self, layer: str | None = None) -> None:
        self.expire()
        kept = {key: entry for key, entry in self._entries.items() if layer not in (None, key[0])}
        if len(kept) < len(self._entries):
            self._entries = kept
            self._changed("cleared", layer)

    def expire(self) -> None:
        now = self._clock()
        for key, entry in list(self._entries.items()):
            if entry.expires_at is not None and entry.expires_at <= now:
                del self._entries[key]
                self._changed("expired", *key, entry.annotation.shape.type)

    @property
    def has_expiring(self) -> bool:
        return any(entry.expires_at is not None for entry in self._entries.values())

    def contents(self, layer: str | None = None) -> AnnotationSet:
        """In the order first drawn."""
        self.expire()
        chosen = [entry.annotation for key, entry in self._entries.items() if layer in (None, key[0])]
        return AnnotationSet(annotations=chosen, revision=self.revision)

    def _changed(
        self, action: Action, layer: str | None, id: str | None = None, shape: str | None = None
    ) -> None:
        self.revision += 1
        self._on_change(AnnotationChange(action, self.revision, layer, id, shape))

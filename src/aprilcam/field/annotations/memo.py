"""Keeps what was made from each annotation, so that a change to one does not rebuild a thousand."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from aprilcam.field.annotations.records import Annotation

T = TypeVar("T")


class Memo(Generic[T]):
    def __init__(self, make: Callable[[Annotation], T]) -> None:
        self._make = make
        self._made: dict[int, tuple[Annotation, T]] = {}  # holding the annotation keeps its id() unique

    def of(self, annotations: Iterable[Annotation]) -> list[T]:
        self._made = {id(each): self._made.get(id(each)) or (each, self._make(each)) for each in annotations}
        return [made for _, made in self._made.values()]

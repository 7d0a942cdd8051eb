"""When a tag or robot is seen in several places, keeps following the same one."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

# A conflict ends when the followed copy, or every other, has been out of view for this long.
_TIMEOUT_S = 10.0
Key = TypeVar("Key", bound=Hashable)


@dataclass
class _Conflict:
    followed: complex
    others: list[complex]
    followed_at: float
    others_at: float


class DuplicateResolver(Generic[Key]):
    def __init__(self) -> None:
        self.conflicts: dict[Key, _Conflict] = {}

    def follow(self, key: Key, places: list[complex], last: complex | None, stamp: float) -> int | None:
        """Which of the places is the one followed so far: None if only other copies are in view."""
        conflict = self.conflicts.get(key) or _Conflict(places[0] if last is None else last, [], stamp, stamp)
        self.conflicts[key] = conflict
        gaps = [abs(place - conflict.followed) for place in places]
        eligible = [
            index
            for index, place in enumerate(places)
            if all(gaps[index] <= abs(place - other) for other in conflict.others)
        ]
        chosen = min(eligible, key=gaps.__getitem__, default=None)
        if chosen is not None:
            conflict.followed, conflict.followed_at = places[chosen], stamp
        if others := [place for index, place in enumerate(places) if index != chosen]:
            conflict.others, conflict.others_at = others, stamp
        return chosen

    def expire(self, stamp: float) -> None:
        self.conflicts = {
            key: conflict
            for key, conflict in self.conflicts.items()
            if max(abs(stamp - conflict.followed_at), abs(stamp - conflict.others_at)) < _TIMEOUT_S
        }

"""Keeps to one of several things that claim the same identity."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

# After this long without the followed copy the other is taken up; without the other, the contest is over.
_PATIENCE_S = 10.0
Key = TypeVar("Key", bound=Hashable)


@dataclass
class _Contest:
    followed: complex
    rivals: list[complex]
    followed_at: float
    rivals_at: float


class Copies(Generic[Key]):
    def __init__(self) -> None:
        self.contests: dict[Key, _Contest] = {}

    def follow(self, key: Key, places: list[complex], last: complex | None, stamp: float) -> int | None:
        """Which of the places is the one followed so far: None if only its rivals are in view."""
        contest = self.contests.get(key) or _Contest(places[0] if last is None else last, [], stamp, stamp)
        self.contests[key] = contest
        gaps = [abs(place - contest.followed) for place in places]
        eligible = [
            index
            for index, place in enumerate(places)
            if all(gaps[index] <= abs(place - rival) for rival in contest.rivals)
        ]
        chosen = min(eligible, key=gaps.__getitem__, default=None)
        if chosen is not None:
            contest.followed, contest.followed_at = places[chosen], stamp
        if rivals := [place for index, place in enumerate(places) if index != chosen]:
            contest.rivals, contest.rivals_at = rivals, stamp
        return chosen

    def expire(self, stamp: float) -> None:
        self.contests = {
            key: contest
            for key, contest in self.contests.items()
            if max(abs(stamp - contest.followed_at), abs(stamp - contest.rivals_at)) < _PATIENCE_S
        }

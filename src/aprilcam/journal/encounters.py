"""Near misses and collisions: two robots closing on each other until little or nothing is between them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from aprilcam.journal.layout import Floats

MIN_CLOSING_CM_S = 3.0
PARTED_S = 0.3
REARM_FACTOR = 1.3
FORGET_UNSEEN_S = 2.0
_NOISE_CM = 0.1

Cause = Literal["parked", "head_on", "moving"]
_DEEDS = {  # by a collision's cause: what the faster robot did, and what the slower one did
    "parked": ("drove into {}, which was parked", "was hit by {}"),
    "head_on": ("collided head-on with {}", "collided head-on with {}"),
    "moving": ("ran into {}, which was moving", "was hit by {}"),
}


@dataclass
class Encounter:
    robots: tuple[str, str]  # the faster one first
    stamp: float  # of the closest approach
    place: complex  # of the faster one, then
    distance_cm: float
    closing_cm_s: float
    near_at: float
    cause: Cause  # what the slower one was doing
    reported: bool = False
    collided: bool = False

    def described(self) -> tuple[str, str, str, dict[str, Any]]:
        """The event's type, what each of the robots did, and the details."""
        (one, other), distance = self.robots, self.distance_cm
        details: dict[str, Any] = {
            "x_cm": round(self.place.real, 1),
            "y_cm": round(self.place.imag, 1),
            "other": other,
            "distance_cm": round(distance, 1),
            "closing_cm_s": round(self.closing_cm_s, 1),
        }
        if self.collided:
            deed, their_deed = _DEEDS[self.cause]
            return "collision", deed.format(other), their_deed.format(one), details | {"cause": self.cause}
        apart = f"{distance:.0f} cm between centres"
        deed, their_deed = (f"had a near miss with {name}, {apart}" for name in (other, one))
        return "near_miss", deed, their_deed, details


class _Body(NamedTuple):
    name: str
    space_cm: float
    states: list[list[float]]  # in each frame of the batch


class Encounters:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Encounter] = {}
        self._pairs: list[tuple[_Body, _Body]] = []

    def prepare(self, names: Sequence[str], spaces_cm: Sequence[float], batch: Floats) -> None:
        """Finds the pairs that come near each other in a batch, which has a column for each name."""
        self._pairs = []
        if len(names) < 2:
            return
        lows, highs = np.fmin.reduce(batch[..., :2]).tolist(), np.fmax.reduce(batch[..., :2]).tolist()
        discs = [
            (column, complex(x0 + x1, y0 + y1) / 2, space * REARM_FACTOR + math.hypot(x1 - x0, y1 - y0) / 2)
            for column, ((x0, y0), (x1, y1), space) in enumerate(zip(lows, highs, spaces_cm, strict=True))
            if not math.isnan(x0)
        ]
        near = sorted(_overlapping(discs))
        bodies = {
            column: _Body(names[column], spaces_cm[column], batch[:, column].tolist())
            for column in {column for pair in near for column in pair}
        }
        self._pairs = [(bodies[a], bodies[b]) for a, b in near]

    def update(self, frame: int, stamp: float, has_touched: Callable[[Encounter], bool]) -> list[Encounter]:
        """Those whose closest approach is now known. A near miss that goes on to touch is given again."""
        for one, other in self._pairs:
            a, b, limit = one.states[frame], other.states[frame], one.space_cm + other.space_cm
            if (distance := math.hypot(a[0] - b[0], a[1] - b[1])) < limit * REARM_FACTOR:
                self._measure(stamp, {one.name: a, other.name: b}, distance, limit)
        over = []
        for pair, encounter in list(self._open.items()):
            if not encounter.collided and stamp - encounter.stamp >= PARTED_S:
                encounter.collided = has_touched(encounter)
                if encounter.collided or not encounter.reported:
                    over.append(encounter)
                encounter.reported = True
            if stamp - encounter.near_at > FORGET_UNSEEN_S:
                del self._open[pair]
        return over

    def _measure(self, stamp: float, states: dict[str, list[float]], distance: float, limit: float) -> None:
        (one, a), (other, b) = states.items()
        pair = (one, other) if one < other else (other, one)
        if encounter := self._open.get(pair):
            encounter.near_at = stamp
            is_nearer = distance < encounter.distance_cm - (_NOISE_CM if a[3:5] == b[3:5] else 0)
            if is_nearer and not encounter.collided:
                encounter.stamp, encounter.distance_cm = stamp, distance
                encounter.place = complex(*states[encounter.robots[0]][:2])
        elif distance < limit:
            closing = ((b[3] - a[3]) * (a[0] - b[0]) + (b[4] - a[4]) * (a[1] - b[1])) / max(distance, 1e-6)
            if closing >= MIN_CLOSING_CM_S:
                fast, slow = sorted(states, key=lambda name: -math.hypot(*states[name][3:5]))
                place = complex(*states[fast][:2])
                cause = _cause(complex(*states[slow][3:5]), place - complex(*states[slow][:2]))
                self._open[pair] = Encounter((fast, slow), stamp, place, distance, closing, stamp, cause)


def _overlapping(discs: list[tuple[int, complex, float]]) -> Iterator[tuple[int, int]]:
    """Through a grid, so that the cost grows with the discs and not with their pairs."""
    side = 2 * max((radius for _, _, radius in discs), default=0.0)
    cells: dict[complex, list[tuple[int, complex, float]]] = defaultdict(list)
    for disc in discs:
        cells[complex(disc[1].real // side, disc[1].imag // side)].append(disc)
    for cell, own in cells.items():
        around = own + [disc for step in (1, 1 + 1j, 1j, -1 + 1j) for disc in cells.get(cell + step, ())]
        for index, (one, centre, radius) in enumerate(own, 1):
            for other, their_centre, their_radius in around[index:]:
                if abs(centre - their_centre) < radius + their_radius:
                    yield min(one, other), max(one, other)


def _cause(velocity: complex, to_faster: complex) -> Cause:
    if not velocity:
        return "parked"
    return (
        "head_on" if (velocity.conjugate() * to_faster).real > 0.7 * abs(velocity * to_faster) else "moving"
    )

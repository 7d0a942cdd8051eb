"""Near misses and collisions: two robots closing on each other until little or nothing is between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from aprilcam.journal.layout import Floats
from aprilcam.model.robot_states import RobotStates

MIN_CLOSING_CM_S = 3.0
PARTED_S = 0.3
REARM_FACTOR = 1.3
FORGET_UNSEEN_S = 2.0
_NOISE_CM = 0.1

Cause = Literal["parked", "head_on", "moving"]


@dataclass
class Encounter:
    robots: tuple[str, str]  # the faster one first
    stamp: float  # of the closest approach
    distance_cm: float
    closing_cm_s: float
    near_at: float
    cause: Cause  # what the slower one was doing
    reported: bool = False
    collided: bool = False


class Encounters:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Encounter] = {}

    def update(
        self, states: RobotStates, personal_space_cm: Floats, has_touched: Callable[[Encounter], bool]
    ) -> list[Encounter]:
        """Those whose closest approach is now known. A near miss that goes on to touch is given again."""
        if len(states.names) > 1 and (self._open or states.velocities.any()):
            self._measure(states, personal_space_cm)
        over = []
        for pair, encounter in list(self._open.items()):
            if not encounter.collided and states.stamp - encounter.stamp >= PARTED_S:
                encounter.collided = has_touched(encounter)
                if encounter.collided or not encounter.reported:
                    over.append(encounter)
                encounter.reported = True
            if states.stamp - encounter.near_at > FORGET_UNSEEN_S:
                del self._open[pair]
        return over

    def _measure(self, states: RobotStates, personal_space_cm: Floats) -> None:
        places, velocities = states.positions @ (1, 1j), states.velocities @ (1, 1j)
        offsets, limits = places[:, None] - places, personal_space_cm[:, None] + personal_space_cm
        first, second = np.nonzero(offsets.real**2 + offsets.imag**2 < (limits * REARM_FACTOR) ** 2)
        if len(first) == len(places):  # each robot is near itself
            return
        pairs = first[first < second], second[first < second]
        offsets, relative = offsets[pairs], velocities[pairs[0]] - velocities[pairs[1]]
        distances = np.abs(offsets)
        closing = -(relative * offsets.conj()).real / np.maximum(distances, 1e-6)
        columns = (*pairs, distances, closing, limits[pairs], relative != 0)
        for a, b, distance, speed, limit, moving in zip(*(each.tolist() for each in columns), strict=True):
            one, other = states.names[a], states.names[b]
            pair = (one, other) if one < other else (other, one)
            if encounter := self._open.get(pair):
                encounter.near_at = states.stamp
                is_nearer = distance < encounter.distance_cm - (0 if moving else _NOISE_CM)
                if is_nearer and not encounter.collided:
                    encounter.stamp, encounter.distance_cm = states.stamp, distance
            elif distance < limit and speed >= MIN_CLOSING_CM_S:
                fast, slow = (a, b) if abs(velocities[a]) >= abs(velocities[b]) else (b, a)
                robots = states.names[fast], states.names[slow]
                cause = _cause(velocities[slow], places[fast] - places[slow])
                self._open[pair] = Encounter(robots, states.stamp, distance, speed, states.stamp, cause)


def _cause(velocity: complex, to_faster: complex) -> Cause:
    if not velocity:
        return "parked"
    return (
        "head_on" if (velocity.conjugate() * to_faster).real > 0.7 * abs(velocity * to_faster) else "moving"
    )

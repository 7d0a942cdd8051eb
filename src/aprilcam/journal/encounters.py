"""Near misses: two robots closing on each other until little is left between them."""

from dataclasses import dataclass

import numpy as np

from aprilcam.journal.layout import Floats
from aprilcam.model.robot_states import RobotStates

MIN_CLOSING_CM_S = 3.0
PARTED_S = 0.3
REARM_FACTOR = 1.3
FORGET_UNSEEN_S = 2.0


@dataclass
class Encounter:
    robots: tuple[str, str]  # the faster one first
    stamp: float  # of the closest approach
    distance_cm: float
    closing_cm_s: float
    near_at: float
    reported: bool = False


class Encounters:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Encounter] = {}

    def update(self, states: RobotStates, personal_space_cm: Floats) -> list[Encounter]:
        """Those whose closest approach is now known."""
        if len(states.names) > 1 and (self._open or states.velocities.any()):
            self._measure(states, personal_space_cm)
        over = []
        for pair, encounter in list(self._open.items()):
            if not encounter.reported and states.stamp - encounter.stamp >= PARTED_S:
                encounter.reported = True
                over.append(encounter)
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
                if moving and distance < encounter.distance_cm and not encounter.reported:
                    encounter.stamp, encounter.distance_cm = states.stamp, distance
            elif distance < limit and speed >= MIN_CLOSING_CM_S:
                robots = (one, other) if abs(velocities[a]) >= abs(velocities[b]) else (other, one)
                self._open[pair] = Encounter(robots, states.stamp, distance, speed, states.stamp)

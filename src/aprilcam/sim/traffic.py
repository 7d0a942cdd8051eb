"""How unscripted robots choose their speeds: they wander or obey, and never pass through anything."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import InvalidArgument
from aprilcam.sim.camera import Floats

STEP_S = 0.02
_FASTEST_TURN_RAD_S = 3.0
_WHIM_RAD = 0.35
_WHIM_MEMORY_S = 2.0
_SECONDS_TO_CRUISE = 0.4
_BERTH_FOR_DRIVEN_CM = 8.0


@dataclass(frozen=True)
class Arena:
    """Robots are rows throughout."""

    half_size: Floats  # of the walls
    radii: Floats
    keep_out_centres: Floats  # robots x places x 2: where a wanderer would hide a marker
    keep_out_radii: Floats  # robots x places

    def gaps(self, places: Floats, others: Floats, berth: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Clearance from, and the direction away from, each wall, then each robot, then each marker."""
        count = len(places)
        inward = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])
        walls = np.tile(self.half_size, 2) + places @ inward.T - self.radii[:, None]
        centres = np.concatenate([np.broadcast_to(others, (count, count, 2)), self.keep_out_centres], axis=1)
        offsets = places[:, None] - centres
        distances = np.maximum(np.hypot(offsets[..., 0], offsets[..., 1]), 1e-9)
        discs = distances - np.hstack([self.radii[:, None] + self.radii + berth, self.keep_out_radii])
        discs[np.arange(count), np.arange(count)] = np.inf
        away = np.concatenate(
            [np.broadcast_to(inward, (count, 4, 2)), offsets / distances[..., None]], axis=1
        )
        return np.hstack([walls, discs]), away

    def free_spot(self, robot: int, places: Floats, rng: np.random.Generator) -> Floats:
        spots = rng.uniform(-1, 1, (500, 2)) * (self.half_size - self.radii[robot])
        centres = np.vstack([np.delete(places, robot, axis=0), self.keep_out_centres[robot]])
        radii = np.hstack([np.delete(self.radii, robot) + self.radii[robot], self.keep_out_radii[robot]])
        room = np.min(np.linalg.norm(spots[:, None] - centres, axis=2) - radii, axis=1, initial=np.inf)
        best = int(np.argmax(np.minimum(room, self.radii[robot])))
        if room[best] <= 0:
            raise InvalidArgument(f"the simulated table has no room for {len(places)} robots of this size")
        spot: Floats = spots[best]
        return spot


class Traffic:
    def __init__(self, arena: Arena, cruise: Floats, rng: np.random.Generator) -> None:
        self._arena = arena
        self._cruise = cruise
        self._rng = rng
        self._whims = np.zeros(len(cruise))
        self._speeds = np.zeros(len(cruise))

    def saved(self) -> list[Any]:
        return [self._whims.tolist(), self._speeds.tolist(), self._rng.bit_generator.state]

    def restore(self, saved: list[Any]) -> None:
        self._whims[:], self._speeds[:], self._rng.bit_generator.state = saved

    def twists(self, poses: Floats, wandering: NDArray[np.bool_], orders: Floats) -> Floats:
        """Speed and turn rate for the next step; `orders` is what those that do not wander would like."""
        wanted = np.where(wandering[:, None], self._wander(poses, wandering), orders)
        wanted[self._blocked(poses, wanted, wandering), 0] = 0
        self._speeds = wanted[:, 0].copy()
        return wanted

    def _wander(self, poses: Floats, wandering: NDArray[np.bool_]) -> Floats:
        places, yaws = poses[:, :2], poses[:, 2]
        fade = STEP_S / _WHIM_MEMORY_S
        self._whims += -fade * self._whims + _WHIM_RAD * np.sqrt(2 * fade) * self._rng.normal(size=len(yaws))
        gaps, away = self._arena.gaps(places, places, np.where(wandering, 0.0, _BERTH_FOR_DRIVEN_CM))
        sight = (1.0 + 0.35 * self._cruise)[:, None]
        push = np.einsum("ij,ijk->ik", 2.0 * np.clip(1 - gaps / sight, 0, 2) ** 2, away)
        wish = push[:, 0] + 1j * push[:, 1] + np.exp(1j * (yaws + self._whims))
        error = np.angle(wish * np.exp(-1j * yaws))

        closing = -(away[..., 0] * np.cos(yaws)[:, None] + away[..., 1] * np.sin(yaws)[:, None])
        ahead = np.min(np.where(closing > 0.05, gaps / np.maximum(closing, 0.05), np.inf), axis=1)
        # Where the pushes cancel in front of a narrow gap, only turning away gets the robot going again.
        cornered = (ahead < 0.25 * sight[:, 0]) & (np.abs(error) < 0.5)
        error = np.where(cornered, np.copysign(1.0, self._whims), error)
        target = self._cruise * np.clip(ahead / sight[:, 0], 0.1, 1) * np.maximum(np.cos(error), 0)
        change = self._cruise * STEP_S / _SECONDS_TO_CRUISE
        speeds = self._speeds + np.clip(target - self._speeds, -2 * change, change)
        turns = np.clip(3 * error, -_FASTEST_TURN_RAD_S, _FASTEST_TURN_RAD_S) * (self._cruise > 0)
        return np.column_stack([speeds, turns])

    def _blocked(self, poses: Floats, twists: Floats, wandering: NDArray[np.bool_]) -> NDArray[np.bool_]:
        places = poses[:, :2]
        bearing = poses[:, 2] + twists[:, 1] * STEP_S / 2
        strides = twists[:, :1] * STEP_S * np.column_stack([np.cos(bearing), np.sin(bearing)])
        gaps, away = self._arena.gaps(places, places)
        approach = -np.einsum("ik,ijk->ij", strides, away)
        first_marker = 4 + len(places)
        gaps[:, 4:first_marker] /= 2  # the other robot may use up its half of the gap in the same step
        gaps[~wandering, first_marker:] = np.inf
        return np.asarray(np.any(approach > np.maximum(gaps, 1e-9), axis=1))

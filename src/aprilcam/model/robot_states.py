"""Every robot that one playfield's cameras saw at one moment, packed for the per-frame path."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class FreeStates:
    """Bodies that may rise and tilt. Vectors, and the small turns in covariances, are on the world's axes."""

    names: list[str]
    positions: NDArray[np.float64]  # F x 3, cm
    angles: NDArray[np.float64]  # F x 3: roll, pitch and yaw
    twists: NDArray[np.float64]  # F x 6: cm/s, then rad/s; exactly 0 at rest
    covariances: NDArray[np.float64]  # F x 6 x 6 over position and turn
    twist_covariances: NDArray[np.float64]  # F x 6 x 6


@dataclass(frozen=True)
class RobotStates:
    stamp: float
    names: list[str]
    positions: NDArray[np.float64]  # N x 2, cm
    yaws: NDArray[np.float64]
    velocities: NDArray[np.float64]  # N x 2, cm/s along the world's axes; exactly 0 at rest
    turn_rates: NDArray[np.float64]  # rad/s
    covariances: NDArray[np.float64]  # N x 3 x 3 over x, y and yaw
    rate_variances: NDArray[np.float64]  # N x 2: of the velocity along any axis, and of the turn rate
    markers_seen: list[str]  # field markers in view, as `aruco_1`
    calibration_stale: bool = False
    free: FreeStates | None = None  # each is also among the rows above, as seen from overhead

    def without(self, robots: Container[str]) -> RobotStates:
        free = self.free and _without(self.free, robots)
        return replace(_without(self, robots), free=free if free and free.names else None)

    def off_plane(self) -> dict[str, tuple[float, float, float]]:
        """Each free body's height, roll and pitch."""
        if self.free is None:
            return {}
        columns = zip(self.free.positions[:, 2].tolist(), *self.free.angles.T[:2].tolist(), strict=True)
        return dict(zip(self.free.names, columns, strict=True))


States = TypeVar("States", RobotStates, FreeStates)


def _without(states: States, robots: Container[str]) -> States:
    rows = [row for row, name in enumerate(states.names) if name not in robots]
    values = {field.name: getattr(states, field.name) for field in fields(states)}
    arrays = {name: value[rows] for name, value in values.items() if getattr(value, "ndim", 0)}
    return replace(states, names=[states.names[row] for row in rows], **arrays)

"""Every robot that one playfield's cameras saw at one moment, packed for the per-frame path."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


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

    def without(self, robots: Container[str]) -> RobotStates:
        rows = [row for row, name in enumerate(self.names) if name not in robots]
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value[rows] for name, value in values.items() if getattr(value, "ndim", 0)}
        return replace(self, names=[self.names[row] for row in rows], **arrays)

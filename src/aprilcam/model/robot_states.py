"""Every robot that one playfield's cameras saw at one moment, packed for the per-frame path."""

from __future__ import annotations

from dataclasses import dataclass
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

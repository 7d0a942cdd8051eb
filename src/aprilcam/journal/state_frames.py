"""What the journal needs of each frame."""

from typing import NamedTuple

import numpy as np

from aprilcam.journal.layout import Floats
from aprilcam.model.robot_states import RobotStates

STATE_COLUMNS = ["x_cm", "y_cm", "yaw_rad", "vx_cm_s", "vy_cm_s", "turn_rad_s"]


class StateFrame(NamedTuple):
    stamp: float
    names: list[str]
    table: Floats  # a row of STATE_COLUMNS for each name
    markers_seen: list[str]
    calibration_stale: bool

    @classmethod
    def of(cls, states: RobotStates) -> "StateFrame":
        table = np.column_stack((states.positions, states.yaws, states.velocities, states.turn_rates))
        return cls(states.stamp, states.names, table, states.markers_seen, states.calibration_stale)

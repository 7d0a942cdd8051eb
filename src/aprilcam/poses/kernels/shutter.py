"""Tags' velocities in the picture, and their poses carried to the frame's stamp."""

import cmath
import math

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.kernels.common import PLACE, YAW, Records, centre_front_left, pose_kernel, squared, turn

_LONGEST_STEP_S, _SHORTEST_STEP_S = 0.25, 5e-4
_FASTEST_SIDES_S = 120.0
# What a robot may be doing when it is first seen, in cm/s and rad/s.
_USUAL_RATE_VARIANCES = 40.0**2, 3.0**2

LAST_SEEN = np.dtype([("centre", "c16"), ("edge", "c16"), ("time", "f8")])


@pose_kernel
def flow(last_seen: Records, slots: Indices, corners: Points, times: Reals, velocities: Points) -> None:
    """Fills `velocities`, which is N x 1, with zero for a tag that has just appeared or jumped."""
    for row in range(len(slots)):
        last = last_seen[slots[row]]
        centre, front, left = centre_front_left(corners, row)
        edge, step = (front + 1j * left) * 0.5, times[row] - last["time"]
        velocities[row, 0] = 0
        if _SHORTEST_STEP_S < step < _LONGEST_STEP_S:
            chord = (centre - last["centre"]) * (1 / step)
            if abs(chord) < _FASTEST_SIDES_S * abs(edge):
                velocities[row, 0] = chord * cmath.sqrt(
                    edge * last["edge"].conjugate() * (1 / squared(last["edge"]))
                )
        last["centre"], last["edge"], last["time"] = centre, edge, times[row]


@pose_kernel
def cover_timing(
    covariances: Reals, velocities: Points, turn_rates: Reals, variances: Reals, readout_known: bool
) -> None:
    """Widens the covariances for `variances` of when each tag was seen."""
    for row in range(len(variances)):
        along = velocities[row].real, velocities[row].imag, turn_rates[row]
        bend = 0.0 if readout_known else abs(velocities[row]) * turn_rates[row] * variances[row]
        for i in range(3):
            for j in range(3):
                covariances[row, i, j] += along[i] * along[j] * variances[row] + bend * bend * (i == j < 2)


@pose_kernel
def carry(
    poses: Points, covariances: Reals, floor: Points, velocities: Points, turn_rates: Reals, variances: Reals,
    known: Flags, changes: Points, interval: float, delays: Reals, seconds_a_cm: float, moves: Points,
) -> None:  # fmt: skip
    """Takes the poses and velocities back by their delays, and fills `moves` with how far."""
    for row in range(len(delays)):
        delay = delays[row]
        for part in range(2):
            # A filter that has dropped its memory gives the mean rate since the last frame, which lags.
            lag = changes[part, row] * (0.5 - delay / (2 * interval))
            variance = variances[part, row] + squared(lag) if known[row] else _USUAL_RATE_VARIANCES[part]
            if part == PLACE:
                # A tag that turns while it is read comes out bent, and detectors differ on its middle.
                bend = turn_rates[row] * squared(floor[row, 0] - floor[row, 1]) * seconds_a_cm / 8
                for axis in range(2):  # a velocity's variance is for both together
                    covariances[row, axis, axis] += variance * delay * delay / 2 + bend * bend
                moves[PLACE, row] = (velocities[row] + lag) * -delay
            else:
                covariances[row, 2, 2] += variance * delay * delay
                moves[YAW, row] = (turn_rates[row] + lag) * -delay
        half_turn = turn(moves[YAW, row].real / 2)
        moves[PLACE, row] *= half_turn
        velocities[row] *= half_turn * half_turn
        poses[PLACE, row] += moves[PLACE, row]
        poses[YAW, row] = wrapped(poses[YAW, row].real + moves[YAW, row].real)


@kernel
def wrapped(yaw: float) -> float:
    return math.pi - (math.pi - yaw) % (2 * math.pi)

"""Two constant-rate Kalman filters for each tag, one for its place and one for its yaw.

They have a long memory, so that slow motion stands out from the noise. The memory is dropped when a pose
departs from the prediction, so that a manoeuvre is not lagged. A rate is zero only while it cannot be told
from noise.
"""

import cmath
import math
from typing import Any

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.kernels.common import PLACE, YAW, Records, pose_kernel, squared, turn

_BANDWIDTH_RAD_S = 4.0
_MANOEUVRE = 10.0  # squared standard deviations from the prediction, past which the memory is dropped
_MOVING = 36.0  # squared standard deviations from zero, past which a rate is reported
_NOISE_MEMORY_FRAMES = 20
_UNKNOWN_RATE_VARIANCES = 150.0**2, 10.0**2  # cm/s and rad/s
# A pose further from its prediction than this was put there by a hand, or by a recording that loops.
_JUMP_CM, _HARDEST_ACCELERATION_CM_S2 = 2.0, 2000.0

FILTER = np.dtype(
    [(name, "c16") for name in ("estimate", "rate", "rate_change", "last_pose", "last_slope", "last_bend")]
    + [(name, "f8") for name in ("pose_variance", "cross", "rate_variance", "learnt_noise", "time")]
)


@pose_kernel
def filter_motion(
    filters: Records, slots: Indices, poses: Points, noise: Reals, times: Reals, longest_gap: float,
    repeated: bool, velocities: Points, turn_rates: Reals, variances: Reals, known: Flags, changes: Points,
) -> None:  # fmt: skip
    """Fills the last five. `filters` is slots x 2."""
    for row in range(len(slots)):
        slot = slots[row]
        step = times[row] - filters[slot, PLACE]["time"]
        followed = step < longest_gap
        if followed and not repeated:
            half_turn = turn(filters[slot, YAW]["rate"].real * step / 2)
            followed = _advance(
                filters[slot, PLACE], poses[PLACE, row], noise[PLACE, row], step, half_turn, False
            )
            _advance(filters[slot, YAW], poses[YAW, row], noise[YAW, row], step, 1 + 0j, True)
        for part in range(2):
            state = filters[slot, part]
            if not followed:
                _restart(state, poses[part, row], noise[part, row], _UNKNOWN_RATE_VARIANCES[part])
            elif repeated:
                # A repeated stamp gives no rate. Widen the variance, since either pose may be the true one.
                state["pose_variance"] += 100 * squared(poses[part, row] - state["last_pose"])
            if not repeated:
                state["time"] = times[row]
            moving = squared(state["rate"]) > _MOVING * state["rate_variance"]
            rate = state["rate"] if moving else 0j
            changes[part, row], variances[part, row] = state["rate_change"] * moving, state["rate_variance"]
            if part == PLACE:
                velocities[row] = rate
            else:
                turn_rates[row] = rate.real
        known[row] = variances[PLACE, row] < _UNKNOWN_RATE_VARIANCES[PLACE]


@kernel
def _restart(state: Any, pose: complex, noise: float, rate_variance: float) -> None:
    state["estimate"] = state["last_pose"] = pose
    state["rate"] = state["rate_change"] = 0j
    state["last_slope"] = state["last_bend"] = complex(math.nan, 0.0)
    state["cross"] = state["learnt_noise"] = 0.0
    state["pose_variance"], state["rate_variance"] = noise, rate_variance


@kernel
def _advance(state: Any, pose: complex, noise: float, step: float, half_turn: complex, wraps: bool) -> bool:
    """Predicts and updates. False for a place that has jumped too far to be motion."""
    per_step = np.float64(1) / step
    estimate = state["estimate"] + state["rate"] * half_turn * step
    error = pose - estimate
    if wraps:
        error -= np.rint(error.real * (0.5 / math.pi)) * (2 * math.pi)
    noise = max(noise, state["learnt_noise"])

    # Noise, unlike motion, makes successive second differences (`bend`) anticorrelated. Measuring that
    # catches noise that the detector does not report, such as jitter in the stamps.
    slope = (estimate + error - state["last_pose"]) * per_step
    bend = (slope - state["last_slope"]) * step
    anticorrelation = (bend * state["last_bend"].conjugate()).real * -0.25
    anticorrelation = min(anticorrelation, 50 * noise) if anticorrelation > -noise else -noise
    state["learnt_noise"] += (anticorrelation - state["learnt_noise"]) / _NOISE_MEMORY_FRAMES
    state["last_pose"], state["last_slope"], state["last_bend"] = estimate + error, slope, bend

    rate_variance = state["rate_variance"] + noise * _BANDWIDTH_RAD_S**4 * step * step
    pose_variance = state["pose_variance"] + (2 * state["cross"] + rate_variance * step) * step
    cross = state["cross"] + rate_variance * step
    reach = _JUMP_CM + _HARDEST_ACCELERATION_CM_S2 / 2 * step * step + 4 * math.sqrt(pose_variance)
    excess = max(squared(error) - _MANOEUVRE * (pose_variance + noise), 0.0)
    pose_variance += excess
    cross += excess * per_step
    rate_variance += excess * per_step * per_step

    pose_gain, rate_gain = pose_variance / (pose_variance + noise), cross / (pose_variance + noise)
    state["estimate"] = estimate + pose_gain * error
    state["rate"] = state["rate"] * half_turn * half_turn + rate_gain * error
    state["rate_change"] = 0j if cmath.isnan(bend) else rate_gain * error
    state["pose_variance"], state["cross"] = pose_gain * noise, rate_gain * noise
    state["rate_variance"] = rate_variance - rate_gain * cross
    return bool(abs(error) < reach)

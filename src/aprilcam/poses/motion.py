"""Velocity and turn rate from poses and their capture stamps. The poses themselves are left alone.

Each tag has two constant-rate Kalman filters, for place and for yaw. They have a long memory, so that a
crawl stands out from the noise, and drop it the moment a pose departs from the prediction, so that a
manoeuvre is not lagged. A rate is zero only while it cannot be told from noise.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals

_BANDWIDTH_RAD_S = 4.0
_MANOEUVRE = 10.0  # squared standard deviations
_MOVING = 36.0
_NOISE_MEMORY_FRAMES = 20
_UNKNOWN_RATE_VARIANCES = np.array([[150.0], [10.0]]) ** 2  # cm/s and rad/s
_SHORTEST_STEP_S = 5e-4
_LONGEST_GAP_S = 0.5
# A pose further from its prediction than this was put there by a hand, or by a recording that loops.
_JUMP_CM, _HARDEST_ACCELERATION_CM_S2 = 2.0, 2000.0


@dataclass(frozen=True)
class Rates:
    velocities: Points
    turn_rates: Reals
    variances: Reals  # 2 x N
    known: Flags  # false until a tag has been seen at two different times


class Motion:
    def __init__(self) -> None:
        self._values: Points = np.zeros((5, 2, 0), np.complex128)
        self._spreads: Reals = np.zeros((4, 2, 0))
        self._stamps: Reals = np.zeros(0)
        self._stamp = -np.inf
        self._interval = 0.0

    def loosen(self) -> None:
        """The next poses may be offset from the last, though the tags move as before."""
        self._spreads[0] += 1.0
        self._values[2] = np.nan

    def update(self, slots: Indices, poses: Points, variances: Reals, stamp: float, slot_count: int) -> Rates:
        """`poses` and `variances` are 2 x N: place, then yaw."""
        if slot_count > len(self._stamps):
            more = ((0, 0), (0, 0), (0, slot_count))
            self._values, self._spreads = np.pad(self._values, more), np.pad(self._spreads, more)
            self._stamps = np.pad(self._stamps, more[2], constant_values=-np.inf)
        interval = stamp - self._stamp
        if interval < -_SHORTEST_STEP_S:
            self._stamps[:] = -np.inf
        repeated = abs(interval) <= _SHORTEST_STEP_S
        longest_gap = max(_LONGEST_GAP_S, 3 * min(interval, self._interval))
        if not repeated:
            self._stamp, self._interval = stamp, interval

        values, spreads = self._values.take(slots, axis=2), self._spreads.take(slots, axis=2)
        steps = stamp - self._stamps[slots]
        known = steps < longest_gap
        if repeated:
            # No time has passed to divide by, and the next step may not start from either pose.
            spreads[0] += 100 * np.abs(poses - values[2]) ** 2
        else:
            known &= _advance(values, spreads, poses, variances, steps)
            self._stamps[slots] = stamp
        if not known.all():
            fresh = ~known
            values[..., fresh], spreads[..., fresh] = 0, 0
            values[0, :, fresh] = values[2, :, fresh] = poses.T[fresh]
            values[3:, :, fresh] = np.nan
            spreads[0, :, fresh], spreads[2, :, fresh] = variances.T[fresh], _UNKNOWN_RATE_VARIANCES.T
        self._values[..., slots], self._spreads[..., slots] = values, spreads
        rates = values[1] * (np.abs(values[1]) ** 2 > _MOVING * spreads[2])
        return Rates(rates[0], rates[1].real, spreads[2], spreads[2, 0] < _UNKNOWN_RATE_VARIANCES[0])


def _advance(values: Points, spreads: Reals, poses: Points, variances: Reals, steps: Reals) -> Flags:
    """Moves the filters on in place, and says which tags are where they could have got to."""
    estimate, rate, last_pose, last_slope, last_bend = values
    pose_variance, cross, rate_variance, learnt_noise = spreads
    half_turn = np.exp(rate[1] * (0.5j * steps))
    rate[0] *= half_turn
    estimate += rate * steps
    rate[0] *= half_turn
    error = poses - estimate
    error[1] -= np.rint(error[1].real * (0.5 / np.pi)) * (2 * np.pi)
    unwrapped = estimate + error
    noise = np.maximum(variances, learnt_noise)

    # Noise, unlike motion, makes successive second differences oppose each other. That catches what the
    # detector cannot know of, such as jitter in the stamps.
    slope = (unwrapped - last_pose) / steps
    bend = (slope - last_slope) * steps
    opposition = np.fmax((bend * last_bend.conj()).real * -0.25, -noise)
    learnt_noise += (np.minimum(opposition, 50 * noise) - learnt_noise) * (1 / _NOISE_MEMORY_FRAMES)
    last_pose[:], last_slope[:], last_bend[:] = unwrapped, slope, bend

    squared_steps = steps * steps
    rate_variance += noise * (_BANDWIDTH_RAD_S**4 * squared_steps)
    drift = rate_variance * steps
    pose_variance += (2 * cross + drift) * steps
    cross += drift
    distance = np.abs(error)
    reach = _JUMP_CM + _HARDEST_ACCELERATION_CM_S2 / 2 * squared_steps + 4 * np.sqrt(pose_variance[0])
    surprise = np.maximum(distance * distance - _MANOEUVRE * (pose_variance + noise), 0)
    pose_variance += surprise
    surprise /= steps
    cross += surprise
    rate_variance += surprise / steps

    weight = 1 / (pose_variance + noise)
    pose_gain, rate_gain = pose_variance * weight, cross * weight
    estimate += pose_gain * error
    rate += rate_gain * error
    rate_variance -= rate_gain * cross
    pose_variance[:], cross[:] = pose_gain * noise, rate_gain * noise
    reachable: Flags = distance[0] < reach
    return reachable

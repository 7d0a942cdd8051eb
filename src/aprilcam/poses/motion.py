"""Velocity and turn rate from poses and their capture stamps. The poses themselves are left alone.

Each tag has two constant-rate Kalman filters, for place and for yaw. They have a long memory, so that slow
motion stands out from the noise. The memory is dropped when a pose departs from the prediction, so that a
manoeuvre is not lagged. A rate is zero only while it cannot be told from noise.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals

# Filter arrays are indexed by quantity, then by PLACE or YAW, then by tag. A place is x + iy; a yaw is real.
PLACE, YAW = range(2)
_ESTIMATE, _RATE, _RATE_CHANGE, _LAST_POSE, _LAST_SLOPE, _LAST_BEND = range(6)  # of `states`
_POSE_VARIANCE, _CROSS, _RATE_VARIANCE, _LEARNT_NOISE = range(4)  # of `covariances`

_BANDWIDTH_RAD_S = 4.0
_MANOEUVRE = 10.0  # squared standard deviations from the prediction, past which the memory is dropped
_MOVING = 36.0  # squared standard deviations from zero, past which a rate is reported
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
    changes: Points  # 2 x N: how much this frame changed the rates
    interval: float  # since the frame before


class Motion:
    def __init__(self) -> None:
        self._states: Points = np.zeros((6, 2, 0), np.complex128)
        self._covariances: Reals = np.zeros((4, 2, 0))
        self._stamps: Reals = np.zeros(0)
        self._stamp = -np.inf
        self._interval = _SHORTEST_STEP_S

    def allow_offset(self) -> None:
        """After a new calibration or mount: the next poses may shift, and that is not motion."""
        self._covariances[_POSE_VARIANCE] += 1.0
        self._states[_LAST_POSE] = np.nan

    def update(
        self,
        slots: Indices,
        poses: Points,
        noise_variances: Reals,
        stamp: float,
        slot_count: int,
        delays: Reals | None = None,
    ) -> Rates:
        """`poses` and `noise_variances` are 2 x N. Each pose holds at the stamp plus its delay."""
        if slot_count > len(self._stamps):
            more = ((0, 0), (0, 0), (0, slot_count))
            self._states, self._covariances = np.pad(self._states, more), np.pad(self._covariances, more)
            self._stamps = np.pad(self._stamps, more[2], constant_values=-np.inf)
        interval = stamp - self._stamp
        if interval < -_SHORTEST_STEP_S:
            self._stamps[:] = -np.inf
        repeated = abs(interval) <= _SHORTEST_STEP_S
        longest_gap = max(_LONGEST_GAP_S, 3 * min(interval, self._interval))
        if not repeated:
            self._stamp, self._interval = stamp, interval

        states, covariances = self._states.take(slots, axis=2), self._covariances.take(slots, axis=2)
        times = stamp if delays is None else stamp + delays
        steps = times - self._stamps[slots]
        known = steps < longest_gap
        if repeated:
            # A repeated stamp gives no rate. Widen the variance, since either pose may be the true one.
            covariances[_POSE_VARIANCE] += 100 * np.abs(poses - states[_LAST_POSE]) ** 2
        else:
            known &= _advance(states, covariances, poses, noise_variances, steps)
            self._stamps[slots] = times
        if not known.all():
            fresh = ~known
            states[..., fresh], covariances[..., fresh] = 0, 0
            states[_ESTIMATE, :, fresh] = states[_LAST_POSE, :, fresh] = poses.T[fresh]
            states[_LAST_SLOPE:, :, fresh] = np.nan
            covariances[_POSE_VARIANCE, :, fresh], covariances[_RATE_VARIANCE, :, fresh] = (
                noise_variances.T[fresh],
                _UNKNOWN_RATE_VARIANCES.T,
            )
        self._states[..., slots], self._covariances[..., slots] = states, covariances
        rates, changes = states[_RATE : _RATE_CHANGE + 1] * (
            np.abs(states[_RATE]) ** 2 > _MOVING * covariances[_RATE_VARIANCE]
        )
        measured = covariances[_RATE_VARIANCE, PLACE] < _UNKNOWN_RATE_VARIANCES[PLACE]
        return Rates(
            rates[PLACE], rates[YAW].real, covariances[_RATE_VARIANCE], measured, changes, self._interval
        )


def _advance(
    states: Points, covariances: Reals, poses: Points, noise_variances: Reals, steps: Reals
) -> Flags:
    """Predicts and updates the filters in place. False for a tag that has jumped too far to be motion."""
    estimate, rate, change, last_pose, last_slope, last_bend = states
    pose_variance, cross, rate_variance, learnt_noise = covariances
    half_turn = np.exp(rate[YAW] * (0.5j * steps))
    rate[PLACE] *= half_turn
    estimate += rate * steps
    rate[PLACE] *= half_turn
    error = poses - estimate
    error[YAW] -= np.rint(error[YAW].real * (0.5 / np.pi)) * (2 * np.pi)
    unwrapped = estimate + error
    noise = np.maximum(noise_variances, learnt_noise)

    # Noise, unlike motion, makes successive second differences (`bend`) anticorrelated. Measuring that
    # catches noise that the detector does not report, such as jitter in the stamps.
    slope = (unwrapped - last_pose) / steps
    bend = (slope - last_slope) * steps
    anticorrelation = np.fmax((bend * last_bend.conj()).real * -0.25, -noise)
    learnt_noise += (np.minimum(anticorrelation, 50 * noise) - learnt_noise) * (1 / _NOISE_MEMORY_FRAMES)
    last_pose[:], last_slope[:], last_bend[:] = unwrapped, slope, bend

    squared_steps = steps * steps
    rate_variance += noise * (_BANDWIDTH_RAD_S**4 * squared_steps)
    drift = rate_variance * steps
    pose_variance += (2 * cross + drift) * steps
    cross += drift
    distance = np.abs(error)
    reach = _JUMP_CM + _HARDEST_ACCELERATION_CM_S2 / 2 * squared_steps + 4 * np.sqrt(pose_variance[PLACE])
    excess = np.maximum(distance * distance - _MANOEUVRE * (pose_variance + noise), 0)
    pose_variance += excess
    excess /= steps
    cross += excess
    rate_variance += excess / steps

    weight = 1 / (pose_variance + noise)
    pose_gain, rate_gain = pose_variance * weight, cross * weight
    estimate += pose_gain * error
    change[:] = rate_gain * error
    rate += change
    change[np.isnan(bend)] = 0
    rate_variance -= rate_gain * cross
    pose_variance[:], cross[:] = pose_gain * noise, rate_gain * noise
    reachable: Flags = distance[PLACE] < reach
    return reachable

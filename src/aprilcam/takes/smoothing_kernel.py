"""A forward and backward Kalman smoother of a value, its rate and its acceleration, all complex.

Rate and acceleration turn with the body, so a steady arc costs the model nothing. White acceleration and
white jerk drive it. The backward pass is de Jong's, which inverts no matrix, and which says at what steps the
data ask for more of either noise or for less. Repeating it keeps a sudden turn sharp and a steady run smooth.
"""

import numpy as np
from numba import njit

from aprilcam.geometry.plane import Points, Reals

_ROUNDS = 7
_NEIGHBOURS = (0, 2)  # for each noise, the steps on each side that share their evidence
# Variances of the two noises over a usual step, relative to that of a measurement.
_FIRST, _LEAST, _MOST = (0.03, 0.5), 1e-13, 1e8
_UNKNOWN = 1e8
_GROWTH_FACTOR = 0.5  # a noise grows only where twice as much is asked for, so that chance does not raise it


@njit(cache=True, inline="always")
def _transition(step: float, turn: float) -> tuple[complex, complex, complex, complex]:
    """The matrix is [[1, a, b], [0, c, d], [0, 0, c]]."""
    half = complex(np.cos(turn / 2), np.sin(turn / 2))
    chord = half * (step * (half.imag / (turn / 2) if turn else 1.0))
    return chord, chord * complex(1, turn / 6) * (step / 2), half * half, half * half * step


@njit(cache=True, inline="always")
def _unit_noises(step: float, out: Reals) -> None:
    out[0, 1, 1] = out[1, 2, 2] = step
    out[0, 0, 1] = out[0, 1, 0] = out[1, 1, 2] = out[1, 2, 1] = step**2 / 2
    out[0, 0, 0] = out[1, 1, 1] = step**3 / 3
    out[1, 0, 2] = out[1, 2, 0] = step**3 / 6
    out[1, 0, 1] = out[1, 1, 0] = step**4 / 8
    out[1, 0, 0] = step**5 / 20


@njit(cache=True)
def _forwards(steps: Reals, turns: Reals, values: Points, noises: Reals, predictions: Points) -> None:
    """Each prediction is a covariance, with the state as a fourth column."""
    now, units = np.zeros((3, 4), np.complex128), np.zeros((2, 3, 3))
    now[0, 0] = now[1, 1] = now[2, 2] = _UNKNOWN
    for k in range(len(values)):
        for i in range(3):
            for j in range(4):
                predictions[k, i, j] = now[i, j]
        weight = 1 / (now[0, 0].real + 1)
        for i in range(3):
            gain = predictions[k, i, 0] * weight
            now[i, 3] += gain * values[k]
            for j in range(4):
                now[i, j] -= gain * predictions[k, 0, j]
        a, b, c, d = _transition(steps[k], turns[k])
        for j in range(4):
            rate, change = now[1, j], now[2, j]
            now[0, j], now[1, j], now[2, j] = (
                now[0, j] + a * rate + b * change,
                c * rate + d * change,
                c * change,
            )
        a, b, c, d = a.conjugate(), b.conjugate(), c.conjugate(), d.conjugate()
        _unit_noises(steps[k], units)
        for i in range(3):
            rate, change = now[i, 1], now[i, 2]
            now[i, 0], now[i, 1], now[i, 2] = (
                now[i, 0] + a * rate + b * change,
                c * rate + d * change,
                c * change,
            )
        for i in range(3):
            for j in range(i + 1):  # rounding must not make it lopsided
                mean = (now[i, j] + now[j, i].conjugate()) / 2
                now[i, j] = mean + noises[0, k] * units[0, i, j] + noises[1, k] * units[1, i, j]
                now[j, i] = now[i, j].conjugate()


@njit(cache=True)
def _backwards(
    steps: Reals, turns: Reals, values: Points, predictions: Points, states: Points, evidence: Reals
) -> None:
    """`evidence` gets, for each noise and step, how much of it the data ask for and how much was expected."""
    # What later data say of the state: de Jong's N, with his r as a fourth column.
    later, units, spread = np.zeros((3, 4), np.complex128), np.zeros((2, 3, 3)), np.zeros(3, np.complex128)
    for k in range(len(values) - 1, -1, -1):
        _unit_noises(steps[k], units)
        for noise in range(2):
            asked = expected = 0.0
            for i in range(3):
                for j in range(3):
                    asked += units[noise, i, j] * (later[i, 3] * later[j, 3].conjugate()).real
                    expected += units[noise, i, j] * later[i, j].real
            evidence[noise, 0, k], evidence[noise, 1, k] = asked, expected
        a, b, c, d = _transition(steps[k], turns[k])
        for i in range(3):
            value, rate = later[i, 0], later[i, 1]
            later[i, 1], later[i, 2] = a * value + c * rate, b * value + d * rate + c * later[i, 2]
        a, b, c, d = a.conjugate(), b.conjugate(), c.conjugate(), d.conjugate()
        for j in range(4):
            value, rate = later[0, j], later[1, j]
            later[1, j], later[2, j] = a * value + c * rate, b * value + d * rate + c * later[2, j]
        weight = 1 / (predictions[k, 0, 0].real + 1)
        middle, error = weight, values[k] - predictions[k, 0, 3]
        for i in range(3):
            spread[i] = 0
            for j in range(3):
                spread[i] += later[i, j] * predictions[k, j, 0] * weight
            middle += (predictions[k, 0, i] * spread[i]).real * weight
            error -= predictions[k, 0, i] * later[i, 3]
        for i in range(3):
            later[i, 0] -= spread[i]
            later[0, i] -= spread[i].conjugate()
        later[0, 0] += middle
        later[0, 3] += error * weight
        for i in range(3):
            states[k, i] = predictions[k, i, 3]
            for j in range(3):
                states[k, i] += predictions[k, i, j] * later[j, 3]


@njit(cache=True)
def smooth(steps: Reals, turns: Reals, values: Points) -> Points:
    """N x 3. `values` start at 0 and are in units of their noise. Steps are about 1, and lead to the next."""
    count = len(values)
    noises, evidence = np.empty((2, count)), np.zeros((2, 2, count))
    noises[0], noises[1] = _FIRST
    predictions, states = np.zeros((count, 3, 4), np.complex128), np.zeros((count, 3), np.complex128)
    for _ in range(_ROUNDS):
        _forwards(steps, turns, values, noises, predictions)
        _backwards(steps, turns, values, predictions, states, evidence)
        for noise in range(2):
            reach, before = _NEIGHBOURS[noise], noises[noise].copy()
            for k in range(count):
                asked = expected = 1e-30
                for near in range(max(0, k - reach), min(count, k + reach + 1)):
                    asked += evidence[noise, 0, near] * before[near]
                    expected += evidence[noise, 1, near] * before[near]
                # It falls twice as fast as it grows, so that a steady run is smooth within the rounds.
                factor = asked / expected * _GROWTH_FACTOR
                noises[noise, k] = min(max(before[k] * factor * min(factor, 1.0), _LEAST), _MOST)
    return states

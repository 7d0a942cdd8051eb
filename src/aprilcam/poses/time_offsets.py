"""Learns how far apart the cameras' stamps are, from robots that two of them see at once.

A camera whose stamps are late sees a moving robot behind where another sees it, by the robot's velocity times
the offset. Their calibrations disagree too, but that depends on the place and not on the velocity.
"""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aprilcam.geometry.plane import Reals, as_pairs
from aprilcam.poses.camera_poses import NOTABLE_SKEW_S
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.fusion import Estimates
from aprilcam.poses.synchronizer import Round

_ROUNDS_A_COMPARISON = 4
_MOST_ROBOTS_A_COMPARISON = 6
_COMPARISONS_A_FIT = 12
_MOST_SAMPLES = 500
_SLOWEST_CM_S = 4.0
_LEAST_DISAGREEMENT_CM, _DISAGREEMENT_SPAN_CM = 0.03, 40.0
# Errors of neighbouring samples are alike, so they count for less than their number.
_CORRELATION_GAIN = 1.5
_LEAST_CHANGE_S, _FAR_S, _CLEAR = 2e-4, 0.03, 3.0
# Well under a frame's interval, so that stamps keep rising and velocities keep their meaning.
_LONGEST_STEP_S = 0.002


class _Sample(NamedTuple):
    place: complex
    velocity: complex
    lag: complex  # how far the second camera sees the robot behind the first, on their own stamps
    variance: float


class TimeOffsets:
    def __init__(self) -> None:
        self._offsets: dict[str, float] = {}
        self._applied: dict[str, float] = {}
        self._samples: dict[tuple[str, str], deque[_Sample]] = defaultdict(
            lambda: deque(maxlen=_MOST_SAMPLES)
        )
        self._comparisons: dict[tuple[str, str], int] = defaultdict(int)
        self._gaps: dict[tuple[str, str], tuple[float, float]] = {}
        self._rounds = 0
        self._news: dict[str, float] = {}

    def forget(self, camera: str) -> None:
        self._offsets.pop(camera, None)
        self._applied.pop(camera, None)
        for pair in [pair for pair in self._samples if camera in pair]:
            del self._samples[pair]
            self._gaps.pop(pair, None)

    def corrected(self, camera: str, frame: PlacedFrame) -> PlacedFrame:
        """The frame, stamped as the promptest camera would have stamped it."""
        if frame.placed and camera not in self._offsets:
            self._offsets[camera] = frame.placed.calibration.time_offset_s
            self._applied.setdefault(camera, self._offsets[camera])
        applied = self._applied.get(camera, 0.0)
        if change := self._offsets.get(camera, 0.0) - applied:
            applied = self._applied[camera] = applied + max(-_LONGEST_STEP_S, min(change, _LONGEST_STEP_S))
        return replace(frame, stamp=frame.stamp - applied) if applied else frame

    def news(self) -> dict[str, float]:
        """The offsets that have changed since the last call."""
        news, self._news = self._news, {}
        return news

    def observe(self, corrected: Round) -> None:
        self._rounds += 1
        if self._rounds % _ROUNDS_A_COMPARISON:
            return
        # Until its readout is known, a camera's delay depends on where in the picture the robot is.
        ready = sorted(
            camera
            for camera, frame in corrected.items()
            if frame.placed and frame.placed.calibration.readout.known and camera in self._applied
        )
        for pair in combinations(ready, 2):
            first, second = pair
            applied = self._applied[second] - self._applied[first]
            if samples := _compared(corrected[first], corrected[second], applied):
                self._samples[pair] += samples
                self._comparisons[pair] += 1
                if self._comparisons[pair] % _COMPARISONS_A_FIT == 0:
                    self._take_up(pair, *_fitted_gap(self._samples[pair]))

    def _take_up(self, pair: tuple[str, str], gap: float, sigma: float) -> None:
        first, second = pair
        change = abs(gap - self._offsets[second] + self._offsets[first])
        wrong = change > max(_CLEAR * sigma, _LEAST_CHANGE_S)
        before = self._gaps.get(pair)
        if not (wrong or (before and sigma < before[1] / 2)):
            return
        if change > _FAR_S:
            # These samples were carried too far along their arcs for the last tenth of a millisecond.
            self._samples[pair].clear()
            sigma += change / 50
        self._gaps[pair] = gap, sigma
        cameras = list(self._offsets)
        # Each camera is held weakly where it is, which settles those that share no robot with another.
        rows, values = list(np.eye(len(cameras))), list(self._offsets.values())
        for (earlier, later), (measured, deviation) in self._gaps.items():
            rows.append((rows[cameras.index(later)] - rows[cameras.index(earlier)]) / deviation)
            values.append(measured / deviation)
        offsets = np.linalg.lstsq(np.array(rows), np.array(values), rcond=None)[0]
        # No stamp is earlier than its exposure, so the earliest is the truest.
        self._offsets = dict(zip(cameras, (offsets - offsets.min()).round(6).tolist(), strict=True))
        self._news |= self._offsets


def _compared(first: PlacedFrame, second: PlacedFrame, applied_s: float) -> list[_Sample]:
    apart = second.stamp - first.stamp
    rows = [{frame.lineup.tags[row]: row for row in frame.robots()[0].tolist()} for frame in (first, second)]
    shared = [tag for tag in rows[0] if tag in rows[1]]
    if not shared or abs(apart) > NOTABLE_SKEW_S:
        return []
    # Each is carried half way, so that what an acceleration adds to one it adds to the other.
    one, other = (
        Estimates.of(frame, np.array([by_tag[tag] for tag in shared])).after(np.full(len(shared), seconds))
        for frame, by_tag, seconds in zip((first, second), rows, (apart / 2, -apart / 2), strict=True)
    )
    velocities = (one.velocities + other.velocities) / 2
    lags, speeds = one.places - other.places + velocities * applied_s, np.abs(velocities)
    variances = (one.covariances + other.covariances)[:, [0, 1], [0, 1]].mean(axis=1)
    usable = (
        (speeds > _SLOWEST_CM_S)
        & (np.abs(one.velocities - other.velocities) < speeds)
        & (np.abs(lags) < speeds * NOTABLE_SKEW_S + 4 * np.sqrt(variances))
    ).nonzero()[0]
    usable = usable[np.argsort(variances[usable] / speeds[usable] ** 2)[:_MOST_ROBOTS_A_COMPARISON]]
    return list(map(_Sample, *(each[usable].tolist() for each in (one.places, velocities, lags, variances))))


def _fitted_gap(samples: deque[_Sample]) -> tuple[float, float]:
    """How much later the second camera's stamps are, and the deviation of that."""
    places, velocities, lags, variances = np.array(samples).T
    x, y = as_pairs((places - places.mean()) / _DISAGREEMENT_SPAN_CM).T
    powers = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    design: Reals = as_pairs(np.vstack([velocities, powers, 1j * powers])).reshape(13, -1).T
    disagreement = np.median(variances.real) + _LEAST_DISAGREEMENT_CM**2
    prior = np.diag(np.append(NOTABLE_SKEW_S**-2, np.full(12, 1 / disagreement)))
    values, noise = as_pairs(lags).ravel(), variances.real + disagreement
    for _ in range(4):
        weighted = design / (noise * _CORRELATION_GAIN**2).repeat(2)[:, None]
        covariance = np.linalg.inv(weighted.T @ design + prior)
        terms = covariance @ (weighted.T @ values)
        squares = ((design @ terms - values) ** 2).reshape(-1, 2).sum(axis=1)
        # Heavy tails, for the frames round a collision.
        noise = (
            np.median(squares) * (1 + 12 / len(squares)) + squares / 4 + (_LEAST_DISAGREEMENT_CM / 10) ** 2
        )
    return float(terms[0]), float(np.sqrt(covariance[0, 0]))

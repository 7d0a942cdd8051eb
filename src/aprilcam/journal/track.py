"""The rows of one drive, and how far it went. They are added up in blocks, not at each frame."""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aprilcam.journal.commands import LEVER_CM, MIN_COMMAND_CM_S
from aprilcam.journal.layout import Floats
from aprilcam.model.rotations import wrapped

SPIN_RADIUS_CM = 6.0  # a tag that circles a point this near is off-centre on a robot that turns on the spot
MAX_SAMPLES = 8192  # past this a drive keeps every second sample, then every fourth
_BLOCK_ROWS = 256


class Sample(NamedTuple):
    timestamp: float
    x_cm: float
    y_cm: float
    yaw_rad: float
    forward_cm_s: float
    left_cm_s: float
    turn_rad_s: float
    commanded_forward_cm_s: float  # NaN without a cmd_vel in force
    commanded_turn_rad_s: float


_WIDTH = len(Sample._fields)


def uncommanded_samples(stamps: Floats, states: Floats) -> Floats:
    """Rows of Sample, from rows of a StateFrame's table."""
    samples = np.full((len(stamps), _WIDTH), np.nan)
    body = (states[:, 3] + 1j * states[:, 4]) * np.exp(-1j * states[:, 2])
    samples[:, 0], samples[:, 1:7], samples[:, 4], samples[:, 5] = stamps, states, body.real, body.imag
    return samples


class Track:
    def __init__(self, first: Sample) -> None:
        self._started_at = first.timestamp
        self._waiting = array("d", first)  # the last sample that was added up, then those that were not
        self._rows = np.zeros((0, _WIDTH), np.float32)
        self._distance_cm = self._turned_rad = 0.0
        self._count, self._stride = 0, 1

    def add(self, sample: Sample) -> None:
        self._waiting.extend(sample)
        if len(self._waiting) > _BLOCK_ROWS * _WIDTH:
            self._add_up()

    def extend(self, samples: Floats) -> None:
        self._waiting.frombytes(samples.tobytes())
        if len(self._waiting) > _BLOCK_ROWS * _WIDTH:
            self._add_up()

    def end(self, stamp: float) -> None:
        times = self.rows[:, 0]
        self._rows = self._rows[: max(1, np.count_nonzero(times <= stamp - self._started_at + 1e-3))]

    @property
    def rows(self) -> NDArray[np.float32]:
        """Of Sample, timed from the first."""
        self._add_up()
        return self._rows

    @property
    def distance_cm(self) -> float:
        self._add_up()
        return self._distance_cm

    @property
    def turned_rad(self) -> float:
        self._add_up()
        return self._turned_rad

    def _add_up(self) -> None:
        if len(self._waiting) == _WIDTH:
            return
        samples = np.frombuffer(self._waiting).reshape(-1, _WIDTH)
        self._waiting = self._waiting[-_WIDTH:]
        steps, samples = samples[1:, 1:4] - samples[:-1, 1:4], samples[1:]
        turns = np.abs(wrapped(steps[:, 2]))
        self._turned_rad += float(turns @ (samples[:, 6] != 0))
        self._distance_cm += float(np.hypot(steps[:, 0], steps[:, 1]) @ _is_travelling(samples))
        kept = samples[-self._count % self._stride :: self._stride]
        kept[:, 0] -= self._started_at
        self._rows = np.concatenate([self._rows, kept], dtype=np.float32)
        self._count += len(samples)
        if len(self._rows) >= MAX_SAMPLES:
            self._rows, self._stride = self._rows[::2], 2 * self._stride


def _is_travelling(samples: Floats) -> NDArray[np.bool_]:
    forward, left, turn, told_forward, told_turn = np.abs(samples[:, 4:]).T
    radius = np.where(told_turn * LEVER_CM >= MIN_COMMAND_CM_S, 3 * SPIN_RADIUS_CM, SPIN_RADIUS_CM)
    radius[told_forward >= MIN_COMMAND_CM_S] = 0
    return np.asarray(np.hypot(forward, left) > turn * radius)

"""Points of a plane are complex numbers, which makes turning and scaling one product each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Reals = NDArray[np.floating[Any]]
Points = NDArray[np.complexfloating[Any, Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
ImageSize = tuple[int, int]

# Front-left, front-right, back-right and back-left of a square of side 1 that faces +x.
UNIT_SQUARE: Points = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
# A product with this gives a tag's centre, its edge from back to front and its edge from right to left.
CENTRE_FRONT_LEFT: Points = np.stack([np.full(4, 0.25), UNIT_SQUARE.real, UNIT_SQUARE.imag], axis=1) + 0j


def as_points(pairs: ArrayLike) -> Points:
    return np.ascontiguousarray(pairs, np.float64).view(np.complex128)[..., 0]


def as_pairs(points: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(points, np.complex128)[..., None].view(np.float64)


def rms(values: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def similarity(source: Points, target: Points) -> tuple[complex, complex]:
    """The `gain` and `shift` that bring `gain * source + shift` closest to `target`."""
    centred = source - source.mean()
    gain = complex(np.vdot(centred, target) / np.vdot(centred, centred))
    return gain, complex(target.mean() - gain * source.mean())


def span(points: Points) -> float:
    return float(np.hypot(np.ptp(points.real), np.ptp(points.imag)))

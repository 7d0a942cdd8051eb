"""How much of each pixel a shape covers.

us, vs    (rows + 1, columns + 1) a tile's pixel corners, in the cells of one plate
shares    (rows, columns) how much of each pixel that plate covers
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from aprilcam.sim.camera import Floats


@njit(cache=True, inline="always", error_model="numpy")
def _clamped(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@njit(cache=True, inline="always", error_model="numpy")
def _swept(u0: float, v0: float, u1: float, v1: float) -> float:
    """Area of the unit cell left of one edge. Summed round a polygon, it is their exact overlap (Green)."""
    start, end = _clamped(v0), _clamped(v1)
    if start == end:
        return 0.0
    lean = (u1 - u0) / (v1 - v0)
    a, b = u0 + (start - v0) * lean, u0 + (end - v0) * lean
    if abs(b - a) < 1e-7:
        return float(_clamped(a) * (end - start))
    integral = (_clamped(b) ** 2 - _clamped(a) ** 2) / 2 + max(b, 1.0) - max(a, 1.0)
    return float(integral / (b - a) * (end - start))


@njit(cache=True, error_model="numpy")
def inked_shares(us: Floats, vs: Floats, ink: NDArray[np.uint8], side: int, shares: Floats) -> None:
    """The exact share of each pixel, whose corners are given in cells, that `ink` (cells, cells) covers."""
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            u0, u1 = us[row, column], us[row, column + 1]
            u3, u2 = us[row + 1, column], us[row + 1, column + 1]
            v0, v1 = vs[row, column], vs[row, column + 1]
            v3, v2 = vs[row + 1, column], vs[row + 1, column + 1]
            left, right = math.floor(min(u0, u1, u2, u3)), math.floor(max(u0, u1, u2, u3))
            top, bottom = math.floor(min(v0, v1, v2, v3)), math.floor(max(v0, v1, v2, v3))
            inked = 0
            for j in range(max(top, 0), min(bottom + 1, side)):
                for i in range(max(left, 0), min(right + 1, side)):
                    inked += ink[j, i]
            if inked == 0 or inked == (right - left + 1) * (bottom - top + 1):
                shares[row, column] = inked > 0
                continue
            overlap = 0.0
            for j in range(max(top, 0), min(bottom + 1, side)):
                for i in range(max(left, 0), min(right + 1, side)):
                    if ink[j, i]:
                        overlap += _swept(u0 - i, v0 - j, u1 - i, v1 - j)
                        overlap += _swept(u1 - i, v1 - j, u2 - i, v2 - j)
                        overlap += _swept(u2 - i, v2 - j, u3 - i, v3 - j)
                        overlap += _swept(u3 - i, v3 - j, u0 - i, v0 - j)
            area = ((u2 - u0) * (v3 - v1) - (u3 - u1) * (v2 - v0)) / 2
            shares[row, column] = _clamped(overlap / area) if area != 0 else 0.0


@njit(cache=True, error_model="numpy", fastmath=True)
def oval_shares(us: Floats, vs: Floats, feather_px: float, shares: Floats) -> None:
    for row in range(shares.shape[0]):
        for column in range(shares.shape[1]):
            u0, v0 = us[row, column], vs[row, column]
            u, v = (u0 + us[row + 1, column + 1] - 1) / 2, (v0 + vs[row + 1, column + 1] - 1) / 2
            across = u * (us[row, column + 1] - u0) + v * (vs[row, column + 1] - v0)
            down = u * (us[row + 1, column] - u0) + v * (vs[row + 1, column] - v0)
            edge_width = 2 * feather_px * math.sqrt(across * across + down * down) + 1e-12
            shares[row, column] = _clamped(0.5 + (0.25 - u * u - v * v) / edge_width)

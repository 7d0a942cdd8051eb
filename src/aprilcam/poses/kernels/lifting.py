"""Compares each robot's tag with its usual size, as projected onto the floor.

A lean or a rolling shutter stretches a tag along one direction only, so a tag has risen only if it is larger
in every direction.
"""

import math
from typing import Any

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.kernels.common import YAW, Records, centre_front_left, pose_kernel, width_across_sight

# As shares of the usual size. Between the first two the pose stays, and its covariance covers the rise.
_UNCHANGED, LIFTED = 0.005, 0.03
_LIFTED_AT_ANY_TILT = 0.15
_SIZE_SIGMA, _MOST_SHEAR = 0.005, 0.02
_WRONG_SIZE = 0.05
_MEMORY, FRAMES_TO_CONFIRM = 100, 4
_FORGOTTEN_S = 30.0  # a tag that has been away for this long may have been printed anew

USUAL_SIZE = np.dtype(
    [("size", "f8"), ("count", "f8"), ("seen_at", "f8"), ("larger", "i8"), ("smaller", "i8")]
)
# `scale` is what the rise multiplies the shrink by, and `sigma` is above 0 where the pose is to be changed.
RISE = np.dtype([("scale", "f8"), ("sigma", "f8"), ("rising", "?")])


@pose_kernel
def compare_sizes(
    usual: Records, rows: Indices, slots: Indices, floor: Points, noises: Reals, shrinks: Reals, known: Flags,
    applied: Flags, sizes: Reals, size_gain: float, stamp: float, learn: bool, rises: Records,
) -> bool:  # fmt: skip
    """Fills `rises` for each of `rows`, and says whether any is worth reading."""
    notable = False
    for index in range(len(rows)):
        row, rise = rows[index], rises[index]
        state = usual[slots[row]]
        centre, front, left = centre_front_left(floor, row)
        mean, stretch = abs(front - 1j * left) / 2, abs(front + 1j * left) / 2
        width = width_across_sight(centre, front, left)
        if state["count"] == 0 or abs(stamp - state["seen_at"]) > _FORGOTTEN_S:
            # A first sighting has no velocity to undo its shear, and a size that starts too small stays so.
            state["size"], state["count"] = width + min(2 * stretch, _MOST_SHEAR * width), 1
            state["larger"] = state["smaller"] = 0
        state["seen_at"] = stamp
        noise = math.sqrt(noises[YAW, row]) * 4
        growth = width / state["size"] - 1
        least = (mean - stretch) / state["size"] - 1 - noise
        lifted = least > (LIFTED / 2 if state["larger"] else LIFTED) or growth > _LIFTED_AT_ANY_TILT + noise
        state["larger"] = (state["larger"] + 1) * lifted
        if learn:
            _learn(state, width, growth, noise)
        # A tag that looked too large from the start is either lifted or smaller than its size_cm says.
        oversize = state["size"] * shrinks[row] / (sizes[row] * size_gain) - 1 - noise
        doubt = oversize / 2 if known[row] and oversize > _WRONG_SIZE else 0.0
        if least - _UNCHANGED > doubt:
            doubt = least - _UNCHANGED
        if lifted:
            doubt = _SIZE_SIGMA + noise / 2 + stretch / mean
        rise["scale"] = 1 / (1 + growth) if lifted else 1.0
        rise["sigma"] = doubt if known[row] or not applied[row] else 0.0
        rise["rising"] = lifted or least > _UNCHANGED
        notable |= doubt > 0
    return notable


@kernel
def _learn(state: Any, width: float, growth: float, noise: float) -> None:
    """A tag that stays smaller than usual was first seen in a hand, and has been put down."""
    state["smaller"] = (state["smaller"] + 1) * (growth < -LIFTED - noise)
    if state["smaller"] >= FRAMES_TO_CONFIRM:
        state["count"] = 0
    elif growth < _UNCHANGED + noise and not state["smaller"]:
        state["count"] = min(state["count"] + 1, _MEMORY)
        state["size"] += (width - state["size"]) / state["count"]

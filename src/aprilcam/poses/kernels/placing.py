"""A tag's pose and covariance from where its corners' rays meet the floor.

A tag's `lift` is its height as a share of the camera's, and its `shrink` is 1 - lift.
"""

import math
from typing import Any

import numpy as np

from aprilcam.calibration.uncertainty import NADIR, ON_FLOOR, PER_LIFT, PER_LIFT_SQUARED, PER_SQUARE_PIXEL
from aprilcam.geometry.plane import Flags, Indices, Points, Reals
from aprilcam.model.compiling import kernel
from aprilcam.poses.kernels.common import (
    PLACE,
    YAW,
    Records,
    centre_front_left,
    pose_kernel,
    squared,
    width_across_sight,
)

HIGHEST_LIFT = 0.95
# A tag cannot look smaller than it would on the floor: beyond this its size_cm is wrong.
_LOWEST_LIFT = -0.02
_APPARENT_SIZE_SIGMA = 0.003
_SIZE_MEMORY_FRAMES = 30
# Motion is filtered as if no picture were steadier than this, or a still robot would seem to creep.
_LEAST_JITTER_PX = 0.01
# Whatever stretches a tag, such as a lean or a shutter not yet learned, turns and enlarges it about as much.
_ERROR_PER_STRETCH = 0.8

# By row. `size` is above 0 where the lift is to be read from it. `lift` is a guess unless it is `applied`.
# A robot on a slope leans, which carries its tag by `downhill` times its lift.
MOUNTING = np.dtype(
    [("offset", "c16"), ("rotation", "c16"), ("size", "f8"), ("lift", "f8"), ("lift_sigma", "f8"),
     ("downhill", "c16"), ("applied", "?")]
)  # fmt: skip
SIZE_MEMORY = np.dtype([("lift", "f8"), ("frames", "f8")])  # by slot


@pose_kernel
def place(
    mountings: Records, slots: Indices, memories: Records, corners: Points, floor: Points, sigmas: Reals,
    parts: Reals, nadir: complex, least_sigma: float, floor_variance: float, lift_variance: float,
    poses: Points, covariances: Reals, noise: Reals, shrinks: Reals, applied: Flags,
) -> None:  # fmt: skip
    """Fills the last five. `parts` are the uncertainty map's, and the two variances are the view's."""
    for row in range(len(slots)):
        mounting = mountings[row]
        centre, front, left = centre_front_left(floor, row)
        edge = front - 1j * left
        length = abs(edge)
        misshape = abs(front + 1j * left) * _ERROR_PER_STRETCH / length
        sigma = max(sigmas[row], least_sigma)
        yaw_sigma = 2 * max(sigma, _LEAST_JITTER_PX) / abs(corners[row, 0] - corners[row, 2])
        lift, lift_sigma, by_size, size_noise = mounting["lift"], mounting["lift_sigma"], False, 0.0
        if mounting["size"] > 0:
            # A tag looks larger the nearer it is to the camera, which gives its lift with no height known.
            memory, seen = (
                memories[slots[row]],
                1 - mounting["size"] / width_across_sight(centre, front, left),
            )
            _average(memory, seen, yaw_sigma)
            size_noise, by_size = 2 / memory["frames"], _LOWEST_LIFT < memory["lift"] < HIGHEST_LIFT
            if by_size:
                lift = memory["lift"]
                lag = max(abs(seen - lift) - 4 * yaw_sigma, 0.0)  # the mean trails a tag that is being raised
                lift_sigma = math.sqrt(_APPARENT_SIZE_SIGMA**2 + size_noise * yaw_sigma**2 + lag**2)
            lift_sigma = math.hypot(lift_sigma, misshape)
        applied[row] = by_size or mounting["applied"]
        shrink = shrinks[row] = 1 - lift * applied[row]
        facing = edge * mounting["rotation"] * (1 / length)
        arm = mounting["offset"] * facing
        poses[PLACE, row] = centre * shrink - arm + nadir - mounting["downhill"] * (1 - shrink)
        poses[YAW, row] = math.atan2(facing.imag + 0.0, facing.real)

        # The tag's own errors: its height, and its yaw, which swings the robot about it.
        slide, yaw_error = centre * lift_sigma, math.hypot(yaw_sigma, misshape)
        by_height = slide.real, slide.imag, 0.0
        by_yaw = arm.imag * yaw_error, -arm.real * yaw_error, yaw_error
        for i in range(3):
            for j in range(3):
                at = 3 * i + j
                variance = parts[row, ON_FLOOR, at] + (sigma * shrink) ** 2 * parts[row, PER_SQUARE_PIXEL, at]
                if by_size:
                    variance += lift * lift * parts[row, NADIR, at]
                else:
                    variance += lift * (parts[row, PER_LIFT, at] + lift * parts[row, PER_LIFT_SQUARED, at])
                covariances[row, i, j] = variance + by_height[i] * by_height[j] + by_yaw[i] * by_yaw[j]
        for i in range(2):
            covariances[row, i, i] += floor_variance + lift_variance * (1 - shrink) ** 2
        noise[YAW, row] = yaw_sigma**2
        noise[PLACE, row] = yaw_sigma**2 * (length * length / 8 + squared(arm) + squared(centre) * size_noise)


@kernel
def _average(memory: Any, lift: float, noise: float) -> None:
    if abs(lift - memory["lift"]) < 0.01 + 6 * noise:
        memory["frames"] = min(memory["frames"] + 1, _SIZE_MEMORY_FRAMES)
        memory["lift"] += (lift - memory["lift"]) / memory["frames"]
    else:
        memory["lift"], memory["frames"] = lift, 1

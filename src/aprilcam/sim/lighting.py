"""Uneven light. It is laid out on the floor, and raised things take the light of the floor behind them."""

import math

import numpy as np

from aprilcam.sim.imaging import Imaging
from aprilcam.sim.kernels import Singles

_PENUMBRA_CM = 0.2
_SHADOWS = 4


def floor_light(
    floor_cm: Singles, size_cm: tuple[float, float], imaging: Imaging, seed: int
) -> Singles | None:
    """The share of full light at each of `floor_cm` (height, width, 2); None when it is even."""
    if imaging.stripes == 1 and imaging.shadows == 1:
        return None

    def along(angle: float) -> Singles:
        return floor_cm[..., 0] * np.float32(math.cos(angle)) + floor_cm[..., 1] * np.float32(math.sin(angle))

    def shaded(depth_cm: Singles, contrast: float) -> Singles:
        return np.asarray(1 - (1 - 1 / contrast) * np.clip(0.5 + depth_cm / _PENUMBRA_CM, 0, 1), np.float32)

    light = np.ones(floor_cm.shape[:2], np.float32)
    if imaging.stripes != 1:
        angle, phase = np.random.default_rng([seed, 1]).uniform(0, math.tau, 2).tolist()
        period = imaging.stripe_period_cm
        light = shaded(
            np.abs((along(angle) + phase * period) % period - period / 2) - period / 4, imaging.stripes
        )
    if imaging.shadows != 1:
        rng = np.random.default_rng([seed, 2])
        for _ in range(_SHADOWS):
            x, y = (rng.uniform(-0.45, 0.45, 2) * size_cm).tolist()
            angle, half_width = rng.uniform(0, math.pi), rng.uniform(0.02, 0.08) * min(size_cm)
            middle = x * math.cos(angle) + y * math.sin(angle)
            light = np.minimum(light, shaded(half_width - np.abs(along(angle) - middle), imaging.shadows))
    return light

"""How well a picture shows its tags. NumPy only, since the MCP server runs this and never loads OpenCV."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Gray = NDArray[np.uint8]
Floats = NDArray[np.float64]

CLIPPED_LEVEL = 250
_ALONG_EDGE = np.linspace(0.2, 0.8, 25)
_PROFILE_STEP_PX = 0.25
_SLOPE_STEPS = 4
_STRONGEST_EDGES = 400


@dataclass(frozen=True)
class TagQuality:
    white: float
    black: float
    blur_px: float  # standard deviation across the worse pair of opposite edges


def _sample(gray: Gray, places: Floats) -> Floats:
    places = np.clip(places, 0, np.array(gray.shape[::-1]) - 1.001)
    x, y = places[..., 0].astype(int), places[..., 1].astype(int)
    right, down = places[..., 0] - x, places[..., 1] - y
    upper = gray[y, x] * (1 - right) + gray[y, x + 1] * right
    lower = gray[y + 1, x] * (1 - right) + gray[y + 1, x + 1] * right
    return np.asarray(upper * (1 - down) + lower * down)


def tag_quality(gray: Gray, corners: Floats, cell_px: float) -> TagQuality:
    """From the mean profile across each outer edge, from the white margin into the black border."""
    ends = np.roll(corners, -1, axis=0)
    inward = corners.mean(axis=0) - (corners + ends) / 2
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    reach_px = min(max(cell_px, 2.0), 16.0)
    depths = np.arange(-reach_px, reach_px, _PROFILE_STEP_PX)
    on_edges = corners[:, None] + _ALONG_EDGE[:, None] * (ends - corners)[:, None]
    profiles = _sample(gray, on_edges[:, :, None] + depths[:, None] * inward[:, None, None]).mean(axis=1)
    whites, blacks = profiles[:, depths < 0].max(axis=1), profiles[:, depths > 0].min(axis=1)
    drops = (profiles[:, :-_SLOPE_STEPS] - profiles[:, _SLOPE_STEPS:]).max(axis=1)
    slopes = np.maximum(drops, 1e-6) / (_SLOPE_STEPS * _PROFILE_STEP_PX)
    blurs = (whites - blacks) / (slopes * math.sqrt(math.tau))
    worse_pair = max(blurs[::2].mean(), blurs[1::2].mean())
    return TagQuality(float(whites.mean()), float(blacks.mean()), float(worse_pair))


def clipped_share(gray: Gray) -> float:
    return float(np.mean(gray >= CLIPPED_LEVEL)) if gray.size else 0.0


def brightest_level(gray: Gray) -> float:
    """Of anything as large as a few tags' white paper."""
    return float(np.percentile(gray[::2, ::2], 99.8))


def sharpest_edges_blur_px(gray: Gray) -> float | None:
    """For pictures in which no tag is read. None where there is no clear edge to judge by."""
    reach = 6
    estimates = []
    for image in (gray, gray.T):
        # Three lines at a time, against noise.
        lines = image[: len(image) // 3 * 3].reshape(len(image) // 3, 3, -1).mean(axis=1, dtype=np.float32)
        slopes = np.abs(lines[:, 2:] - lines[:, :-2])[:, reach:-reach] / 2
        if slopes.size < _STRONGEST_EDGES:
            return None
        steepest = np.argpartition(slopes, -_STRONGEST_EDGES, axis=None)[-_STRONGEST_EDGES:]
        rows, columns = np.unravel_index(steepest, slopes.shape)
        steps = np.ptp(lines[rows[:, None], columns[:, None] + 1 + np.arange(2 * reach + 1)], axis=1)
        clear = steps > 30
        if clear.sum() < _STRONGEST_EDGES / 8:
            return None
        estimates.append(np.median(steps[clear] / slopes[rows, columns][clear]) / math.sqrt(math.tau))
    return float(max(estimates))

"""Measures the bands that mains light leaves in a rolling shutter's picture."""

import numpy as np

from aprilcam.cameras.frames import Pixels

_DARKEST, _BRIGHTEST = 16, 240
_LEAST_USABLE_SHARE = 0.2


def banding(picture: Pixels, reference: Pixels) -> float | None:
    """How much brighter or darker rows are than in a picture of the same scene at another exposure.

    As a share of the brightness. None if the reference shows too little. Bands need not move between
    frames: at 30 frames a second under 60 Hz they stand still.
    """
    usable = (reference > _DARKEST) & (reference < _BRIGHTEST) & (picture < _BRIGHTEST)
    rows = usable.mean(axis=1) > _LEAST_USABLE_SHARE
    if rows.mean() < 0.5:
        return None
    # What each of the reference's grey levels has become, which needs no model of the camera's gamma.
    levels = reference // 4
    counts = np.bincount(levels[usable], minlength=64)
    expected = (np.bincount(levels[usable], picture[usable], minlength=64) / np.maximum(counts, 1))[levels]
    seen, due = (np.where(usable, each, 0)[rows].sum(axis=1) for each in (picture, expected))
    return float(np.std(seen / np.maximum(due, 1)))

"""Finds the shortest exposure that reads the tags well, since a longer one only adds motion blur."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median

from aprilcam.errors import InvalidArgument
from aprilcam.model.records import Record, TagFrame

UNITS_PER_S = 10_000  # UVC counts exposure in 100 microseconds
FRAMES_PER_TRIAL = 10
GOOD_JITTER_PX = 0.05
_EXPOSURES = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 320, 500, 1000)


class Trial(Record):
    exposure: int
    tags: int  # read in every frame
    jitter_px: float | None


class Tuned(Trial):
    trials: list[Trial]

    def __str__(self) -> str:
        ms = 1000 * self.exposure / UNITS_PER_S
        return f"Exposure {self.exposure} ({ms:g} ms) is the shortest that reads {self.tags} tags well."


def score(exposure: int, frames: Sequence[TagFrame]) -> Trial:
    paths: dict[object, list[complex]] = defaultdict(list)
    for frame in frames:
        for record in frame.tags:
            paths[record.tag].append(complex(record.pixel.x, record.pixel.y))
    steady = [path for path in paths.values() if len(path) == len(frames)]
    # Second differences leave out steady motion; their variance is 6 times a point's, on each of 2 axes.
    bends = [[abs(a - 2 * b + c) ** 2 for a, b, c in zip(p, p[1:], p[2:], strict=False)] for p in steady]
    jitters = [math.sqrt(sum(squares) / len(squares) / 12) for squares in bends if squares]
    return Trial(exposure=exposure, tags=len(steady), jitter_px=median(jitters) if jitters else None)


def sweep(try_exposure: Callable[[int], Trial], fps: float) -> Tuned:
    """From dark to bright, since a tag that is being followed stays locked in light too dim to find it in."""
    trials = [try_exposure(exposure) for exposure in _EXPOSURES if exposure <= max(UNITS_PER_S / fps, 1)]
    most = max(trial.tags for trial in trials)
    if not most:
        raise InvalidArgument("no exposure reads any tag: put tags in view, and add light or gain")
    complete = [trial for trial in trials if trial.tags == most]
    enough = max(GOOD_JITTER_PX, 1.5 * min(trial.jitter_px or 0.0 for trial in complete))
    chosen = next(trial for trial in complete if (trial.jitter_px or 0.0) <= enough)
    return Tuned(**dict(chosen), trials=trials)

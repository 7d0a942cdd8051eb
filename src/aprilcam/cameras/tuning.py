"""Finds the shortest exposure that reads the tags well, since a longer one only adds motion blur."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from aprilcam.cameras.banding import banding
from aprilcam.cameras.frames import Pixels
from aprilcam.errors import InvalidArgument
from aprilcam.model.records import Record, TagFrame

UNITS_PER_S = 10_000  # UVC counts exposure in 100 microseconds
FRAMES_PER_TRIAL = 10
GOOD_JITTER_PX = 0.05
NOTABLE_BANDING = 0.02
# One and two flickers of 60 Hz and of 50 Hz light. A whole number of them leaves no bands.
_WHOLE_FLICKERS = ((83, 167), (100, 200))
_EXPOSURES = (1, 2, 3, 5, 8, 12, 20, 30, 50, 83, 100, 167, 200, 250, 300, 500, 1000)


class Trial(Record):
    exposure: int
    tags: int  # read in every frame
    jitter_px: float | None


class Tuned(Trial):
    trials: list[Trial]
    gain: int | None = None
    avoids_bands: bool = False

    def __str__(self) -> str:
        ms = 1000 * self.exposure / UNITS_PER_S
        gain = "" if self.gain is None else f" at gain {self.gain}"
        bands = " with no bands from flickering light" if self.avoids_bands else ""
        chosen = f"Exposure {self.exposure} ({ms:g} ms){gain}"
        return f"{chosen} is the shortest that reads {self.tags} tags well{bands}."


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


def banded(pictures: Mapping[int, Pixels]) -> set[int]:
    """The exposures whose pictures have bands. Of the two mains frequencies, the right one's pair agrees."""
    gaps = {
        one: gap
        for one, two in _WHOLE_FLICKERS
        if two in pictures and (gap := banding(pictures[two], pictures[one])) is not None
    }
    steady = min(gaps, key=gaps.__getitem__) if gaps else max(pictures.keys() & {83, 100}, default=None)
    if steady is None:
        return set()
    return {at for at, each in pictures.items() if (banding(each, pictures[steady]) or 0) > NOTABLE_BANDING}


def sweep(try_exposure: Callable[[int], tuple[Trial, Pixels | None]], fps: float) -> Tuned:
    """From dark to bright, since a tag that is being followed stays locked in light too dim to find it in."""
    results = [try_exposure(exposure) for exposure in _EXPOSURES if exposure <= max(UNITS_PER_S / fps, 1)]
    trials = [trial for trial, _ in results]
    most = max(trial.tags for trial in trials)
    if not most:
        raise InvalidArgument("no exposure reads any tag: put tags in view, and add light or gain")
    complete = [trial for trial in trials if trial.tags == most]
    enough = max(GOOD_JITTER_PX, 1.5 * min(trial.jitter_px or 0.0 for trial in complete))
    good = [trial for trial in complete if (trial.jitter_px or 0.0) <= enough]
    avoided = banded({trial.exposure: picture for trial, picture in results if picture is not None})
    chosen = next((trial for trial in good if trial.exposure not in avoided), good[0])
    return Tuned(**dict(chosen), trials=trials, avoids_bands=chosen is not good[0])

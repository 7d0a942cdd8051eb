"""Times a detector on frames and compares what it reports with the truth."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from aprilcam.sim.truth import TrueTag
from support.peers import Detector, Sighting
from support.scenes import Frame

WRONG_PX = 3.0  # a report this far from every tag of its id is false


def centre_of(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    points = np.column_stack([corners, np.ones(4)])
    crossing = np.cross(np.cross(points[0], points[2]), np.cross(points[1], points[3]))
    return crossing[:2] / crossing[2]


def rms(values: Iterable[object]) -> float:
    """Of the lengths of offsets."""
    offsets = np.array(list(values), float).reshape(-1, 2)
    return math.sqrt(2 * np.mean(offsets**2)) if len(offsets) else math.nan


@dataclass
class Score:
    seconds: list[float] = field(default_factory=list)
    offsets: list[NDArray[np.float64]] = field(
        default_factory=list
    )  # of the centre, for each visible tag found
    visible: int = 0
    moving: int = 0
    moving_found: int = 0
    false: int = 0

    def add(self, sightings: list[Sighting], truth: list[TrueTag]) -> None:
        unclaimed = list(truth)
        self.visible += sum(tag.visible for tag in truth)
        self.moving += sum(tag.visible and tag.robot is not None for tag in truth)
        for tag_id, corners in sightings:
            for index, tag in enumerate(unclaimed):
                if tag.id != tag_id:
                    continue
                offset = centre_of(corners) - centre_of(tag.corners)
                if np.hypot(*offset) < WRONG_PX:
                    del unclaimed[index]
                    if tag.visible:
                        self.offsets.append(offset)
                        self.moving_found += tag.robot is not None
                    break
            else:
                self.false += 1

    @property
    def milliseconds(self) -> float:
        return 1000 * float(np.mean(self.seconds))

    @property
    def recall(self) -> float:
        return len(self.offsets) / self.visible if self.visible else math.nan

    @property
    def moving_recall(self) -> float:
        return self.moving_found / self.moving if self.moving else math.nan

    @property
    def error_px(self) -> float:
        return rms(self.offsets)


def measure(detector: Detector, frames: Iterable[Frame]) -> Score:
    """Each frame is decoded just before use, as from a camera. A detector answers for its own families."""
    score = Score()
    for frame in frames:
        gray = frame.gray()
        start = time.process_time()
        result = detector.detect(gray, frame.stamp)
        score.seconds.append(time.process_time() - start)
        score.add(
            detector.sightings(result), [tag for tag in frame.truth if tag.id.family in detector.families]
        )
    return score

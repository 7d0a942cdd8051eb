"""Puts together what several readings of one frame found."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from aprilcam.model.tags import Detections

FARTHEST_BETWEEN_FIELDS = 2.0  # tag widths


def joined(parts: Sequence[Detections]) -> Detections:
    return Detections(
        [family for part in parts for family in part.families],
        np.concatenate([part.numbers for part in parts]),
        np.concatenate([part.corners for part in parts]),
        np.concatenate([part.sigmas for part in parts]),
        [name for part in parts for name in part.dictionaries],
    )


def only(found: Detections, keep: Sequence[bool]) -> Detections:
    rows = np.flatnonzero(keep)
    return replace(
        found,
        families=list(compress(found.families, keep)),
        numbers=found.numbers[rows],
        corners=found.corners[rows],
        sigmas=found.sigmas[rows],
        dictionaries=list(compress(found.dictionaries, keep)),
    )


def outermost(found: Detections) -> list[bool]:
    """Part of a tag can look like a smaller tag of the opposite colours."""
    outlines, centres = found.corners.astype(np.float32), found.centres
    areas = np.array([cv2.contourArea(outline) for outline in outlines])
    near = np.linalg.norm(centres[:, None] - centres, axis=2) < np.sqrt(areas)
    keep = [True] * len(found)
    for inner, outer in zip(*np.nonzero(near & (areas[:, None] < areas)), strict=True):
        keep[inner] &= cv2.pointPolygonTest(outlines[outer], centres[inner].tolist(), False) < 0
    return keep


def between_fields(even: Detections, odd: Detections) -> Detections:
    """The tags that both fields of an interlaced frame show, where they were midway between the two."""
    corners, sigmas, paired = even.corners.copy(), even.sigmas.copy(), []
    odd_ids, odd_centres = odd.ids, odd.centres
    for row, (tag, centre) in enumerate(zip(even.ids, even.centres, strict=True)):
        gaps = np.where([other == tag for other in odd_ids], np.hypot(*(odd_centres - centre).T), np.inf)
        width = np.hypot(*(corners[row, 0] - corners[row, 1]))
        paired.append(bool(gaps.min(initial=np.inf) < FARTHEST_BETWEEN_FIELDS * width))
        if paired[-1]:
            corners[row] = (corners[row] + odd.corners[gaps.argmin()]) / 2
            sigmas[row] = max(sigmas[row], odd.sigmas[gaps.argmin()])
    return only(replace(even, corners=corners, sigmas=sigmas), paired)


def supplemented(found: Detections, more: Detections) -> Detections:
    """Adds the tags whose ids were not found."""
    ids = set(found.ids)
    return joined([found, only(more, [tag not in ids for tag in more.ids])])

"""Which still tags are markers on the floor, and which of those were printed at one size."""

from collections.abc import Collection, Mapping

import numpy as np

from aprilcam.geometry.plane import Points, span
from aprilcam.model.tags import TagId

ORIGIN_TAG = TagId("apriltag", 1)
_SAME_SIZE = 0.03


def size_groups(corners: Mapping[TagId, Points]) -> list[list[TagId]]:
    """Tags of one family that look equally large on the floor. The likeliest markers come first.

    Those are the group that spreads furthest, since markers surround the robots that are parked among them.
    """
    sizes = {tag: np.log(side(each)) for tag, each in corners.items()}
    groups: list[list[TagId]] = []
    for tag in sorted(sizes, key=lambda tag: (tag.family, sizes[tag])):
        last = groups[-1][-1] if groups else None
        if last and last.family == tag.family and sizes[tag] - sizes[last] < _SAME_SIZE:
            groups[-1].append(tag)
        else:
            groups.append([tag])

    def rank(group: list[TagId]) -> tuple[int, float]:
        return min(len(group), 4), span(np.array([corners[tag].mean() for tag in group]))

    return sorted(map(sorted, groups), key=rank, reverse=True)


def side(corners: Points) -> float:
    return float(np.abs(corners - np.roll(corners, 1)).mean())


def floor_tags(
    corners: Mapping[TagId, Points], certain: Collection[TagId]
) -> tuple[list[TagId], dict[TagId, str]]:
    """The markers, and why each other tag is not one.

    One view cannot tell a raised tag from a larger one, and a parked robot that is taken for a marker is
    never tracked. A tag unlike the markers is therefore left out, unless it is in `certain`.
    """
    first, *others = size_groups(corners)
    usual = np.median([side(corners[tag]) for tag in first])
    markers, left_out = list(first), {}
    for tag in (tag for group in others for tag in group):
        ratio = side(corners[tag]) / usual
        alike = abs(np.log(ratio)) < _SAME_SIZE
        if tag == ORIGIN_TAG or tag in certain or (alike and (tag.family == "aruco" or len(first) < 4)):
            markers.append(tag)
        elif alike:
            left_out[tag] = "it may be a parked robot, as the markers are of the other family"
        else:
            left_out[tag] = f"it looks {ratio:.2f} times as large as the markers, so it may be raised"
    return sorted(markers), left_out

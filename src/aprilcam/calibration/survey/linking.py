"""Lays sketched views over one another by the squares that they share."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from aprilcam.calibration.survey.sketching import Sketch
from aprilcam.calibration.survey.views import SquareId, View
from aprilcam.geometry.plane import Points, Reals, similarity
from aprilcam.model.tags import TagId

Move = tuple[complex, complex]  # gain and shift

_MOST_PAIRS = 200
_FEWEST_SHARED_MOMENTS = 3
_SAME_PATH_SIDES = 0.5


def robust_similarity(source: Points, target: Points) -> tuple[Move, Reals]:
    """From N x M points, of which under half of the N may be elsewhere. Also gives the N errors."""

    def errors_of(rows: Sequence[int]) -> tuple[Move, Reals]:
        gain, shift = similarity(source[list(rows)].ravel(), target[list(rows)].ravel())
        return (gain, shift), np.abs(gain * source + shift - target).mean(axis=1)

    count = len(source)
    if count < 4:
        return errors_of(range(count))
    rng = np.random.default_rng(0)
    few = count * (count - 1) <= 2 * _MOST_PAIRS
    pairs = (
        combinations(range(count), 2) if few else (rng.choice(count, 2, False) for _ in range(_MOST_PAIRS))
    )
    errors = min((errors_of(list(pair))[1] for pair in pairs), key=lambda each: np.sort(each)[count // 2])
    return errors_of((errors <= 4 * np.sort(errors)[count // 2] + 1e-9).nonzero()[0].tolist())


def untie_mismatched(views: Sequence[View], sketches: Sequence[Sketch]) -> None:
    """Two cameras share a moving tag only if they saw it take one path, which unaligned recordings do not."""
    for (_, first), (view, second) in combinations(zip(views, sketches, strict=True), 2):
        shared = [
            square for square in first.corners if square.moment is not None and square in second.corners
        ]
        for tag in {square.tag for square in shared}:
            stops = [square for square in shared if square.tag == tag]
            one, other = (np.array([each.corners[square] for square in stops]) for each in (first, second))
            limit = _SAME_PATH_SIDES * abs(other[0, 0] - other[0, 1])
            if len(stops) < _FEWEST_SHARED_MOMENTS or robust_similarity(one, other)[1].mean() > limit:
                for square in stops:
                    del view.squares[square], second.corners[square]


def linked_groups(sketches: Sequence[Sketch]) -> list[dict[int, Move]]:
    """For each group of views that share squares, what brings each to the first; the largest group first."""
    groups: list[dict[int, Move]] = []
    left = list(range(len(sketches)))
    while left:
        first = left.pop(0)
        moves: dict[int, Move] = {first: (1, 0)}
        laid = dict(sketches[first].corners)
        while left:
            shared = {at: _links(sketches[at], laid) for at in left}
            best = max(
                left, key=lambda at: (sum(square.moment is None for square in shared[at]), len(shared[at]))
            )
            if not shared[best]:
                break
            own, target = (
                np.array([each[square] for square in shared[best]]) for each in (sketches[best].corners, laid)
            )
            moves[best] = robust_similarity(own, target)[0]
            laid |= sketches[best].moved(*moves[best]).corners
            left.remove(best)
        groups.append(dict(sorted(moves.items())))
    return sorted(groups, key=len, reverse=True)


def _links(sketch: Sketch, laid: dict[SquareId, Points]) -> list[SquareId]:
    """Still tags if there are any, since a robot's tag is shifted by parallax."""
    shared = [square for square in sketch.corners if square in laid]
    return [square for square in shared if square.moment is None] or shared


def cameras_at_known_distances(views: Sequence[View], known: Collection[TagId]) -> list[set[int]]:
    """Groups of cameras. A tag links cameras if it is `known`, or two cameras of one group measure it."""
    seen_by: dict[SquareId, set[int]] = {}
    for view in views:
        for square in view.squares:
            seen_by.setdefault(square, set()).add(view.camera)
    shared = {(square.tag, frozenset(cameras)) for square, cameras in seen_by.items() if len(cameras) > 1}
    groups, measured = [{camera} for camera in sorted({view.camera for view in views})], set(known)
    for _ in range(len(groups)):
        measured |= {tag for tag, cameras in shared if any(len(cameras & group) > 1 for group in groups)}
        for cameras in (cameras for tag, cameras in shared if tag in measured):
            joined = set().union(*(group for group in groups if group & cameras))
            groups = [group for group in groups if not group & cameras] + [joined]
    return sorted(groups, key=min)

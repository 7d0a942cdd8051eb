"""Reduces footage to views: one for a camera that stands still, and key frames for one that is carried."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aprilcam.calibration.survey.footage import Footage, Track
from aprilcam.geometry.plane import Flags, Indices, Points
from aprilcam.model.tags import TagId

# Lengths in the picture are shares of its diagonal.
_STILL, _CARRIED = 0.001, 0.01
_KEY_FRAME_STEP, _STOP_SPACING, _SHARED_STOP_SPACING = 0.1, 0.05, 0.015
_FEWEST_KEY_FRAMES, _MOST_KEY_FRAMES = 24, 200
_MOST_STOPS, _MOST_SHARED_STOPS = 60, 20
_SIMULTANEOUS_S = 0.02


class SquareId(NamedTuple):
    """A still tag is one square. A moving tag is another square at each moment that is used."""

    tag: TagId
    moment: float | None = None


class SeenSquare(NamedTuple):
    corners: Points
    velocities: Points = np.zeros(4, np.complex128)
    delay_s: float = 0.0  # from the square's moment to this frame's stamp


@dataclass(frozen=True, eq=False)
class View:
    camera: int
    squares: dict[SquareId, SeenSquare]


@dataclass(frozen=True)
class Views:
    views: list[View]
    moving: set[TagId]
    copies: set[TagId]


def views_of(footage: Sequence[Footage], named: Collection[TagId]) -> Views:
    """A tag in `named` is a marker, so a glimpse of it is enough."""
    found = Views([], set(), set())
    fixed: dict[int, View] = {}
    tracks: list[dict[TagId, Track]] = []
    for camera, each in enumerate(footage):
        own, copies = each.tracks()
        tracks.append(own)
        found.copies.update(copies)
        steady = _steady_frames(each, own)
        if steady is None:
            found.views.extend(_key_frames(camera, each, own))
            continue
        fixed[camera] = View(camera, {})
        found.views.append(fixed[camera])
        for tag, track in own.items():
            corners = track.corners[steady[track.frames]]
            if len(corners) >= (1 if tag in named else min(steady.sum() / 5, 15)):
                near = np.abs(corners - _median(corners)).max(axis=1) < 2 * _tolerance(each)
                if near.mean() > (0.5 if tag in named else 0.95):
                    fixed[camera].squares[SquareId(tag)] = SeenSquare(corners[near].mean(axis=0))
                else:
                    found.moving.add(tag)
    for view in found.views:
        for tag in found.moving | found.copies:
            view.squares.pop(SquareId(tag), None)
    moving = [{tag: own[tag] for tag in sorted(own.keys() & found.moving - found.copies)} for own in tracks]
    _add_stops(fixed, moving, footage)
    return found


def _tolerance(footage: Footage) -> float:
    return max(1.0, _STILL * footage.diagonal)


def _median(points: Points) -> Points:
    middle: Points = np.median(points.real, axis=0) + 1j * np.median(points.imag, axis=0)
    return middle


def _steady_frames(footage: Footage, tracks: dict[TagId, Track]) -> Flags | None:
    """The frames in which the camera is in its usual place and focus, or None if it has no such place."""
    count, tolerance = len(footage.frames), _tolerance(footage)
    offsets = []
    for track in tracks.values():
        away = np.abs(track.centres - _median(track.centres))
        if len(away) > 0.5 * count and np.median(away) < tolerance:
            offsets.append(np.full(count, np.inf))
            offsets[-1][track.frames] = away
    if len(offsets) < min(2, len(tracks)):
        return None
    if not offsets:
        return np.ones(count, bool)
    # The lower median of those in view, since a robot that parks for most of the time is among them.
    ordered = np.sort(offsets, axis=0)
    usual = ordered[(np.isfinite(ordered).sum(axis=0) - 1).clip(0) // 2, np.arange(count)]
    shows_tags = np.array([len(detections) > 1 for _, detections in footage.frames])
    if np.mean((usual > _CARRIED * footage.diagonal) & shows_tags) > 0.1:
        return None
    steady: Flags = usual < tolerance / 2
    return steady if steady.mean() > 0.25 else usual < 2 * tolerance


def _key_frames(camera: int, footage: Footage, tracks: dict[TagId, Track]) -> list[View]:
    count = len(footage.frames)
    seen: list[list[tuple[TagId, int]]] = [[] for _ in range(count)]
    moves: list[list[float]] = [[] for _ in range(count)]
    for tag, track in tracks.items():
        steps = np.abs(np.diff(track.centres, prepend=np.nan)).tolist()
        for row, frame in enumerate(track.frames.tolist()):
            seen[frame].append((tag, row))
            if row and track.frames[row - 1] == frame - 1:
                moves[frame].append(steps[row])
    longest = _KEY_FRAME_STEP * footage.diagonal
    speeds = np.array(
        [np.median(each) if each else longest * bool(tags) for each, tags in zip(moves, seen, strict=True)]
    )
    travel = np.cumsum(speeds)
    step = max(min(travel[-1] / _FEWEST_KEY_FRAMES, longest), travel[-1] / _MOST_KEY_FRAMES, 1e-9)
    stretches = (travel / step).astype(int)
    views = []
    for stretch in np.unique(stretches):
        best = max((stretches == stretch).nonzero()[0], key=lambda frame: (len(seen[frame]), -speeds[frame]))
        velocities = np.array([tracks[tag].velocities[row] for tag, row in seen[best]]).reshape(-1, 4)
        known = np.isfinite(velocities).all(axis=1)
        # A tag that has just come into view moves as the others do.
        velocities[~known] = velocities[known].mean() if known.any() else 0
        squares = {
            SquareId(tag): SeenSquare(tracks[tag].corners[row], velocity)
            for (tag, row), velocity in zip(seen[best], velocities, strict=True)
        }
        if len(squares) > 1:
            views.append(View(camera, squares))
    return views


def _add_stops(views: dict[int, View], moving: list[dict[TagId, Track]], footage: Sequence[Footage]) -> None:
    """Adds moving tags at moments spread over each picture, and over each overlap of two."""

    def add(camera: int, tag: TagId, row: int, moment: float) -> None:
        track = moving[camera][tag]
        seen = SeenSquare(track.corners[row], track.velocities[row], track.stamps[row] - moment)
        views[camera].squares[SquareId(tag, moment)] = seen

    for first, second in combinations(views, 2):
        shared = sorted(moving[first].keys() & moving[second].keys())
        for tag in shared[:_MOST_SHARED_STOPS]:
            one, other = moving[first][tag], moving[second][tag]
            nearest = np.rint(np.interp(one.stamps, other.stamps, np.arange(len(other.stamps)))).astype(int)
            both = np.abs(other.stamps[nearest] - one.stamps) < _SIMULTANEOUS_S
            both &= np.isfinite(other.velocities[nearest, 0])
            spacing = _SHARED_STOP_SPACING * footage[first].diagonal
            for row in _spread(one, both, spacing, max(4, _MOST_SHARED_STOPS // len(shared))).tolist():
                add(first, tag, row, float(one.stamps[row]))
                add(second, tag, nearest[row], float(one.stamps[row]))
    for camera in views:
        for tag, track in list(moving[camera].items())[: _MOST_STOPS // 4]:
            spacing, most = _STOP_SPACING * footage[camera].diagonal, _MOST_STOPS // len(moving[camera])
            for row in _spread(track, np.ones(len(track.frames), bool), spacing, max(4, most)).tolist():
                add(camera, tag, row, float(track.stamps[row]))


def _spread(track: Track, allowed: Flags, spacing: float, most: int) -> Indices:
    """Rows of known velocity, each as far from the earlier ones as can be."""
    rows = (allowed & np.isfinite(track.velocities[:, 0])).nonzero()[0]
    gaps = np.full(len(rows), np.inf)
    chosen: list[int] = []
    while len(chosen) < most and gaps.max(initial=0) > spacing:
        chosen.append(rows[gaps.argmax()])
        gaps = np.minimum(gaps, np.abs(track.centres[rows] - track.centres[chosen[-1]]))
    return np.array(chosen, np.intp)

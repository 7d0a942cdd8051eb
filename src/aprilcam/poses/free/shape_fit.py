"""Where a body's tags lie relative to one another, from pictures that show two or more of them at once.

Every picture has a pose of its own, so nothing depends on the cameras' places or clocks.
"""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from aprilcam.geometry.plane import Indices, Reals
from aprilcam.geometry.space import UNIT_CORNERS, cross_matrices, turned_by

FEWEST_PICTURES = 5  # that link a tag to another
_TERMS = 7  # of a tag: its place, its turn and the logarithm of its size
_MOST_STEPS = 30
_MOST_COMPARED = 60


@dataclass(frozen=True)
class Views:
    """A row for each tag in each picture."""

    pictures: Indices  # from 0, with no gaps
    tags: Indices
    rays: Reals  # N x 4 x 2
    sigmas: Reals  # of a ray


@dataclass(frozen=True)
class BodyShape:
    frames: Reals  # T x 4 x 4, each tag in the frame of the first
    sizes: Reals
    sigmas_cm: Reals  # of each tag's place
    misfit: float  # the typical error of a corner, as a share of its tag's side


def lone_poses(views: Views, sizes: Reals) -> Reals:
    """N x 4 x 4: each tag in its camera's frame, by its own corners."""
    poses = np.tile(np.eye(4), (len(views.tags), 1, 1))
    for pose, rays, size in zip(poses, views.rays, sizes[views.tags], strict=True):
        _, turn, place = cv2.solvePnP(
            size * UNIT_CORNERS, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE
        )
        pose[:3, :3], pose[:3, 3] = turned_by(turn.ravel()), place.ravel()
    return poses


def chained(views: Views, poses: Reals, first: int) -> dict[int, Reals]:
    """A rough frame for each tag that is linked to the first, through the pairs most often seen together."""
    pairs: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for rows in np.split(np.arange(len(views.tags)), np.flatnonzero(np.diff(views.pictures)) + 1):
        for one, other in combinations(rows.tolist(), 2):
            for start, end in ((one, other), (other, one)):
                pairs.setdefault((int(views.tags[start]), int(views.tags[end])), []).append((start, end))
    frames: dict[int, Reals] = {first: np.eye(4)}
    while onward := [
        pair
        for pair, rows in pairs.items()
        if pair[0] in frames and pair[1] not in frames and len(rows) >= FEWEST_PICTURES
    ]:
        known, new = max(onward, key=lambda pair: len(pairs[pair]))
        starts, ends = np.array(pairs[known, new][:: len(pairs[known, new]) // _MOST_COMPARED + 1]).T
        between = np.linalg.inv(poses[starts]) @ poses[ends]
        # A flipped pose is off in a different way in each picture, so the true ones form the densest cluster.
        gaps = np.linalg.norm(between[:, None, :3, :3] - between[:, :3, :3], axis=(2, 3))
        best = np.quantile(gaps, 0.35, axis=1).argmin()
        frame = between[best].copy()
        frame[:3, 3] = np.median(between[gaps[best] <= np.median(gaps[best]), :3, 3], axis=0)
        frames[new] = frames[known] @ frame
    return frames


def fit_shape(views: Views, poses: Reals, frames: Reals, sizes: Reals, size_sigmas: Reals) -> BodyShape:
    """Gauss-Newton, with each picture's pose eliminated first. Tag 0 stays where it is."""
    count, rows, tags = len(frames), np.arange(len(views.tags)), views.tags
    frames, growths = frames.copy(), np.zeros(count)
    bodies = _first_poses(views, poses, frames, sizes)
    prior = np.zeros((count, _TERMS))
    prior[0, :6], prior[:, 6] = 1e14, size_sigmas**-2
    for step in range(_MOST_STEPS):
        errors, by_body, by_tag = _linearised(views, bodies, frames, sizes * np.exp(growths))
        squares = (errors**2).sum(axis=1) / views.sigmas**2
        typical = max(float(np.median(squares)), 1e-6)
        weights = 1 / (views.sigmas**2 * (typical + squares / 4) / 6)
        both = np.concatenate([by_body, by_tag, errors[..., None]], axis=2)
        normals = both.transpose(0, 2, 1) @ both * weights[:, None, None]
        own, mixed = np.zeros((len(bodies), 6, 6)), np.zeros((len(bodies), count, 6, _TERMS))
        pulls, sums = np.zeros((len(bodies), 6)), np.zeros((count, _TERMS, _TERMS + 1))
        np.add.at(own, views.pictures, normals[:, :6, :6])
        np.add.at(pulls, views.pictures, normals[:, :6, -1])
        np.add.at(sums, tags, normals[:, 6:-1, 6:])
        mixed[views.pictures, tags] = normals[rows, :6, 6:-1]
        coupling = np.concatenate(
            [mixed.transpose(0, 2, 1, 3).reshape(len(bodies), 6, -1), pulls[..., None]], 2
        )
        absorbed = np.linalg.solve(own, coupling)
        reduced = -coupling.reshape(6 * len(bodies), -1).T @ absorbed.reshape(6 * len(bodies), -1)
        for tag in range(count):
            block = slice(tag * _TERMS, (tag + 1) * _TERMS)
            reduced[block, block] += sums[tag, :, :-1] + np.diag(prior[tag])
            reduced[block, -1] += sums[tag, :, -1] - prior[tag] * np.append(np.zeros(6), growths[tag])
        covariance = np.linalg.inv(reduced[:-1, :-1])
        change = covariance @ reduced[:-1, -1]
        _move(bodies, absorbed @ np.append(-change, 1))
        _move(frames, change.reshape(count, _TERMS))
        growths += change[6::_TERMS]
        if step > 3 and change @ reduced[:-1, -1] < 0.1:
            break
    sides = np.linalg.norm(views.rays[:, 0] - views.rays[:, 2], axis=1) / np.sqrt(2)
    variances = np.diag(covariance).reshape(count, _TERMS)[:, :3].mean(axis=1)
    misfit = float(np.median(np.sqrt((errors**2).mean(axis=1)) / sides))
    return BodyShape(frames, sizes * np.exp(growths), np.sqrt(variances), misfit)


def _first_poses(views: Views, poses: Reals, frames: Reals, sizes: Reals) -> Reals:
    """Each picture's pose of the body, from whichever of its tags best explains the others."""
    bodies = np.zeros((views.pictures.max() + 1, 4, 4))
    corners = (
        sizes[:, None, None] * UNIT_CORNERS @ frames[:, :3, :3].transpose(0, 2, 1) + frames[:, None, :3, 3]
    )
    for body, rows in zip(
        bodies, np.split(np.arange(len(views.tags)), np.flatnonzero(np.diff(views.pictures)) + 1), strict=True
    ):
        guesses = poses[rows] @ np.linalg.inv(frames[views.tags[rows]])
        points = corners[views.tags[rows]].reshape(-1, 3) @ guesses[:, :3, :3].transpose(0, 2, 1)
        points += guesses[:, None, :3, 3]
        errors = points[..., :2] / points[..., 2:] - views.rays[rows].reshape(-1, 2)
        body[:] = guesses[(errors**2).sum(axis=(1, 2)).argmin()]
    return bodies


def _linearised(views: Views, bodies: Reals, frames: Reals, sizes: Reals) -> tuple[Reals, Reals, Reals]:
    """N x 8 errors of the rays, and their derivatives by the body's pose and by the tag's terms."""
    body, frame = bodies[views.pictures], frames[views.tags]
    spokes = sizes[views.tags, None, None] * UNIT_CORNERS @ frame[:, :3, :3].transpose(0, 2, 1)
    arms = (spokes + frame[:, None, :3, 3]) @ body[:, :3, :3].transpose(0, 2, 1)
    points = arms + body[:, None, :3, 3]
    rays = points[..., :2] / points[..., 2:]
    by_point = np.concatenate([np.broadcast_to(np.eye(2), (*rays.shape, 2)), -rays[..., None]], axis=-1)
    by_point /= points[..., 2, None, None]
    on_body = by_point @ body[:, None, :3, :3]
    by_body = np.concatenate([by_point, -by_point @ cross_matrices(arms)], axis=-1)
    by_tag = np.concatenate(
        [on_body, -on_body @ cross_matrices(spokes), on_body @ spokes[..., None]], axis=-1
    )
    return (views.rays - rays).reshape(-1, 8), by_body.reshape(-1, 8, 6), by_tag.reshape(-1, 8, _TERMS)


def _move(frames: Reals, steps: Reals) -> None:
    frames[:, :3, 3] += steps[:, :3]
    frames[:, :3, :3] = turned_by(steps[:, 3:6]) @ frames[:, :3, :3]

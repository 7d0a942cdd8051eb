"""A free body's mounts, from its being turned in view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.priors import DECLARED_SIZE
from aprilcam.calibration.squares import outward
from aprilcam.errors import InvalidArgument, NotCalibrated, listing
from aprilcam.geometry.plane import Points, Reals, as_pairs
from aprilcam.geometry.space import UNIT_CORNERS, angles_of
from aprilcam.model.documents import Mount
from aprilcam.model.tags import TagId
from aprilcam.poses.free.shape_fit import FEWEST_PICTURES, BodyShape, Views, chained, fit_shape, lone_poses
from aprilcam.poses.free.shapes import corners_on_body, placed_tags

_MOST_PICTURES = 600
_LONGEST_STEP_S = 0.12
_UNKNOWN_SIZE_SIGMA = 0.5
_WORST_MISFIT = 0.015
# The fit takes its errors as independent, which those of neighbouring frames are not.
_CORRELATION_GAIN, _LEAST_SIGMA_CM = 3.0, 0.003


class Picture(NamedTuple):
    stamp: float
    corners: dict[TagId, Points]  # in pixels, as detected


class Footage(NamedTuple):
    calibration: Calibration
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class LearnedShape:
    mounts: list[Mount]
    unlinked: list[TagId]  # never seen together with the others, so their mounts stay as they were
    pictures: int


def learn_shape(mounts: Sequence[Mount], footage: Iterable[Footage], size_cm: float | None) -> LearnedShape:
    """The body keeps the frame that its mounts give it: with none given, that of its first tag."""
    name, ids = mounts[0].robot, [mount.tag for mount in mounts]
    declared = np.array([mount.size_cm or size_cm or np.nan for mount in mounts])
    if np.isnan(declared).all():
        raise InvalidArgument(
            f"give the size_cm of at least one tag of {name}: its shape is measured in them"
        )
    sizes = np.where(np.isnan(declared), np.nanmedian(declared), declared)
    seen = [rays for each in footage for rays in _straightened(each, ids) if len(rays) > 1]
    seen = _spread(seen)
    rough: dict[int, Reals] = {}
    if seen:
        views = _views(seen, range(len(ids)))
        poses = lone_poses(views, sizes)
        rough = max((chained(views, poses, first) for first in set(views.tags.tolist())), key=len)
    linked = sorted(rough)
    if len(linked) < 2 or np.isnan(declared[linked]).all():
        raise NotCalibrated(
            f"no two tags of {name}, one of known size, were seen together in {FEWEST_PICTURES} pictures: "
            "turn it slowly, so that a camera sees each face together with the next"
        )
    views = _views([rays for rays in seen if len(rays.keys() & rough.keys()) > 1], linked)
    frames = np.linalg.inv(rough[linked[0]]) @ np.array([rough[index] for index in linked])
    size_sigmas = np.where(np.isnan(declared), _UNKNOWN_SIZE_SIGMA, DECLARED_SIZE.sigma)[linked]
    shape = fit_shape(views, lone_poses(views, sizes[linked]), frames, sizes[linked], size_sigmas)
    if not shape.misfit < _WORST_MISFIT:
        raise NotCalibrated(
            f"{listing(tag_label(ids[index]) for index in linked):.200} do not move as one rigid body; "
            f"are they all fixed to {name}, and flat?"
        )
    unlinked = [tag for index, tag in enumerate(ids) if index not in rough]
    learned = _mounted([mounts[index] for index in linked], placed_tags(mounts), shape)
    return LearnedShape(learned, unlinked, int(views.pictures.max()) + 1)


def _straightened(footage: Footage, ids: list[TagId]) -> Iterator[dict[int, tuple[Reals, float]]]:
    """Each picture's rays and their deviation, by tag, freed of the shutter's shear and the edge bias."""
    calibration, pictures = footage
    readout, lens = calibration.readout, calibration.camera.lens
    for before, picture, after in zip(pictures, pictures[1:], pictures[2:], strict=False):
        span = after.stamp - before.stamp
        tags = [tag for tag in ids if all(tag in each.corners for each in (before, picture, after))]
        if not tags or not 0 < span < 2 * _LONGEST_STEP_S:
            continue
        earlier, corners, later = (
            np.array([each.corners[tag] for tag in tags]) for each in (before, picture, after)
        )
        delays = readout.delays(corners, calibration.image_size)
        velocities = (later - earlier) / span
        corners = corners - velocities * (delays - delays.mean())
        # What is unknown of the shutter counts as noise, so slow moments count for most.
        smear = np.abs(velocities).mean(axis=1) * readout.sigma_s * np.ptp(corners.imag) / lens.height
        corners -= calibration.parameters[term.EDGE_BIAS] * outward(corners)
        # A face seen at a grazing angle has its edges crowded together.
        sides = np.abs(corners - np.roll(corners, 1, axis=1))
        area = np.abs(((corners[:, 2] - corners[:, 0]).conj() * (corners[:, 3] - corners[:, 1])).imag) / 2
        sigmas = np.hypot(calibration.corner_sigma_px * sides.max(axis=1) ** 2 / area, smear) / lens.fx
        rays = as_pairs(lens.to_rays(corners))
        yield {
            ids.index(tag): (square, sigma)
            for tag, square, sigma in zip(tags, rays, sigmas.tolist(), strict=True)
            if np.isfinite(square).all()
        }


def _spread(seen: list[dict[int, tuple[Reals, float]]]) -> list[dict[int, tuple[Reals, float]]]:
    """Thins out the combinations of tags that were seen most, and keeps the rare ones whole."""
    by_tags: dict[frozenset[int], list[dict[int, tuple[Reals, float]]]] = {}
    for rays in seen:
        by_tags.setdefault(frozenset(rays), []).append(rays)
    most = max(_MOST_PICTURES // max(len(by_tags), 1), 1)
    return [rays for group in by_tags.values() for rays in group[:: -(-len(group) // most)]]


def _views(seen: list[dict[int, tuple[Reals, float]]], wanted: Sequence[int]) -> Views:
    rows = [
        (picture, number, *rays[index])
        for picture, rays in enumerate(seen)
        for number, index in enumerate(wanted)
        if index in rays
    ]
    return Views(*map(np.array, zip(*rows, strict=True)))


def _mounted(mounts: list[Mount], known: set[TagId], shape: BodyShape) -> list[Mount]:
    """Puts the shape where it best matches the mounts that were given."""
    placed = [index for index, mount in enumerate(mounts) if mount.tag in known] or [0]
    frames, sizes = shape.frames, shape.sizes
    given = np.vstack([corners_on_body(mounts[index], sizes[index]) for index in placed])
    found = np.vstack([sizes[i] * UNIT_CORNERS @ frames[i, :3, :3].T + frames[i, :3, 3] for i in placed])
    left, _, right = np.linalg.svd((given - given.mean(axis=0)).T @ (found - found.mean(axis=0)))
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    places = (frames[:, :3, 3] - found.mean(axis=0)) @ rotation.T + given.mean(axis=0)
    sigma = max(_CORRELATION_GAIN * float(shape.sigmas_cm.max()), _LEAST_SIGMA_CM)
    keys = "mount_x", "mount_y", "mount_z", "mount_roll_rad", "mount_pitch_rad", "mount_yaw_rad", "size_cm"
    rows = np.column_stack([places, angles_of(rotation @ frames[:, :3, :3]), sizes]).round(6) + 0.0
    return [
        Mount.model_validate(
            mount.as_data() | dict(zip(keys, row, strict=True)) | {"mount_sigma_cm": round(sigma, 4)}
        )
        for mount, row in zip(mounts, rows.tolist(), strict=True)
    ]

"""What a run of frames says of the readout and the leans, weighed against what was known before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aprilcam.calibration.lean import Lean
from aprilcam.calibration.priors import USUAL_LIFT
from aprilcam.calibration.readout import Readout
from aprilcam.calibration.shape_fit import READOUT_SIGMA_S, ShapeFit, ShapeProblem, Shapes
from aprilcam.calibration.table_shape import TableShape
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import UNIT_SQUARE, Flags, Points, Reals
from aprilcam.model.tags import TagId

_MOST_SAMPLES = 1200
_FEWEST_SAMPLES_OF_A_TAG = 2
_MOST_LEANS = 1000
# Of a global shutter, one read across the picture, and one read up or down it.
_SHUTTER_ODDS = np.array([0.3, 0.1, 0.6])
# A detector's own bias on moving tags can pass for this much readout.
_LEAST_READOUT_SIGMA_S = 3e-4
_LEAST_SLOPE = 0.02
# A tag whose shape varies by more than this is not fixed to a robot that drives on the table.
_WORST_MISFIT = 0.01
_CLEAR, _CONFLICT = 3.0, 4.0  # standard deviations


class Glimpse(NamedTuple):
    stamp: float
    tags: list[TagId]
    corners: Points  # N x 4 pixels, as detected


class Sample(NamedTuple):
    """Three frames in a row. The first and last give the velocities in the middle one."""

    glimpses: tuple[Glimpse, ...]
    camera: CameraModel


@dataclass(frozen=True)
class Learned:
    readout: Readout
    leans: tuple[Lean, ...]


def learn(
    samples: Sequence[Sample], before: Learned, corner_sigma_px: float, table: TableShape | None
) -> Learned:
    with np.errstate(all="ignore"):
        tags, shapes = _shapes(samples, before.readout, corner_sigma_px, table)
        if shapes is None:
            return before
        problem = ShapeProblem(shapes)
        try:
            free = problem.solve(np.zeros(2), np.full(2, READOUT_SIGMA_S))
            if not np.isfinite(free.readout).all():
                return before
            readout = better_readout(before.readout, likeliest_readout(free.readout, free.readout_covariance))
            sigmas = np.array([readout.across_sigma_s, readout.down_sigma_s]).clip(1e-5)
            fit = problem.solve(np.array([readout.across_s, readout.down_s]), sigmas, iterations=2)
        except np.linalg.LinAlgError:
            return before
    return Learned(readout, _leans(before.leans, tags, fit))


def _shapes(
    samples: Sequence[Sample], readout: Readout, sigma_px: float, table: TableShape | None
) -> tuple[list[TagId], Shapes | None]:
    tags = list(dict.fromkeys(tag for sample in samples for tag in sample.glimpses[1].tags))
    if not tags:
        return tags, None
    samples = samples[:: -max(len(samples) // max(_MOST_SAMPLES // len(tags), 12), 1)]
    rows = {tag: row for row, tag in enumerate(tags)}
    pixels = np.full((3, len(tags) + 1, len(samples), 4), np.nan, np.complex128)
    floor = np.empty_like(pixels)
    for column, sample in enumerate(samples):
        for step, glimpse in enumerate(sample.glimpses):
            pixels[step, [rows.get(tag, -1) for tag in glimpse.tags], column] = glimpse.corners
        floor[:, :, column] = sample.camera.from_nadir(pixels[:, :, column])
    camera = samples[0].camera
    size = camera.lens.width, camera.lens.height
    stamps = np.array([[glimpse.stamp for glimpse in sample.glimpses] for sample in samples]).T
    times = stamps[:, None, :, None] + readout.delays(pixels.mean(axis=3, keepdims=True), size)
    velocities, steady = _velocities(floor, times)
    kept = (steady[:-1].sum(axis=1) >= _FEWEST_SAMPLES_OF_A_TAG).nonzero()[0]
    if not len(kept):
        return [], None
    seen = steady[kept]
    filled = kept[:, None], np.where(seen, np.arange(len(samples)), seen.argmax(axis=1, keepdims=True))
    level = _on_local_plane(floor[1][filled], camera, table) if table else floor[1][filled]
    shapes = Shapes(level, velocities[filled], pixels[1][filled], seen, camera.height, size, sigma_px)
    return [tags[row] for row in kept.tolist()], shapes


def _on_local_plane(floor: Points, camera: CameraModel, table: TableShape) -> Points:
    """As if the table were level under each tag. Its slope, with a lean, shears a tag as a readout does."""
    places = camera.nadir + floor.mean(axis=-1, keepdims=True) * (1 - USUAL_LIFT)
    slopes = table.slopes(places) * camera.height
    level: Points = (floor - slopes * camera.height) / (1 + (floor * slopes.conj()).real / camera.height)
    return level


def _velocities(floor: Points, times: Reals) -> tuple[Points, Flags]:
    """Each corner's velocity in the middle frame, and whether the tag moved smoothly enough to trust it."""
    steps = np.diff(times, axis=0)
    edges = (floor @ UNIT_SQUARE.conj())[..., None] / 2
    turns = np.angle(edges[1:] / edges[:-1])
    # A chord is shorter than its arc, and points along the arc's middle.
    chords = np.diff(floor, axis=0) / steps
    before, after = (
        chords / np.sinc(turns / (2 * np.pi)) * np.exp(turns * np.reshape([0.5j, -0.5j], (2, 1, 1, 1)))
    )
    velocities: Points = (before + after) / 2
    jolts = np.minimum(np.abs((after - before).mean(axis=2)), np.abs((chords[1] - chords[0]).mean(axis=2)))
    allowed = 0.4 * np.abs(velocities).mean(axis=2) + 0.5 * np.abs(edges[1, ..., 0])
    return velocities, (jolts < allowed) & (steps.min(axis=(0, 3)) > 1e-3)


def likeliest_readout(fitted: Reals, covariance: Reals) -> Readout:
    """A sensor is read along one side or all at once. The deviations cover the ways that were not chosen."""
    precision = np.linalg.inv(covariance + np.eye(2) * _LEAST_READOUT_SIGMA_S**2)
    variances = 1 / np.diag(precision)
    means = precision @ fitted * variances
    evidence = np.append(0, means**2 / (2 * variances) + np.log(variances / READOUT_SIGMA_S**2) / 2)
    odds = _SHUTTER_ODDS * np.exp(evidence - evidence.max())
    chances = odds[1:] / odds.sum()
    chosen = np.where((chances > 0.9) & (means**2 > _CLEAR**2 * variances), means, 0.0)
    errors = chances * (variances + (means - chosen) ** 2) + (1 - chances) * chosen**2
    unknown = Readout()
    sigmas = np.minimum(np.sqrt(errors), (unknown.across_sigma_s, unknown.down_sigma_s))
    return Readout(across_s=chosen[0], down_s=chosen[1], across_sigma_s=sigmas[0], down_sigma_s=sigmas[1])


def better_readout(old: Readout, new: Readout) -> Readout:
    """Parked robots say nothing of the shutter, so the old figure stands unless it is bettered or refuted."""
    refuted = old.gap_s(new) > _CONFLICT * np.hypot(old.sigma_s, new.sigma_s) and (new.known or new.rolling)
    if new.sigma_s < 0.9 * old.sigma_s or refuted:
        return new
    # The deviation soon levels off, but a longer drive still averages out more of the detector's errors.
    if old.known and new.direction == old.direction and new.sigma_s < 1.25 * old.sigma_s:
        moved = old.gap_s(new) > old.sigma_s / 3
        return old.model_copy(update={"down_s": new.down_s, "across_s": new.across_s}) if moved else old
    return old


def _leans(before: tuple[Lean, ...], tags: list[TagId], fit: ShapeFit) -> tuple[Lean, ...]:
    leans = {lean.tag: lean for lean in before}
    for tag, slope, sigma, misfit in zip(
        tags, fit.slopes.tolist(), fit.slope_sigmas.tolist(), fit.misfits.tolist(), strict=True
    ):
        old = leans.get(tag)
        if not misfit < _WORST_MISFIT or (
            old and sigma > 0.8 * old.sigma and abs(slope - old.slope) < _CLEAR * np.hypot(sigma, old.sigma)
        ):
            continue
        leans.pop(tag, None)
        if abs(slope) > max(_CLEAR * sigma, _LEAST_SLOPE):
            leans[tag] = Lean(
                family=tag.family, number=tag.number, front=slope.real, left=slope.imag, sigma=sigma
            )
    return tuple(leans.values())[-_MOST_LEANS:]

"""Solves a bundle, and with it the standard deviation of each group of rows.

These are Gauss-Newton steps with each square's own terms eliminated first, so that the cost grows in
step with the number of tags. A general solver would give neither that nor the leverages, from which
both the deviations and the leave-one-out errors follow.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.bundle import (
    CORNER_ROWS,
    PLACE_ROWS,
    SIZE,
    SIZE_ROW,
    SLOPE_X,
    SLOPE_Y,
    Bundle,
    Linearised,
    slope_unit,
)
from aprilcam.calibration.table_shape import TableShape
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Points, Reals, as_points, rms

DECISIVE_LOG_EVIDENCE = 8.0
_MOST_STEPS = 60
LONGEST_STEP = np.full(term.COUNT, np.inf)
LONGEST_STEP[[term.SCALE, term.ROLL, term.TILT_X, term.TILT_Y, term.FOCAL]] = 0.25
LONGEST_STEP[[term.CENTRE_X, term.CENTRE_Y, term.K1, term.K2, term.K3]] = 0.08
# The first steps use these large corner deviations, because the start is far from the solution.
FIRST_CORNER_SIGMAS_PX = (3.0, 1.0, 0.3)
# Student's t, so that one curled or misplaced marker, or one lifted robot, does not bend the lens.
_OUTLIER_FREEDOM = 4.0
# Caps, in rows, the influence of a prior whose deviation is far larger than the residuals show.
_MOST_PRIOR_ROWS = 1.0
_POSE_TERMS = 6


@dataclass(frozen=True)
class Fit:
    bundle: Bundle
    vector: Reals  # the camera's terms
    covariance: Reals
    squares: Reals
    corner_error_px: float
    corner_sigma_px: float
    left_out: Points  # leave-one-out error: each square's place fitted without its survey, less that
    log_evidence: float  # comparable between fits to the same sightings
    table: TableShape | None

    @property
    def camera(self) -> CameraModel:
        return self.bundle.optics.camera(self.vector)

    @property
    def places(self) -> Points:
        return as_points(self.squares[:, :2])

    @property
    def sizes(self) -> Reals:
        return np.exp(self.squares[:, SIZE])

    @property
    def slopes(self) -> Reals:
        slopes: Reals = np.hypot(self.squares[:, SLOPE_X], self.squares[:, SLOPE_Y])
        return slopes * slope_unit(self.vector[term.FOCAL])

    @property
    def height_sigma(self) -> float:
        """As a share of the height."""
        _, positions = self.bundle.optics.pose(term.perturbed(self.vector))
        gradient = term.derivatives(np.log(positions[:, 2]))
        return float(np.sqrt(gradient @ self.covariance @ gradient))


class _Step:
    """One linear solve. Residuals are those expected after the step, in standard deviations."""

    def __init__(self, rows: Linearised, sigmas: Reals, shared_sigmas: Reals) -> None:
        own = rows.by_own / sigmas[..., None]
        own_normal = own.transpose(0, 2, 1) @ own
        absorb = np.linalg.solve(own_normal, own.transpose(0, 2, 1))
        both = np.concatenate([rows.by_shared, rows.residuals[..., None]], axis=2) / sigmas[..., None]
        absorbed = absorb @ both
        left = both - own @ absorbed
        shared = np.column_stack([rows.shared_by_shared, rows.shared_residuals]) / shared_sigmas[:, None]
        stacked = np.vstack([left.reshape(-1, left.shape[2]), shared])
        normal = stacked.T @ stacked
        scales = np.outer(*[np.diag(normal)[:-1] ** -0.5] * 2)
        self.covariance = np.linalg.inv(normal[:-1, :-1] * scales) * scales
        self.shared = -self.covariance @ normal[:-1, -1]
        move = np.append(self.shared, 1)
        self.own = -absorbed @ move
        self.residuals, self.shared_residuals = left @ move, shared @ move
        self.length = float(np.sqrt(abs(self.shared @ normal[:-1, -1])))

        reduced = left[..., :-1]
        self.hat = own @ absorb + reduced @ self.covariance @ reduced.transpose(0, 2, 1)
        self.redundancy = 1 - np.einsum("nii->ni", self.hat)
        self.shared_redundancy = 1 - (shared[:, :-1] @ self.covariance * shared[:, :-1]).sum(axis=1)
        volume = np.linalg.slogdet(own_normal)[1].sum() - np.linalg.slogdet(self.covariance)[1]
        misfit = (self.residuals**2).sum() + (self.shared_residuals**2).sum()
        self.log_evidence = -(misfit + volume) / 2 - np.log(sigmas).sum() - np.log(shared_sigmas).sum()


def adjust(bundle: Bundle, camera: Reals, tolerance: float = 0.03) -> Fit | None:
    """None if the fit diverges, as it may when the survey is nothing like the picture."""
    try:
        with np.errstate(all="ignore"):
            return _adjust(bundle, camera, tolerance)
    except np.linalg.LinAlgError:
        return None


def _adjust(bundle: Bundle, camera: Reals, tolerance: float) -> Fit | None:
    shared, own = bundle.start(camera)
    sigmas = bundle.usual_sigmas
    outlier_scales: Reals = np.ones(bundle.groups.shape)
    first_sigmas = list(FIRST_CORNER_SIGMAS_PX)
    for count in range(_MOST_STEPS):
        rows = bundle.linearise(shared, own)
        row_sigmas = sigmas[bundle.groups] * outlier_scales
        if first_sigmas:
            row_sigmas[:, CORNER_ROWS] = first_sigmas[0]
        step = _Step(rows, row_sigmas, sigmas[: len(rows.shared_residuals)])
        if not np.isfinite(step.log_evidence):
            return None
        excess = max(1.0, np.abs(step.shared[: term.COUNT] / LONGEST_STEP).max())
        # Late steps are halved, which stops focal length and height from oscillating against each other.
        share = (1.0 if count < _MOST_STEPS // 2 else 0.5) / excess
        shared, own = shared + share * step.shared, own + share * step.own
        if excess > 1:
            continue
        if first_sigmas:
            first_sigmas.pop(0)
            continue
        before, (sigmas, outlier_scales) = sigmas, _reweighted(bundle, step, sigmas, outlier_scales)
        if step.length < 10 * tolerance and np.abs(np.log(sigmas / before)).max() < tolerance:
            break
    rows = bundle.linearise(shared, own)
    error_px = rms(rows.residuals[:, CORNER_ROWS]) * 2**0.5
    height = bundle.optics.pose(shared)[1][2]
    if not (np.isfinite(error_px) and height > bundle.heights.max() and abs(shared[term.FOCAL]) < 8):
        return None
    kept = np.eye(2) * (1 + 1e-9) - step.hat[:, PLACE_ROWS, PLACE_ROWS]
    left_out = np.linalg.solve(kept, (step.residuals * row_sigmas)[:, PLACE_ROWS, None])[..., 0]
    ratios = (bundle.expected_sigmas(sigmas) / sigmas) ** 2
    near = np.minimum(ratios, 1 + _MOST_PRIOR_ROWS / bundle.strength)
    penalties = bundle.strength * (near - np.log(near) - 1) + _MOST_PRIOR_ROWS * np.log(ratios / near)
    widened = _Step(
        rows, row_sigmas * _small_sample_scales(bundle, step), sigmas[: len(rows.shared_residuals)]
    )
    return Fit(
        bundle,
        shared[: term.COUNT],
        widened.covariance[: term.COUNT, : term.COUNT],
        own,
        error_px,
        float(sigmas[bundle.groups[0, 0]]),
        as_points(left_out),
        float(step.log_evidence - penalties.sum() / 2),
        _fitted_table(bundle, shared, widened.covariance),
    )


def _fitted_table(bundle: Bundle, shared: Reals, covariance: Reals) -> TableShape | None:
    if bundle.table is None:
        return None
    rows = covariance[bundle.table_terms]
    joint = np.hstack([rows[:, : term.COUNT], rows[:, bundle.table_terms]])
    fitted = {
        "terms": tuple(shared[bundle.table_terms].tolist()),
        "covariance": tuple(map(tuple, joint.tolist())),
    }
    return bundle.table.model_copy(update=fitted)


def _small_sample_scales(bundle: Bundle, step: _Step) -> Reals:
    """A survey's deviation is judged from few rows, so its variance is widened to that of Student's t."""
    surveyed = bundle.groups == bundle.groups[0, PLACE_ROWS.start]
    freedom = max(surveyed.sum() - _POSE_TERMS, 2.8)
    # A survey much more precise than the corners has no redundancy, and is not widened.
    share = min(step.redundancy[surveyed].sum() / freedom, 1)
    return np.where(surveyed, np.sqrt(1 + share * 2 / (freedom - 2)), 1.0)


def _reweighted(bundle: Bundle, step: _Step, sigmas: Reals, outlier_scales: Reals) -> tuple[Reals, Reals]:
    """Variance components: each group's squared residuals over its redundancy.

    Also returns the N x ROWS factors by which the deviations of outlying rows are widened.
    """
    groups = np.concatenate([bundle.groups.ravel(), np.arange(len(step.shared_residuals))])
    squared = np.bincount(groups, np.append(step.residuals, step.shared_residuals) ** 2) * sigmas**2
    redundancy = np.bincount(groups, np.append(step.redundancy, step.shared_redundancy).clip(0))
    strength = bundle.strength
    from_prior = np.minimum(
        strength * bundle.expected_sigmas(sigmas) ** 2, (strength + _MOST_PRIOR_ROWS) * sigmas**2
    )
    revised = np.sqrt((squared + from_prior) / (redundancy + strength))
    misfits = (step.residuals * outlier_scales * (sigmas / revised)[bundle.groups]) ** 2
    outlier_scales = outlier_scales.copy()
    for rows in (CORNER_ROWS, PLACE_ROWS, SIZE_ROW):
        excess = (misfits[:, rows].sum(axis=1) + _OUTLIER_FREEDOM) / (
            step.redundancy[:, rows].sum(axis=1) + _OUTLIER_FREEDOM
        )
        outlier_scales[:, rows] = np.sqrt(np.maximum(excess / 1.5, 1))[:, None]
    return revised, outlier_scales

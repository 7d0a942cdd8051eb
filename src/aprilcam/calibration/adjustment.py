"""Solves a bundle.

Each square's own terms are eliminated first, so that the cost grows in step with the number of tags. A
general solver would give neither that nor the leverages, from which both the deviations and the leave-one-out
errors follow.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.bundle import CORNER_ROWS, PLACE_ROWS, SIZE_ROW, Bundle, Linearised
from aprilcam.calibration.reweighting import Deviations, converge
from aprilcam.calibration.squares import SIZE, SLOPE_X, SLOPE_Y, slope_unit
from aprilcam.calibration.table_shape import TableShape
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Points, Reals, as_points, rms

DECISIVE_LOG_EVIDENCE = 8.0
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
    def __init__(self, rows: Linearised, sigmas: Reals, shared_sigmas: Reals) -> None:
        self.sigmas = sigmas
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
        self.residuals = [left @ move, shared @ move]
        self.length = float(np.sqrt(abs(self.shared @ normal[:-1, -1])))

        reduced = left[..., :-1]
        self.hat = own @ absorb + reduced @ self.covariance @ reduced.transpose(0, 2, 1)
        leverages = (shared[:, :-1] @ self.covariance * shared[:, :-1]).sum(axis=1)
        self.redundancy = [1 - np.einsum("nii->ni", self.hat), 1 - leverages]
        volume = np.linalg.slogdet(own_normal)[1].sum() - np.linalg.slogdet(self.covariance)[1]
        misfit = sum((each**2).sum() for each in self.residuals)
        self.log_evidence = -(misfit + volume) / 2 - np.log(sigmas).sum() - np.log(shared_sigmas).sum()


def adjust(bundle: Bundle, camera: Reals, tolerance: float = 0.03) -> Fit | None:
    """None if the fit diverges, as it may when the survey is nothing like the picture."""
    try:
        with np.errstate(all="ignore"):
            return _adjust(bundle, camera, tolerance)
    except np.linalg.LinAlgError:
        return None


def _adjust(bundle: Bundle, camera: Reals, tolerance: float) -> Fit | None:
    outliers = [(0, rows) for rows in (CORNER_ROWS, PLACE_ROWS, SIZE_ROW)]
    deviations = Deviations(bundle.priors, [bundle.groups, bundle.shared_groups], outliers, most_prior_rows=1)

    def solve(shared: Reals, own: Reals, corner_sigma_px: float | None) -> _Step:
        sigmas, shared_sigmas = deviations.of_rows()
        if corner_sigma_px:
            sigmas[:, CORNER_ROWS] = corner_sigma_px
        return _Step(bundle.linearise(shared, own), sigmas, shared_sigmas)

    shared, own, step = converge(solve, bundle.start(camera), deviations, np.arange(term.COUNT), tolerance)
    rows = bundle.linearise(shared, own)
    error_px = rms(rows.residuals[:, CORNER_ROWS]) * 2**0.5
    height = bundle.optics.pose(shared)[1][2]
    if not (np.isfinite(error_px) and height > bundle.heights.max() and abs(shared[term.FOCAL]) < 8):
        return None
    kept = np.eye(2) * (1 + 1e-9) - step.hat[:, PLACE_ROWS, PLACE_ROWS]
    left_out = np.linalg.solve(kept, (step.residuals[0] * step.sigmas)[:, PLACE_ROWS, None])[..., 0]
    widened = _Step(rows, step.sigmas * _small_sample_scales(bundle, step), deviations.of_rows()[1])
    return Fit(
        bundle,
        shared[: term.COUNT],
        widened.covariance[: term.COUNT, : term.COUNT],
        own,
        error_px,
        float(deviations.sigmas[bundle.groups[0, 0]]),
        as_points(left_out),
        step.log_evidence + deviations.log_likelihood(),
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
    share = min(step.redundancy[0][surveyed].sum() / freedom, 1)
    return np.where(surveyed, np.sqrt(1 + share * 2 / (freedom - 2)), 1.0)

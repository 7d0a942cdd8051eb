"""Solves a network by Gauss-Newton steps, and with it the standard deviation of each group of rows.

The squares are eliminated first, which leaves one dense system of a few terms a view. The leverages that the
deviations need, and the markers' covariance, come from the same factors.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.adjustment import FIRST_CORNER_SIGMAS_PX, LONGEST_STEP
from aprilcam.calibration.survey.network import OWN, SIZE, SLOPE_X, Network, Rows, Z
from aprilcam.geometry.plane import Indices, Points, Reals, as_points

_MOST_STEPS = 50
_OUTLIER_FREEDOM = 4.0  # of Student's t
_OWN_PARTS = (slice(0, SIZE), slice(SIZE, SLOPE_X), slice(SLOPE_X, Z))


class _Elimination:
    """One linear solve. Residuals are those expected after the step, in standard deviations."""

    def __init__(
        self, blocks: list[tuple[Rows, Reals]], lone: Reals, lone_residuals: Reals, count: int
    ) -> None:
        size = lone.shape[1]
        own_normal, own_gradient = np.zeros((count, OWN, OWN)), np.zeros((count, OWN))
        mixed, normal, gradient = np.zeros((count, size, OWN)), lone.T @ lone, lone.T @ lone_residuals
        weighted = []
        for rows, sigmas in blocks:
            both = np.concatenate([rows.by_own, rows.by_shared], axis=2) / sigmas[..., None]
            residuals = rows.residuals / sigmas
            products, pulls = both.transpose(0, 2, 1) @ both, np.einsum("nrc,nr->nc", both, residuals)
            np.add.at(own_normal, rows.squares, products[:, :OWN, :OWN])
            np.add.at(own_gradient, rows.squares, pulls[:, :OWN])
            np.add.at(mixed, (rows.squares[:, None], rows.columns), products[:, OWN:, :OWN])
            np.add.at(normal, (rows.columns[:, :, None], rows.columns[:, None]), products[:, OWN:, OWN:])
            np.add.at(gradient, rows.columns, pulls[:, OWN:])
            weighted.append((rows, both, residuals))
        self.own_inverse = np.linalg.inv(own_normal)
        self.absorbed = self.own_inverse @ mixed.transpose(0, 2, 1)
        flat = self.absorbed.reshape(-1, size)
        normal -= mixed.transpose(0, 2, 1).reshape(-1, size).T @ flat
        gradient -= flat.T @ own_gradient.ravel()
        scales = np.outer(*[np.diag(normal) ** -0.5] * 2)
        self.covariance = np.linalg.inv(normal * scales) * scales
        self.shared = -self.covariance @ gradient
        self.own = -np.einsum("nij,nj->ni", self.own_inverse, own_gradient) - self.absorbed @ self.shared
        self.length = float(np.sqrt(abs(self.shared @ gradient)))
        self.log_volume = np.linalg.slogdet(own_normal)[1].sum() + np.linalg.slogdet(normal)[1]

        across = -(flat @ self.covariance).reshape(self.absorbed.shape)
        own_covariance = self.own_inverse - across @ self.absorbed.transpose(0, 2, 1)
        self.residuals, self.redundancy = [], []
        for rows, both, residuals in weighted:
            side = across[rows.squares[:, None], :, rows.columns]
            corner = self.covariance[rows.columns[:, :, None], rows.columns[:, None]]
            covariance = np.block([[own_covariance[rows.squares], side.transpose(0, 2, 1)], [side, corner]])
            move = np.hstack([self.own[rows.squares], self.shared[rows.columns]])
            self.residuals.append(residuals + np.einsum("nrc,nc->nr", both, move))
            self.redundancy.append((1 - (both @ covariance * both).sum(axis=2)).clip(0))
        self.residuals.append(lone_residuals + lone @ self.shared)
        self.redundancy.append((1 - (lone @ self.covariance * lone).sum(axis=1)).clip(0))


@dataclass(frozen=True)
class NetworkFit:
    network: Network
    shared: Reals
    own: Reals
    corner_errors: Reals  # for each sighting, RMS pixels
    log_evidence: float  # comparable between fits to the same sightings
    _last: _Elimination

    @property
    def vectors(self) -> Reals:
        vectors: Reals = self.shared[self.network.view_columns]
        return vectors

    @property
    def places(self) -> Points:
        return as_points(self.own[:, :SIZE])

    def place_covariance(self, squares: Indices) -> Reals:
        """Over x and y of each square in turn."""
        absorbed = self._last.absorbed[squares, :SIZE].reshape(2 * len(squares), -1)
        covariance: Reals = absorbed @ self._last.covariance @ absorbed.T
        each = np.arange(len(squares))
        covariance.reshape(len(each), 2, -1, 2)[each, :, each] += self._last.own_inverse[
            squares, :SIZE, :SIZE
        ]
        return covariance


def fit_network(network: Network, vectors: Reals, own: Reals, tolerance: float = 0.03) -> NetworkFit | None:
    """None if the fit diverges."""
    try:
        with np.errstate(all="ignore"):
            return _fit(network, network.start(vectors, own), own, tolerance)
    except np.linalg.LinAlgError:
        return None


def _fit(network: Network, shared: Reals, own: Reals, tolerance: float) -> NetworkFit | None:
    sigmas, first_sigmas = network.usual_sigmas, list(FIRST_CORNER_SIGMAS_PX)
    scales: list[Reals] = [np.ones(network.corner_groups.shape), np.ones(network.own_groups.shape)]
    for count in range(_MOST_STEPS):
        corners, (lone_residuals, lone) = network.corner_rows(shared, own), network.shared_rows(shared)
        row_sigmas = [sigmas[network.corner_groups] * scales[0], sigmas[network.own_groups] * scales[1]]
        if first_sigmas:
            # A tag that has moved between views is far off from the start, and must not pull the rest.
            errors = np.sqrt((corners.residuals**2).mean(axis=1, keepdims=True))
            row_sigmas[0] = first_sigmas[0] * np.maximum(errors / (3 * np.median(errors) + 1), np.ones(8))
        lone_sigmas = sigmas[: len(lone)]
        blocks = [(corners, row_sigmas[0]), (network.own_rows(shared, own), row_sigmas[1])]
        step = _Elimination(blocks, lone / lone_sigmas[:, None], lone_residuals / lone_sigmas, len(own))
        if not np.isfinite(step.length + step.log_volume):
            return None
        excess = max(1.0, np.abs(step.shared[network.view_columns[:, : term.COUNT]] / LONGEST_STEP).max())
        share = (1.0 if count < _MOST_STEPS // 2 else 0.5) / excess
        shared, own = shared + share * step.shared, own + share * step.own
        if excess > 1 and count < _MOST_STEPS // 2:
            continue
        if first_sigmas:
            first_sigmas.pop(0)
            continue
        before, (sigmas, scales) = sigmas, _variance_components(network, step, sigmas, scales)
        if step.length < 10 * tolerance and np.abs(np.log(sigmas / before)).max() < tolerance:
            break
    errors = np.sqrt((network.corner_rows(shared, own).residuals ** 2).mean(axis=1) * 2)
    misfit = sum((each**2).sum() for each in step.residuals)
    spread = sum(np.log(each).sum() for each in (*row_sigmas, lone_sigmas))
    ratios = (network.usual_sigmas / sigmas) ** 2
    penalty = (network.strength * (ratios - np.log(ratios) - 1)).sum()
    log_evidence = float(-(misfit + step.log_volume + penalty) / 2 - spread)
    if not np.isfinite(errors.sum() + log_evidence):
        return None
    return NetworkFit(network, shared, own, errors, log_evidence, step)


def _variance_components(
    network: Network, step: _Elimination, sigmas: Reals, scales: list[Reals]
) -> tuple[Reals, list[Reals]]:
    """Each group's deviation from its residuals and redundancy, and the factors that widen outliers'."""
    by_block = [network.corner_groups, network.own_groups, np.arange(len(step.residuals[-1]))]
    groups, residuals, redundancy = (
        np.concatenate([each.ravel() for each in parts])
        for parts in (by_block, step.residuals, step.redundancy)
    )
    squared = np.bincount(groups, residuals**2) * sigmas**2 + network.strength * network.usual_sigmas**2
    revised = np.sqrt(squared / (np.bincount(groups, redundancy) + network.strength))
    widened = [np.ones_like(each) for each in scales]
    for block, rows in ((0, slice(None)), *((1, part) for part in _OWN_PARTS)):
        misfit = (step.residuals[block] * scales[block] * (sigmas / revised)[by_block[block]])[:, rows] ** 2
        freedom = step.redundancy[block][:, rows].sum(axis=1) + _OUTLIER_FREEDOM
        excess = (misfit.sum(axis=1) + _OUTLIER_FREEDOM) / freedom
        widened[block][:, rows] = np.sqrt(np.maximum(excess / 1.5, 1))[:, None]
    return revised, widened

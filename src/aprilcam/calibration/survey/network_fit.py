"""Solves a network.

The squares are eliminated first, which leaves one dense system of a few terms a view. The leverages that the
deviations need, and the markers' covariance, come from the same factors.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.priors import Prior
from aprilcam.calibration.reweighting import Deviations, converge
from aprilcam.calibration.squares import SIZE, SLOPE_X, YAW
from aprilcam.calibration.survey.network import OWN, Network, Rows
from aprilcam.geometry.plane import Indices, Points, Reals, as_points

# A sighting's corners; then a square's place, its size and its slope.
_OUTLIERS = ((0, slice(None)), (1, slice(0, SIZE)), (1, slice(SIZE, SLOPE_X)), (1, slice(SLOPE_X, YAW)))


class _Elimination:
    def __init__(self, blocks: list[Rows], lone_rows: tuple[Reals, Reals], all_sigmas: list[Reals]) -> None:
        """The last block has a row of each square, and the last deviations are those of `lone_rows`."""
        lone_residuals, lone = lone_rows[0] / all_sigmas[-1], lone_rows[1] / all_sigmas[-1][:, None]
        count = len(blocks[-1].squares)
        size = lone.shape[1]
        own_normal, own_gradient = np.zeros((count, OWN, OWN)), np.zeros((count, OWN))
        mixed, normal, gradient = np.zeros((count, size, OWN)), lone.T @ lone, lone.T @ lone_residuals
        weighted = []
        for rows, sigmas in zip(blocks, all_sigmas, strict=False):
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
        self.shared: Reals = -self.covariance @ gradient
        self.own: Reals = (
            -np.einsum("nij,nj->ni", self.own_inverse, own_gradient) - self.absorbed @ self.shared
        )
        self.length = float(np.sqrt(abs(self.shared @ gradient)))
        volume = np.linalg.slogdet(own_normal)[1].sum() + np.linalg.slogdet(normal)[1]

        across = -(flat @ self.covariance).reshape(self.absorbed.shape)
        own_covariance = self.own_inverse - across @ self.absorbed.transpose(0, 2, 1)
        self.residuals: list[Reals] = []
        self.redundancy: list[Reals] = []
        for rows, both, residuals in weighted:
            side = across[rows.squares[:, None], :, rows.columns]
            corner = self.covariance[rows.columns[:, :, None], rows.columns[:, None]]
            covariance = np.block([[own_covariance[rows.squares], side.transpose(0, 2, 1)], [side, corner]])
            move = np.hstack([self.own[rows.squares], self.shared[rows.columns]])
            self.residuals.append(residuals + np.einsum("nrc,nc->nr", both, move))
            self.redundancy.append((1 - (both @ covariance * both).sum(axis=2)).clip(0))
        self.residuals.append(lone_residuals + lone @ self.shared)
        self.redundancy.append((1 - (lone @ self.covariance * lone).sum(axis=1)).clip(0))
        misfit = sum((each**2).sum() for each in self.residuals)
        self.log_evidence = float(-(misfit + volume) / 2 - sum(np.log(each).sum() for each in all_sigmas))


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
    groups = [network.corner_groups, network.own_groups, network.shared_groups]
    deviations = Deviations([Prior(*prior[:2]) for prior in network.priors], groups, _OUTLIERS)

    def solve(shared: Reals, own: Reals, corner_sigma_px: float | None) -> _Elimination:
        corners, sigmas = network.corner_rows(shared, own), deviations.of_rows()
        if corner_sigma_px:
            # A tag that has moved between views is far off from the start, and must not pull the rest.
            errors = np.sqrt((corners.residuals**2).mean(axis=1, keepdims=True))
            sigmas[0] = corner_sigma_px * np.maximum(errors / (3 * np.median(errors) + 1), np.ones(8))
        return _Elimination([corners, network.own_rows(shared, own)], network.shared_rows(shared), sigmas)

    cameras = network.view_columns[:, : term.COUNT]
    shared, own, step = converge(solve, (shared, own), deviations, cameras, tolerance)
    errors = np.sqrt((network.corner_rows(shared, own).residuals ** 2).mean(axis=1) * 2)
    log_evidence = step.log_evidence + deviations.log_likelihood()
    if not np.isfinite(errors.sum() + log_evidence):
        return None
    return NetworkFit(network, shared, own, errors, log_evidence, step)

"""Gauss-Newton steps that also find the standard deviation of each group of rows, and widen outliers'."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.priors import FIXED, Prior
from aprilcam.geometry.plane import Indices, Reals

_MOST_STEPS = 60
_LONGEST_STEP = np.full(term.COUNT, np.inf)
_LONGEST_STEP[[term.SCALE, term.ROLL, term.TILT_X, term.TILT_Y, term.FOCAL]] = 0.25
_LONGEST_STEP[[term.CENTRE_X, term.CENTRE_Y, term.K1, term.K2, term.K3]] = 0.08
# The first steps use these large corner deviations, because the start is far from the solution.
_FIRST_CORNER_SIGMAS_PX = (3.0, 1.0, 0.3)
# Student's t, so that one curled or misplaced marker, or one lifted robot, does not bend the lens.
_OUTLIER_FREEDOM = 4.0


class Step(Protocol):
    """One linear solve. Residuals are those expected after it, in standard deviations, by block of rows."""

    shared: Reals
    own: Reals
    length: float
    log_evidence: float
    residuals: list[Reals]
    redundancy: list[Reals]


AnyStep = TypeVar("AnyStep", bound=Step)


class Deviations:
    def __init__(
        self,
        priors: Sequence[Prior],
        groups: list[Indices],
        outliers: Sequence[tuple[int, slice]],
        most_prior_rows: float = FIXED,
    ) -> None:
        """`groups` index the priors, for each row of each block. `outliers` name rows that fail together.

        `most_prior_rows` caps the influence of a prior whose deviation is far larger than the residuals show.
        """
        self._cap = most_prior_rows
        self._usual, self._strength, sets, uses = np.array(priors).T
        self._sets_quality, self._uses_quality = sets > 0, uses > 0
        self._groups, self._outliers = groups, outliers
        self._scales = [np.ones(each.shape) for each in groups]
        self.sigmas: Reals = self._usual

    def of_rows(self) -> list[Reals]:
        return [self.sigmas[each] * scales for each, scales in zip(self._groups, self._scales, strict=True)]

    def revise(self, step: Step) -> float:
        """Each group's squared residuals over its redundancy. Returns the largest change, as a log."""
        groups, residuals, redundancy = (
            np.concatenate([each.ravel() for each in blocks])
            for blocks in (self._groups, step.residuals, step.redundancy)
        )
        before, strength = self.sigmas, self._strength
        squared = np.bincount(groups, residuals**2) * before**2
        squared += np.minimum(strength * self._expected() ** 2, (strength + self._cap) * before**2)
        self.sigmas = np.sqrt(squared / (np.bincount(groups, redundancy.clip(0)) + strength))
        for block, rows in self._outliers:
            scales = self._scales[block][:, rows]
            gains = (before / self.sigmas)[self._groups[block][:, rows]]
            misfits = ((step.residuals[block][:, rows] * scales * gains) ** 2).sum(axis=1)
            freedom = step.redundancy[block][:, rows].sum(axis=1) + _OUTLIER_FREEDOM
            scales[:] = np.sqrt(np.maximum((misfits + _OUTLIER_FREEDOM) / freedom / 1.5, 1))[:, None]
        return float(np.abs(np.log(self.sigmas / before)).max())

    def log_likelihood(self) -> float:
        """Of the deviations, under their priors."""
        ratios = (self._expected() / self.sigmas) ** 2
        near = np.minimum(ratios, 1 + self._cap / self._strength)
        penalties = self._strength * (near - np.log(near) - 1) + self._cap * np.log(ratios / near)
        return float(-penalties.sum() / 2)

    def _expected(self) -> Reals:
        """The priors' deviations, with the unmeasurable ones scaled by the set-up's quality."""
        logs = np.log(self.sigmas / self._usual)[self._sets_quality].clip(max=0)
        expected: Reals = (
            np.where(self._uses_quality, np.exp(logs.sum() / max(len(logs), 1)), 1) * self._usual
        )
        return expected


def converge(
    solve: Callable[[Reals, Reals, float | None], AnyStep],
    start: tuple[Reals, Reals],
    deviations: Deviations,
    camera_columns: Indices,
    tolerance: float,
) -> tuple[Reals, Reals, AnyStep]:
    """The shared and own unknowns, and the last step. Raises LinAlgError if the fit diverges.

    `solve` takes the unknowns and, for the first steps, a deviation for every corner.
    """
    (shared, own), first_sigmas = start, list(_FIRST_CORNER_SIGMAS_PX)
    for count in range(_MOST_STEPS):
        step = solve(shared, own, first_sigmas[0] if first_sigmas else None)
        if not np.isfinite(step.length + step.log_evidence):
            raise np.linalg.LinAlgError("the fit diverges")
        excess = max(1.0, np.abs(step.shared[camera_columns] / _LONGEST_STEP).max())
        # Late steps are halved, which stops focal length and height from oscillating against each other.
        late = count >= _MOST_STEPS // 2
        share = (0.5 if late else 1.0) / excess
        shared, own = shared + share * step.shared, own + share * step.own
        if excess > 1 and not late:
            continue
        if first_sigmas:
            first_sigmas.pop(0)
        elif deviations.revise(step) < tolerance and step.length < 10 * tolerance:
            break
    return shared, own, step

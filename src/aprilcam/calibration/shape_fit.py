"""Fits the shutter's readout and each tag's lean to the shapes of the robots' tags.

A rolling shutter shears a tag in step with its speed, and a lean shears it in step with its distance from
the nadir. The fit undoes both and asks that what is left be a square of constant size. Terms that are
thrown away afterwards take up the other causes: the print, the lens's errors and a table that is not flat.
"""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.lean import STEEPEST_SLOPE, Levelling
from aprilcam.geometry.plane import UNIT_SQUARE, Flags, ImageSize, Points, Reals, as_pairs, as_points

# A tag's misshape is five numbers, all as shares of its side.
STRETCH, SIZE, KEYSTONE = slice(0, 2), slice(2, 3), slice(3, 5)
_MEASURES = np.stack([UNIT_SQUARE.conj() / 2, UNIT_SQUARE / 2, np.array([1, -1, 1, -1]) / 4], axis=1)
# A tag's own terms are its slope, its constant misshape, and a stretch that stays put as the tag turns.
_SLOPE, _CONSTANT, _LOCAL = slice(0, 2), slice(2, 7), slice(7, 9)
_OWN_TERMS, _PLACE_TERMS, _FIELD_TERMS = 9, 18, 22
_SLOPE_SIGMA, _PRINT_SIGMA, _FIELD_SIGMA = 0.15, 0.0007, 0.003
READOUT_SIGMA_S = 0.04
_STEP = 1e-5
_ITERATIONS = 4
# Errors of neighbouring samples are alike, so they count for less than their number.
_CORRELATION_GAIN = 1.5


@dataclass(frozen=True)
class Shapes:
    """By tag, then by sample, then by corner. The floor is measured from the nadir."""

    floor: Points
    velocities: Points  # on the floor
    pixels: Points
    seen: Flags  # by tag and sample; the other arrays hold some real sample where this is false
    height: float
    image_size: ImageSize
    corner_sigma_px: float


@dataclass(frozen=True)
class ShapeFit:
    readout: Reals  # across, then down
    readout_covariance: Reals
    slopes: Points
    slope_sigmas: Reals
    misfits: Reals  # by tag: the RMS stretch that is left


class ShapeProblem:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._velocities = shapes.velocities.mean(axis=2, keepdims=True)
        offsets = shapes.pixels - shapes.pixels.mean(axis=2, keepdims=True)
        self._shares_of_picture = as_pairs(offsets) / shapes.image_size
        sides_px = np.abs(offsets).mean(axis=(1, 2)) * 2**0.5
        # The markers show how far from square this camera and printer leave a tag that lies still.
        self._floors = (shapes.corner_sigma_px / (2 * sides_px)).clip(2e-4)
        count = len(shapes.floor)
        self._own_sigmas = np.empty((count, _OWN_TERMS))
        self._own_sigmas[:] = np.hypot(self._floors, _PRINT_SIGMA)[:, None]
        self._own_sigmas[:, _SLOPE], self._own_sigmas[:, _LOCAL] = _SLOPE_SIGMA, 2 * _PRINT_SIGMA
        self._own_sigmas[:, _CONSTANT][:, SIZE] = 100
        self._own_sigmas[:, _CONSTANT][:, KEYSTONE] = self._floors[:, None]
        self._design = self._linear_terms()
        self._own, self._shared = np.zeros((count, _OWN_TERMS)), np.zeros(2 + _FIELD_TERMS)
        sizes = self._misshapes(np.zeros(2), np.zeros(count, np.complex128))[..., SIZE]
        self._own[:, _CONSTANT][:, SIZE] = np.median(sizes, axis=1)
        self._sigmas = np.full((*shapes.seen.shape, 5), 0.002)

    def _linear_terms(self) -> Reals:
        """Tag x sample x misshape x (own terms, readout, field); the slope's and readout's are left zero."""
        floor = self._shapes.floor
        design = np.zeros((*floor.shape[:2], 5, _OWN_TERMS + 2 + _FIELD_TERMS))
        design[..., _CONSTANT] = -np.eye(5)
        turns = np.exp(-2j * np.angle(floor @ _MEASURES[:, 0]))
        design[..., STRETCH, _LOCAL] = np.stack([as_pairs(turns), as_pairs(1j * turns)], axis=-1)
        places = (self._shapes.pixels.mean(axis=2) * 2 - complex(*self._shapes.image_size)) / max(
            self._shapes.image_size
        )
        x, y = places.real, places.imag
        powers = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
        by_field = np.zeros((*floor.shape[:2], 5, 3))
        by_field[..., :2], by_field[..., SIZE, 2] = design[..., _LOCAL], 2
        design[..., -_PLACE_TERMS:] = (by_field[..., None] * powers[:, :, None, None]).reshape(
            *by_field.shape[:3], -1
        )
        # A tag that turns while it is read comes out bent, and how much of that a detector takes for
        # keystone is its own affair. So that part is left free, and only a lean's keystone counts.
        edges = floor @ _MEASURES[:, 0]
        turn_rates = (self._shapes.velocities @ _MEASURES[:, 0] / edges).imag
        bends = turn_rates * np.abs(self._shares_of_picture).max(axis=(2, 3)) * READOUT_SIGMA_S / _FIELD_SIGMA
        headings = edges / np.abs(edges)
        ways = np.stack([headings, 1j * headings, headings.conj(), 1j * headings.conj()], axis=-1)
        design[..., KEYSTONE, -_FIELD_TERMS:-_PLACE_TERMS] = as_pairs(ways * bends[..., None]).swapaxes(2, 3)
        return design

    def _misshapes(self, readout: Reals, slopes: Points) -> Reals:
        shapes = self._shapes
        floor = shapes.floor - self._velocities * (self._shares_of_picture @ readout)
        measures = Levelling.of(slopes[:, None]).apply(floor, shapes.height) @ _MEASURES
        edges = measures[..., :1]
        shares = as_pairs(measures[..., 1:] / edges)
        return np.concatenate([shares[..., 0, :], np.log(np.abs(edges)), shares[..., 1, :]], axis=-1)

    def solve(self, readout: Reals, readout_sigmas: Reals, iterations: int = _ITERATIONS) -> ShapeFit:
        """The arguments are the readout's prior. Each call goes on from the last one's result."""
        means = np.append(readout, np.zeros(_FIELD_TERMS))
        sigmas = np.append(readout_sigmas, np.full(_FIELD_TERMS, _FIELD_SIGMA))
        self._shared[:2] = readout
        for _ in range(iterations):
            residuals, covariance, slope_variances = self._step(means, sigmas)
            self._reweigh(residuals)
        seen = self._shapes.seen
        squares = (residuals[..., STRETCH] ** 2).sum(axis=2)
        return ShapeFit(
            self._shared[:2].copy(),
            covariance[:2, :2],
            as_points(self._own[:, _SLOPE]),
            np.sqrt(slope_variances),
            np.sqrt((squares * seen).sum(axis=1) / seen.sum(axis=1)),
        )

    def _step(self, means: Reals, sigmas: Reals) -> tuple[Reals, Reals, Reals]:
        """Gauss-Newton, with each tag's own terms eliminated first."""
        own, shared, design, count = self._own, self._shared, self._design, len(self._own)
        readout, slopes = shared[:2], as_points(own[:, _SLOPE])
        misshapes = self._misshapes(readout, slopes)
        for axis, (unit, step) in enumerate(zip((1, 1j), np.eye(2) * _STEP, strict=True)):
            design[..., axis] = (self._misshapes(readout, slopes + unit * _STEP) - misshapes) / _STEP
            design[..., _OWN_TERMS + axis] = (self._misshapes(readout + step, slopes) - misshapes) / _STEP
        terms = np.hstack([own, np.tile(shared, (count, 1))])
        terms[:, _SLOPE] = terms[:, _OWN_TERMS : _OWN_TERMS + 2] = 0
        design = design.reshape(count, -1, terms.shape[1])
        residuals = misshapes.reshape(count, -1, 1) + design @ terms[..., None]
        weights = self._shapes.seen[..., None] / (self._sigmas * _CORRELATION_GAIN)
        rows = np.concatenate([design, residuals], axis=2) * weights.reshape(count, -1, 1)
        normal = rows.transpose(0, 2, 1) @ rows

        own_covariances = np.linalg.inv(
            normal[:, :_OWN_TERMS, :_OWN_TERMS] + np.eye(_OWN_TERMS) / self._own_sigmas[:, None] ** 2
        )
        coupling = normal[:, :_OWN_TERMS, _OWN_TERMS:].copy()
        coupling[..., -1] += own / self._own_sigmas**2
        absorbed = own_covariances @ coupling
        reduced = (normal[:, _OWN_TERMS:, _OWN_TERMS:] - coupling.transpose(0, 2, 1) @ absorbed).sum(axis=0)
        covariance = np.linalg.inv(reduced[:-1, :-1] + np.diag(sigmas**-2))
        shared_step = -covariance @ (reduced[:-1, -1] + (shared - means) / sigmas**2)
        own_step = -absorbed @ np.append(shared_step, 1)
        shared += shared_step
        own += own_step
        own[:, _SLOPE] = own[:, _SLOPE].clip(-STEEPEST_SLOPE, STEEPEST_SLOPE)

        residuals += design @ np.hstack([own_step, np.tile(shared_step, (count, 1))])[..., None]
        by_shared = absorbed[:, _SLOPE, :-1]
        variances = own_covariances[:, _SLOPE, _SLOPE] + by_shared @ covariance @ by_shared.transpose(0, 2, 1)
        return residuals.reshape(misshapes.shape), covariance, np.trace(variances, axis1=1, axis2=2)

    def _reweigh(self, residuals: Reals) -> None:
        """Each tag's deviations are its own scatter, so one that is carried or rocks counts for little."""
        seen = self._shapes.seen[..., None]
        counts = seen.sum(axis=1, keepdims=True)
        for part in (STRETCH, SIZE, KEYSTONE):
            squares = (residuals[..., part] ** 2).mean(axis=2, keepdims=True)
            # Clipping keeps a few wild samples from hiding the rest.
            typical = np.minimum(
                squares, 9 * np.median(self._sigmas[..., part], axis=(1, 2), keepdims=True) ** 2
            )
            scatter = (typical * seen).sum(axis=1, keepdims=True) / np.maximum(counts - 2, 1)
            variances = scatter + (self._floors[:, None, None] ** 2) * (1 + 16 / counts)
            self._sigmas[..., part] = np.sqrt(variances + squares / 4)

"""How far a table that sags or bows lies from the plane z = 0, which is at its markers' mean height.

Heights are lifts: shares of the camera's height, which the picture shows whether or not that is known.
"""

import numpy as np
from pydantic import ConfigDict, Field

from aprilcam.calibration.priors import Prior
from aprilcam.geometry.plane import Points, Reals, as_points
from aprilcam.model.records import Record

# Usual sizes of the terms of `basis`: a few millimetres under a camera at an ordinary height.
TERM_PRIORS = [Prior(sigma) for sigma in (0.003, 0.002, 0.003, 0.002, 0.002, 0.004)]
TERMS = len(TERM_PRIORS)
# Nothing is known of the table beyond its markers, so the shape is not continued far past them.
REACH = 1.2


class TableShape(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    # The box round the markers.
    centre: tuple[float, float]
    half_size: tuple[float, float]
    terms: tuple[float, ...] = Field(default=(0.0,) * TERMS, min_length=TERMS, max_length=TERMS)
    # Each term's mean at the markers, which `basis` takes off.
    means: tuple[float, ...] = Field(default=(0.0,) * TERMS, min_length=TERMS, max_length=TERMS)
    covariance: tuple[tuple[float, ...], ...] = ()  # of each term with the camera's terms, then with these

    @staticmethod
    def under(markers: Points) -> "TableShape":
        low, high = np.percentile([markers.real, markers.imag], [0, 100], axis=1)
        box = TableShape(centre=((low + high) / 2).tolist(), half_size=((high - low) / 2).tolist())
        return box.model_copy(update={"means": tuple(box.basis(markers).mean(axis=0).tolist())})

    def basis(self, points: Points) -> Reals:
        """Along a new last axis: a sag each way, a twist, and how each sag varies from side to side."""
        x = np.maximum(np.minimum((points.real - self.centre[0]) / self.half_size[0], REACH), -REACH)
        y = np.maximum(np.minimum((points.imag - self.centre[1]) / self.half_size[1], REACH), -REACH)
        along, across = x * x - 1 / 3, y * y - 1 / 3
        shapes = np.stack([along, x * y, across, along * y, across * x, along * across], axis=-1)
        return np.asarray(shapes - self.means)

    def lifts(self, points: Points) -> Reals:
        lifts: Reals = self.basis(points) @ self.terms
        return lifts

    def _slope_basis(self, points: Points) -> Reals:
        return np.stack([self.basis(points + at) - self.basis(points - at) for at in (0.5, 0.5j)], axis=-2)

    def slopes(self, points: Points) -> Points:
        """In lifts a centimetre."""
        return as_points(self._slope_basis(points) @ self.terms)

    def slope_covariances(self, points: Points) -> Reals:
        """N x 2 x 2, of the slope in lifts a centimetre."""
        by_term = self._slope_basis(points)
        covariances: Reals = by_term @ np.array(self.covariance)[:, -TERMS:] @ by_term.transpose(0, 2, 1)
        return covariances

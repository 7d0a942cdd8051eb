"""Where a surveyed field's origin and north are."""

from collections.abc import Mapping

import numpy as np

from aprilcam.calibration.survey.selection import ORIGIN_TAG
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import Points
from aprilcam.model.tags import TagId

_NEARLY_SQUARE_RAD = np.radians(8)
_AT_A_CORNER = 0.04  # of the field's diagonal


def frame_of(places: Mapping[TagId, complex], first_view: CameraModel) -> tuple[complex, complex]:
    """The turn and then the shift that bring the places into the world."""
    points = np.array(list(places.values()))
    lens = first_view.lens
    below, above = first_view.to_world(complex(lens.cx, lens.cy) + np.array([1j, -1j]))
    upright = 1j * abs(above - below) / (above - below)
    turn = complex(upright * _squaring(points * upright))
    origin = places[ORIGIN_TAG] * turn if ORIGIN_TAG in places else _box(points * turn).mean()
    return turn, complex(-origin)


def _box(points: Points) -> Points:
    west, east, south, north = points.real.min(), points.real.max(), points.imag.min(), points.imag.max()
    return np.array([west + 1j * south, east + 1j * south, east + 1j * north, west + 1j * north])


def _squaring(points: Points) -> complex:
    """The turn that gives the smallest bounding box: up to 45 degrees for a rectangle, else only a little."""
    angles = np.radians(np.arange(-45, 45, 0.02))
    turns = np.exp(1j * angles)
    areas = np.array([np.ptp((turned := points * turn).real) * np.ptp(turned.imag) for turn in turns])
    best = int(areas.argmin())
    box = _box(points * turns[best])
    gaps = np.abs(box[:, None] - points * turns[best]).min(axis=1)
    if gaps.max() < _AT_A_CORNER * abs(box[2] - box[0]):
        return complex(turns[best])
    near = (np.abs(angles) < _NEARLY_SQUARE_RAD).nonzero()[0]
    best = near[areas[near].argmin()]
    return complex(turns[best]) if near[0] < best < near[-1] else 1

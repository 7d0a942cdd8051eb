"""A first, rough layout: each view is straightened alone, and the views are then laid over one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.priors import Prior
from aprilcam.calibration.squares import level_corners, level_squares
from aprilcam.calibration.survey.network import HELD, VIEW_TERMS, Kind, Network
from aprilcam.calibration.survey.network_fit import fit_network
from aprilcam.calibration.survey.views import SquareId, View
from aprilcam.geometry.plane import Points, Reals

USUAL_SIZE_CM = 5.0
_VIEWS_AT_ONCE = 12
# Loose, since it is not yet known which still tags are alike.
_STILL = Kind("still", size_scatter=Prior(0.05), size=(USUAL_SIZE_CM, HELD))
MOVING = Kind("moving", Prior(0.001, 1), Prior(0.003, 1), Prior(0.01), slope=Prior(0.04))


@dataclass(frozen=True)
class Sketch:
    """One view in a world of its own."""

    vector: Reals
    corners: dict[SquareId, Points]

    def moved(self, gain: complex, shift: complex) -> "Sketch":
        corners = {square: gain * each + shift for square, each in self.corners.items()}
        return Sketch(moved_view(self.vector, gain, shift), corners)


def moved_view(vector: Reals, gain: complex, shift: complex) -> Reals:
    """The same picture, of a world that was scaled, turned and shifted."""
    moved = vector.copy()
    aim = gain * complex(vector[term.AIM_X], vector[term.AIM_Y]) + shift
    tilt = gain / abs(gain) * complex(vector[term.TILT_Y], vector[term.TILT_X])
    moved[[term.AIM_X, term.AIM_Y, term.TILT_Y, term.TILT_X]] = aim.real, aim.imag, tilt.real, tilt.imag
    moved[[term.SCALE, term.ROLL]] += -np.log(abs(gain)), np.angle(gain)
    return moved


def squares_at(corners: Points) -> Reals:
    """The terms of level squares on the floor, with these N x 4 corners."""
    return np.column_stack([level_squares(corners), np.zeros(len(corners))])


def sketch_views(views: Sequence[View], optics: Optics) -> tuple[list[Sketch], float] | None:
    """One camera's views, and the log evidence for this kind of lens."""
    sketches, log_evidence = [], 0.0
    for batch in np.array_split(np.arange(len(views)), -(-len(views) // _VIEWS_AT_ONCE)):
        if (found := _sketch_together([views[at] for at in batch], optics)) is None:
            return None
        sketches += found[0]
        log_evidence += found[1]
    lens = np.median([sketch.vector[term.FOCAL :] for sketch in sketches], axis=0)
    for sketch in sketches:
        sketch.vector[term.FOCAL :] = lens
    return sketches, log_evidence


def _sketch_together(views: list[View], optics: Optics) -> tuple[list[Sketch], float] | None:
    vectors = np.zeros((len(views), VIEW_TERMS))
    vectors[:, : term.COUNT] = optics.usual()
    apart: list[View] = []
    kinds: dict[SquareId, Kind] = {}
    starts = []
    for at, view in enumerate(views):
        pixels = np.array([seen.corners for seen in view.squares.values()])
        still = [square.moment is None for square in view.squares]
        scale = np.median(np.abs(pixels[:, 0] - pixels[:, 1])[still]) / USUAL_SIZE_CM
        vectors[at, term.SCALE] = np.log(scale)
        starts.append(squares_at((pixels - optics.middle).conj() / scale))
        # Only a carried camera has several views, and all of its squares are still ones.
        names = [SquareId(square.tag, float(at)) if at else square for square in view.squares]
        apart.append(View(view.camera, dict(zip(names, view.squares.values(), strict=True))))
        for name, is_still in zip(names, still, strict=True):
            kinds[name] = _STILL if is_still else MOVING._replace(name=name.tag, height=(0, priors.ZERO))
    network = Network({views[0].camera: optics}, apart, kinds, dict(enumerate(vectors)))
    fit = fit_network(network, vectors, np.vstack(starts), tolerance=0.25)
    if fit is None:
        return None
    corners = iter(level_corners(fit.own))
    pairs = zip(views, fit.vectors, strict=True)
    return [
        Sketch(vector, {square: next(corners) for square in view.squares}) for view, vector in pairs
    ], fit.log_evidence

"""The least-squares problem: one camera, and a square in the world for every sighting.

Shared terms are the camera's, then a log size for each kind of tag. Each square has terms of its own,
and rows of its own: eight corner coordinates, then its place, its size and its slope.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.evidence import Sighting, corners_of
from aprilcam.calibration.parameters import nudged, slopes
from aprilcam.calibration.priors import Belief, CameraBeliefs
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, UNIT_SQUARE, Points, Reals, as_pairs, as_points

X, Y, SIZE, SLOPE_X, SLOPE_Y, YAW = range(6)
CORNER_ROWS, PLACE_ROWS, SIZE_ROW, SLOPE_ROWS = slice(0, 8), slice(8, 10), slice(10, 11), slice(11, 13)
ROWS = 13


@dataclass(frozen=True)
class Square:
    sighting: Sighting
    kind: Hashable  # squares of one kind have one size
    is_marker: bool
    place: complex | None
    size_cm: float | None = None  # only a declared size that is believed
    place_belief: Belief = priors.SURVEY_CM
    size_belief: Belief = priors.MARKER_SIZE_SCATTER


@dataclass(frozen=True)
class Linearised:
    """Residuals and their derivatives; `shared` rows involve no square."""

    residuals: Reals  # N x ROWS
    by_shared: Reals  # N x ROWS x G
    by_own: Reals  # N x ROWS x 6
    shared_residuals: Reals
    shared_by_shared: Reals


class Bundle:
    def __init__(self, camera: CameraBeliefs, squares: Sequence[Square]) -> None:
        self.camera = camera
        self.optics = camera.optics
        self.squares = squares
        self.corners = corners_of(tuple(square.sighting for square in squares))
        self.heights = np.array([square.sighting.z or 0.0 for square in squares])
        self._raised = np.outer(self.heights.repeat(4), (0, 0, 1))
        self._places = as_pairs([square.place or 0j for square in squares])
        self._flaws = np.stack([_outward(self.corners), _lengthways(self.corners)]).reshape(2, -1)
        declared = {square.kind: square.size_cm for square in squares}
        self._kinds = np.array([list(declared).index(square.kind) for square in squares])
        self._declared = np.log([size or 1.0 for size in declared.values()])
        self._group_rows([priors.DECLARED_SIZE if size else priors.UNKNOWN for size in declared.values()])

    def _group_rows(self, kind_beliefs: list[Belief]) -> None:
        """Rows of one group share a standard deviation."""
        shared = [*self.camera.beliefs(), *kind_beliefs]
        numbers: dict[tuple[Hashable, Belief], int] = {key: key[0] for key in enumerate(shared)}
        self.groups = np.zeros((len(self.squares), ROWS), np.intp)
        for groups, square in zip(self.groups, self.squares, strict=True):
            marker = square.is_marker
            for rows, belief in (
                (CORNER_ROWS, priors.CORNER_PX),
                (PLACE_ROWS, priors.UNKNOWN if square.place is None else square.place_belief),
                (SIZE_ROW, square.size_belief),
                (SLOPE_ROWS, priors.MARKER_SLOPE if marker else priors.OTHER_SLOPE),
            ):
                groups[rows] = numbers.setdefault(((marker, rows.start), belief), len(numbers))
        self.usual_sigmas, self.firmness, shows, follows = np.array([belief for _, belief in numbers]).T
        self._shows_care, self._follows_care = shows > 0, follows > 0

    def expected_sigmas(self, sigmas: Reals) -> Reals:
        """The usual deviations, less for a set-up whose measurable flaws are small."""
        care = np.exp(np.log(sigmas / self.usual_sigmas)[self._shows_care].clip(max=0).mean())
        expected: Reals = np.where(self._follows_care, care, 1) * self.usual_sigmas
        return expected

    def start(self, camera: Reals) -> tuple[Reals, Reals]:
        """Shared and own terms that put every square where this camera sees it."""
        floor = self.optics.camera(camera).to_world(self.corners, self.heights[:, None])
        # A corner past the reach of a half-fitted lens starts where a plain one would put it.
        plain = camera.copy()
        plain[term.K1 : term.P2 + 1] = 0
        unbent = term.Optics(self.optics.image_size).camera(plain)
        lost = np.isnan(floor).any(axis=1, keepdims=True)
        floor = np.where(lost, unbent.to_world(self.corners, self.heights[:, None]), floor)
        centres, fronts, lefts = (floor @ CENTRE_FRONT_LEFT).T
        edges = (fronts - 1j * lefts) / 2
        own = np.zeros((len(self.squares), 6))
        own[:, [X, Y]], own[:, SIZE], own[:, YAW] = as_pairs(centres), np.log(np.abs(edges)), np.angle(edges)
        sizes = np.bincount(self._kinds, own[:, SIZE]) / np.bincount(self._kinds)
        return np.concatenate([camera, sizes]), own

    def linearise(self, shared: Reals, own: Reals) -> Linearised:
        cameras, count = nudged(shared[: term.COUNT]), len(own)
        world = self._world_corners(nudged(own))
        by_camera = self._corner_errors(cameras, world[0])
        by_own = np.zeros((count, ROWS, 6))
        by_own[:, CORNER_ROWS] = slopes(self._corner_errors(cameras[:1], world))
        by_own[:, PLACE_ROWS.start :, :YAW] = np.eye(YAW)
        by_shared = np.zeros((count, ROWS, len(shared)))
        by_shared[:, CORNER_ROWS, : term.COUNT] = slopes(by_camera)
        by_shared[np.arange(count), SIZE_ROW.start, term.COUNT + self._kinds] = -1
        residuals = np.hstack([by_camera[0], own[:, :YAW]])
        residuals[:, PLACE_ROWS] -= self._places
        residuals[:, SIZE_ROW.start] -= shared[term.COUNT + self._kinds]

        vectors = nudged(shared)
        sizes = vectors[:, term.COUNT :] - self._declared - vectors[:, term.PRINT_SCALE, None]
        departures = np.hstack([self.camera.departures(vectors[:, : term.COUNT]), sizes])
        return Linearised(residuals, by_shared, by_own, departures[0], slopes(departures))

    def _world_corners(self, own: Reals) -> Reals:
        """With z relative to each square's centre."""
        offsets = np.exp(own[..., SIZE, None] + 1j * own[..., YAW, None]) * UNIT_SQUARE
        flat = as_points(own[..., X : Y + 1])[..., None] + offsets
        rise = offsets.real * own[..., SLOPE_X, None] + offsets.imag * own[..., SLOPE_Y, None]
        corners = np.stack([flat.real, flat.imag, rise], axis=-1)
        return corners.reshape(len(own), -1, 3)

    def _corner_errors(self, cameras: Reals, world: Reals) -> Reals:
        stretch = np.ones((len(cameras), 1, 3))
        stretch[:, 0, 2] = slope_unit(cameras[:, term.FOCAL])
        world = world * stretch + self._raised
        flaws = cameras[:, [term.EDGE_BIAS, term.PRINT_STRETCH]] @ self._flaws
        errors = self.optics.project(cameras, world) + flaws - self.corners.ravel()
        return as_pairs(errors).reshape(len(errors), -1, 8)


def slope_unit(focals: Reals) -> Reals:
    """A slope shows more to a wide lens, so its unit shrinks with the focal length.

    Otherwise the fit would bring the camera down to the table to let slopes explain every flaw in the
    corners. The unit levels off for long lenses, or the camera would fly away for the same reason.
    """
    ratios = np.exp(focals - term.USUAL_FOCAL)
    units: Reals = ratios / (1 + (ratios / 2) ** 4) ** 0.25
    return units


def _lengthways(corners: Points) -> Points:
    """How each corner moves as a tag grows longer and narrower."""
    _, fronts, lefts = (corners @ CENTRE_FRONT_LEFT).T[..., None]
    shifts: Points = (fronts * UNIT_SQUARE.real - lefts * UNIT_SQUARE.imag) / 2
    return shifts


def _outward(corners: Points) -> Points:
    """How each corner moves when every edge moves out by a pixel."""
    onward = np.roll(corners, -1, axis=1) - corners
    onward /= np.abs(onward)
    back = -np.roll(onward, 1, axis=1)
    shifts: Points = -(onward + back) / np.abs((onward.conj() * back).imag)
    return shifts

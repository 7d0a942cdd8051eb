"""The least-squares problem: one camera, and a square in the world for every sighting.

The `shared` unknowns are the camera's terms, a log size for each kind of tag, and the table's shape if it
is fitted. Each square has six `own` unknowns, and ROWS residuals: eight corner coordinates, then its place,
its size and its slope.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.inputs import Sighting, corners_of
from aprilcam.calibration.parameters import derivatives, perturbed
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.table_shape import TERM_SIGMAS, TableShape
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
    size_cm: float | None = None  # the declared size, if the measured one agrees with it
    place_prior: Prior = priors.SURVEY_CM
    size_prior: Prior = priors.MARKER_SIZE_SCATTER
    slope_prior: Prior | None = None  # in place of the usual one


@dataclass(frozen=True)
class Linearised:
    """Residuals and their derivatives; N squares, G shared unknowns, S rows that involve no square."""

    residuals: Reals  # N x ROWS
    by_shared: Reals  # N x ROWS x G
    by_own: Reals  # N x ROWS x 6
    shared_residuals: Reals  # S
    shared_by_shared: Reals  # S x G


class Bundle:
    def __init__(
        self, camera: CameraPriors, squares: Sequence[Square], table: TableShape | None = None
    ) -> None:
        self.camera, self.table = camera, table
        self.optics = camera.optics
        self.squares = squares
        self.corners = corners_of(tuple(square.sighting for square in squares))
        self.heights = np.array([square.sighting.z or 0.0 for square in squares])
        self._raised = np.outer(self.heights.repeat(4), (0, 0, 1))
        self._places = as_pairs([square.place or 0j for square in squares])
        self._bias_directions = np.stack([outward(self.corners), lengthways(self.corners)]).reshape(2, -1)
        declared = {square.kind: square.size_cm for square in squares}
        self._kinds = np.array([list(declared).index(square.kind) for square in squares])
        self._declared = np.log([size or 1.0 for size in declared.values()])
        self.table_terms = slice(term.COUNT + len(declared), None)
        kind_priors = [priors.DECLARED_SIZE if size else priors.UNKNOWN for size in declared.values()]
        self._group_rows(kind_priors + [Prior(sigma) for sigma in TERM_SIGMAS if table])

    def _group_rows(self, other_priors: list[Prior]) -> None:
        """Rows of one group share a standard deviation."""
        shared = [*self.camera.priors(), *other_priors]
        numbers: dict[tuple[Hashable, Prior], int] = {key: key[0] for key in enumerate(shared)}
        self.groups = np.zeros((len(self.squares), ROWS), np.intp)
        for groups, square in zip(self.groups, self.squares, strict=True):
            marker = square.is_marker
            for rows, prior in (
                (CORNER_ROWS, priors.CORNER_PX),
                (PLACE_ROWS, priors.UNKNOWN if square.place is None else square.place_prior),
                (SIZE_ROW, square.size_prior),
                (SLOPE_ROWS, square.slope_prior or (priors.MARKER_SLOPE if marker else priors.OTHER_SLOPE)),
            ):
                groups[rows] = numbers.setdefault(((marker, rows.start), prior), len(numbers))
        self.usual_sigmas, self.strength, sets, uses = np.array([prior for _, prior in numbers]).T
        self._sets_quality, self._uses_quality = sets > 0, uses > 0

    def expected_sigmas(self, sigmas: Reals) -> Reals:
        """The priors' deviations, with the unmeasurable ones scaled by the set-up's quality."""
        quality = np.exp(np.log(sigmas / self.usual_sigmas)[self._sets_quality].clip(max=0).mean())
        expected: Reals = np.where(self._uses_quality, quality, 1) * self.usual_sigmas
        return expected

    def start(self, camera: Reals) -> tuple[Reals, Reals]:
        """Shared and own terms that put every square where this camera sees it."""
        floor = self.optics.camera(camera).to_world(self.corners, self.heights[:, None])
        # Where the starting distortion cannot be inverted, start from a lens with none.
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
        return np.concatenate([camera, sizes, self.table.terms if self.table else ()]), own

    def linearise(self, shared: Reals, own: Reals) -> Linearised:
        cameras, count = perturbed(shared[: term.COUNT]), len(own)
        world = self._world_corners(perturbed(own))
        lifts: Reals = np.zeros(world.shape[:2])
        if self.table:
            basis = self.table.basis(as_points(world[..., :2]))
            lifts = basis @ shared[self.table_terms]
        by_camera = self._corner_errors(cameras, world[0], lifts[0])
        by_own = np.zeros((count, ROWS, 6))
        by_own[:, CORNER_ROWS] = derivatives(self._corner_errors(cameras[:1], world, lifts))
        by_own[:, PLACE_ROWS.start :, :YAW] = np.eye(YAW)
        by_shared = np.zeros((count, ROWS, len(shared)))
        by_shared[:, CORNER_ROWS, : term.COUNT] = derivatives(by_camera)
        if self.table:
            by_lift = (
                self._corner_errors(cameras[:1], world[0], lifts[0] + term.PERTURBATION)[0] - by_camera[0]
            )
            by_term = basis[0].reshape(count, 4, -1).repeat(2, axis=1)
            by_shared[:, CORNER_ROWS, self.table_terms] = by_lift[..., None] * by_term / term.PERTURBATION
        by_shared[np.arange(count), SIZE_ROW.start, term.COUNT + self._kinds] = -1
        residuals = np.hstack([by_camera[0], own[:, :YAW]])
        residuals[:, PLACE_ROWS] -= self._places
        residuals[:, SIZE_ROW.start] -= shared[term.COUNT + self._kinds]

        vectors = perturbed(shared)
        sizes = (
            vectors[:, term.COUNT : self.table_terms.start]
            - self._declared
            - vectors[:, term.PRINT_SCALE, None]
        )
        prior_residuals = np.hstack(
            [self.camera.residuals(vectors[:, : term.COUNT]), sizes, vectors[:, self.table_terms]]
        )
        return Linearised(residuals, by_shared, by_own, prior_residuals[0], derivatives(prior_residuals))

    def _world_corners(self, own: Reals) -> Reals:
        """With z relative to each square's centre."""
        offsets = np.exp(own[..., SIZE, None] + 1j * own[..., YAW, None]) * UNIT_SQUARE
        flat = as_points(own[..., X : Y + 1])[..., None] + offsets
        rise = offsets.real * own[..., SLOPE_X, None] + offsets.imag * own[..., SLOPE_Y, None]
        corners = np.stack([flat.real, flat.imag, rise], axis=-1)
        return corners.reshape(len(own), -1, 3)

    def _in_world(self, cameras: Reals, world: Reals, lifts: Reals) -> Reals:
        stretch = np.ones((len(cameras), 1, 3))
        stretch[:, 0, 2] = slope_unit(cameras[:, term.FOCAL])
        world = world * stretch + self._raised
        if self.table:
            world[..., 2] += lifts * self.optics.pose(cameras)[1][:, 2:]
        return world

    def _corner_errors(self, cameras: Reals, world: Reals, lifts: Reals) -> Reals:
        world = self._in_world(cameras, world, lifts)
        biases = cameras[:, [term.EDGE_BIAS, term.PRINT_STRETCH]] @ self._bias_directions
        errors = self.optics.project(cameras, world) + biases - self.corners.ravel()
        return as_pairs(errors).reshape(len(errors), -1, 8)


def slope_unit(focals: Reals) -> Reals:
    """The unit of a square's slope terms, which is proportional to the focal length.

    A slope moves corners more under a wide lens. With a fixed unit, the fit would shorten the focal length
    so that slopes could absorb corner noise. The unit levels off for long lenses to avoid the opposite bias.
    """
    ratios = np.exp(focals - term.USUAL_FOCAL)
    units: Reals = ratios / (1 + (ratios / 2) ** 4) ** 0.25
    return units


def lengthways(corners: Points) -> Points:
    """How each corner moves as a tag grows longer and narrower."""
    _, fronts, lefts = (corners @ CENTRE_FRONT_LEFT).T[..., None]
    shifts: Points = (fronts * UNIT_SQUARE.real - lefts * UNIT_SQUARE.imag) / 2
    return shifts


def outward(corners: Points) -> Points:
    """How each corner moves when every edge moves out by a pixel."""
    onward = np.roll(corners, -1, axis=1) - corners
    onward /= np.abs(onward)
    back = -np.roll(onward, 1, axis=1)
    shifts: Points = -(onward + back) / np.abs((onward.conj() * back).imag)
    return shifts

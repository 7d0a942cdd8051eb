"""The least-squares problem: one camera, and a square in the world for every sighting.

The `shared` unknowns are the camera's terms, a log size for each kind of tag, the table's shape if it
is fitted, and the robots' terms. Each square has six `own` unknowns, and ROWS residuals: eight corner
coordinates, then its place, its size and its slope.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.inputs import corners_of
from aprilcam.calibration.parameters import derivatives, perturbed
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.readout import Readout
from aprilcam.calibration.robot_terms import RobotTerms
from aprilcam.calibration.squares import (
    SIZE,
    SLOPE_X,
    YAW,
    Square,
    lengthways,
    level_corners,
    level_squares,
    outward,
    slope_unit,
    world_corners,
)
from aprilcam.calibration.table_shape import TERM_PRIORS, TERMS, TableShape
from aprilcam.geometry.plane import Reals, as_pairs

CORNER_ROWS, PLACE_ROWS, SIZE_ROW, SLOPE_ROWS = slice(0, 8), slice(8, 10), slice(10, 11), slice(11, 13)
ROWS = 13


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
        self,
        camera: CameraPriors,
        squares: Sequence[Square],
        table: TableShape | None = None,
        readout: Readout = Readout(),  # noqa: B008 (frozen)
    ) -> None:
        self.camera, self.table = camera, table
        self.optics = camera.optics
        self.squares = squares
        self.corners = corners_of(tuple(square.sighting for square in squares))
        self.heights = np.array([square.sighting.z or 0.0 for square in squares])
        self._robots = RobotTerms(squares, readout, self.optics.image_size)
        self._places = as_pairs([square.place or 0j for square in squares])
        self._bias_directions = np.stack([outward(self.corners), lengthways(self.corners)]).reshape(2, -1)
        declared = {square.kind: square.size_cm for square in squares}
        self._kinds = np.array([list(declared).index(square.kind) for square in squares])
        self._declared = np.log([size or 1.0 for size in declared.values()])
        first = term.COUNT + len(declared)
        self.table_terms = slice(first, first + (TERMS if table else 0))
        self._robot_terms = slice(self.table_terms.stop, None)
        kind_priors = [priors.DECLARED_SIZE if size else priors.UNKNOWN for size in declared.values()]
        self._group_rows(kind_priors + (TERM_PRIORS if table else []) + self._robots.priors)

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
        self.priors, self.shared_groups = [prior for _, prior in numbers], np.arange(len(shared))

    def start(self, camera: Reals) -> tuple[Reals, Reals]:
        """Shared and own terms that put every square where this camera sees it."""
        floor = self.optics.camera(camera).to_world(self.corners, self.heights[:, None])
        # Where the starting distortion cannot be inverted, start from a lens with none.
        plain = camera.copy()
        plain[term.K1 : term.P2 + 1] = 0
        unbent = term.Optics(self.optics.image_size).camera(plain)
        lost = np.isnan(floor).any(axis=1, keepdims=True)
        floor = np.where(lost, unbent.to_world(self.corners, self.heights[:, None]), floor)
        own = level_squares(floor)
        own[:, SLOPE_X:YAW] = self._robots.leans
        sizes = np.bincount(self._kinds, own[:, SIZE]) / np.bincount(self._kinds)
        table = self.table.terms if self.table else ()
        return np.concatenate([camera, sizes, table, np.zeros(len(self._robots.priors))]), own

    def linearise(self, shared: Reals, own: Reals) -> Linearised:
        cameras, table, count = perturbed(shared[: term.COUNT]), shared[self.table_terms], len(own)
        by_camera = self._corner_errors(cameras, own[None], table[None])
        by_own = np.zeros((count, ROWS, 6))
        by_own[:, CORNER_ROWS] = derivatives(self._corner_errors(cameras[:1], perturbed(own), table[None]))
        by_own[:, PLACE_ROWS.start :, :YAW] = np.eye(YAW)
        by_shared = np.zeros((count, ROWS, len(shared)))
        by_shared[:, CORNER_ROWS, : term.COUNT] = derivatives(by_camera)
        if self.table:
            by_table = self._corner_errors(cameras[:1], own[None], perturbed(table))
            by_shared[:, CORNER_ROWS, self.table_terms] = derivatives(by_table)
        by_shared[np.arange(count), SIZE_ROW.start, term.COUNT + self._kinds] = -1
        by_shared[:, CORNER_ROWS, self._robot_terms] = self._robots.by_corners
        by_shared[:, SLOPE_ROWS, self._robot_terms] = self._robots.by_slopes
        residuals = np.hstack([by_camera[0], own[:, :YAW]])
        residuals += by_shared[..., self._robot_terms] @ shared[self._robot_terms]
        residuals[:, PLACE_ROWS] -= self._places
        residuals[:, SIZE_ROW.start] -= shared[term.COUNT + self._kinds]
        residuals[:, SLOPE_ROWS] -= self._robots.leans

        vectors = perturbed(shared)
        sizes = vectors[:, term.COUNT : self.table_terms.start] - self._declared
        sizes -= vectors[:, term.PRINT_SCALE, None]
        camera = self.camera.residuals(vectors[:, : term.COUNT])
        prior_residuals = np.hstack([camera, sizes, vectors[:, self.table_terms.start :]])
        return Linearised(residuals, by_shared, by_own, prior_residuals[0], derivatives(prior_residuals))

    def _world_corners(self, cameras: Reals, own: Reals, tables: Reals) -> Reals:
        """B x N x 4 x 3, from stacks of B or of one."""
        ground = np.zeros(4)
        if self.table:
            lifts = (self.table.basis(level_corners(own)) @ tables[:, None, :, None])[..., 0]
            ground = lifts * self.optics.pose(cameras)[1][:, 2, None, None]
        units = slope_unit(cameras[:, term.FOCAL, None, None])
        return world_corners(own, units, ground + self.heights[:, None])

    def _corner_errors(self, cameras: Reals, own: Reals, tables: Reals) -> Reals:
        world = self._world_corners(cameras, own, tables)
        biases = cameras[:, [term.EDGE_BIAS, term.PRINT_STRETCH]] @ self._bias_directions
        pixels = self.optics.project(cameras, world.reshape(len(world), -1, 3))
        return as_pairs(pixels + biases - self.corners.ravel()).reshape(len(pixels), -1, 8)

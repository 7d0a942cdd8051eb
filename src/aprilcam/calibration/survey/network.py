"""The survey's least-squares problem: any number of views, and squares that several of them may see.

The `shared` unknowns are each view's pose, each camera's lens and timing, and each kind's size, slope and
height, and the table's shape if it is fitted. Each square has OWN unknowns,
which priors tie to those of its kind.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.parameters import Optics, derivatives, perturbed
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.squares import (
    SIZE,
    YAW,
    lengthways,
    level_corners,
    outward,
    slope_unit,
    world_corners,
)
from aprilcam.calibration.survey.views import SquareId, View
from aprilcam.calibration.table_shape import TERM_PRIORS, TERMS, TableShape
from aprilcam.geometry.plane import Indices, Reals, as_pairs

Z, OWN = YAW + 1, YAW + 2  # after a square's terms comes its height
_TIED = [*range(YAW), Z]  # those that have priors
POSE_TERMS = term.FOCAL
# After a camera's terms: seconds from its first row to its last, and the error of its clock.
READOUT, CLOCK, VIEW_TERMS = range(term.COUNT, term.COUNT + 3)

HELD = Prior(1e-4)
_READOUT_S, _CLOCK_S, _TILT = Prior(0.02), Prior(0.05), Prior(1.0)
_KIND_TERMS = len(_TIED) - SIZE


class Kind(NamedTuple):
    """Squares of one size, slope and height: markers printed together, or one robot's tag over time."""

    name: Hashable
    size_scatter: Prior = priors.MARKER_SIZE_SCATTER
    slope_scatter: Prior = priors.MARKER_SLOPE
    height_scatter: Prior = Prior(0.02, 2)
    size: tuple[float, Prior] = (1.0, priors.UNKNOWN)
    slope: Prior = priors.ZERO
    height: tuple[float, Prior] = (0.0, priors.ZERO)


@dataclass(frozen=True)
class Rows:
    """N blocks of R residuals, each of one square and of C shared unknowns."""

    squares: Indices  # N
    columns: Indices  # N x C
    residuals: Reals  # N x R
    by_own: Reals  # N x R x OWN
    by_shared: Reals  # N x R x C


@dataclass
class Network:
    optics: Mapping[int, Optics]
    views: Sequence[View]
    kinds: Mapping[SquareId, Kind]
    anchors: Mapping[int, Reals]  # views whose aim and roll are held, since nothing else sets the world
    places: Mapping[SquareId, complex] = field(default_factory=dict)
    table: TableShape | None = None

    def __post_init__(self) -> None:
        self.squares = {square: index for index, square in enumerate(self.kinds)}
        self.kind_list = list(dict.fromkeys(self.kinds.values()))
        pairs = [
            (at, square)
            for at, view in enumerate(self.views)
            for square in view.squares
            if square in self.kinds
        ]
        seen = [self.views[at].squares[square] for at, square in pairs]
        self.view_of = np.array([at for at, _ in pairs], np.intp)
        self.square_of = np.array([self.squares[square] for _, square in pairs], np.intp)
        self.corners = np.array([each.corners for each in seen])
        self._velocities = np.array([each.velocities for each in seen])
        self._delays = np.array([each.delay_s for each in seen])
        self._camera_of = np.array([view.camera for view in self.views])[self.view_of]
        self._outward, self._lengthways = outward(self.corners), lengthways(self.corners)
        self._places = as_pairs([self.places.get(square, 0j) for square in self.kinds])
        self._lay_out_columns()
        self._group_rows([square.moment is None for _, square in pairs])

    def _lay_out_columns(self) -> None:
        per_camera, poses = VIEW_TERMS - POSE_TERMS, POSE_TERMS * len(self.views)
        lenses = poses + np.arange(per_camera * len(self.optics)).reshape(-1, per_camera)
        cameras = [list(self.optics).index(view.camera) for view in self.views]
        self.view_columns = np.hstack([np.arange(poses).reshape(-1, POSE_TERMS), lenses[cameras]])
        self._camera_columns = self.view_columns[[cameras.index(at) for at in range(len(lenses))]]
        self.kind_columns = (
            poses + lenses.size + np.arange(_KIND_TERMS * len(self.kind_list)).reshape(-1, _KIND_TERMS)
        )
        numbers = {kind: index for index, kind in enumerate(self.kind_list)}
        self.kind_of = np.array([numbers[kind] for kind in self.kinds.values()], np.intp)
        self.count = poses + lenses.size + self.kind_columns.size
        self._table_columns = self.count + np.arange(TERMS if self.table else 0)
        self.count += len(self._table_columns)

    def _group_rows(self, still: list[bool]) -> None:
        """Rows of one group share a standard deviation. Each row of shared unknowns alone is a group."""
        direct: list[tuple[int, float, Prior]] = []
        for columns in self._camera_columns:
            direct += [(columns[READOUT], 0, _READOUT_S), (columns[CLOCK], 0, _CLOCK_S)]
        for at, columns in enumerate(self.view_columns):
            direct += [(columns[each], 0, _TILT) for each in (term.TILT_X, term.TILT_Y)]
            if at in self.anchors:
                direct += [
                    (columns[each], self.anchors[at][each], HELD)
                    for each in (term.AIM_X, term.AIM_Y, term.ROLL)
                ]
        for kind, (size, slope_x, slope_y, height) in zip(self.kind_list, self.kind_columns, strict=True):
            direct += [(size, np.log(kind.size[0]), kind.size[1]), (height, *kind.height)]
            direct += [(slope_x, 0, kind.slope), (slope_y, 0, kind.slope)]
        direct += [
            (column, 0, prior)
            for column, prior in zip(self._table_columns.tolist(), TERM_PRIORS, strict=False)
        ]
        self._direct_columns = np.array([column for column, _, _ in direct])
        self._direct_means = np.array([mean for _, mean, _ in direct])
        shared = [prior for optics in self.optics.values() for prior in CameraPriors(optics).priors()]
        shared += [prior for _, _, prior in direct]
        numbers: dict[tuple[Hashable, Prior], int] = {key: key[0] for key in enumerate(shared)}

        def group(name: Hashable, prior: Prior) -> int:
            return numbers.setdefault((name, prior), len(numbers))

        corners = [
            group(("corner", *key), priors.CORNER_PX) for key in zip(self._camera_of, still, strict=True)
        ]
        self.corner_groups = np.repeat(np.array(corners)[:, None], 8, axis=1)
        own = []
        for square, kind in self.kinds.items():
            place = group("place", priors.SURVEY_CM if square in self.places else Prior(1e6))
            slope = group("slope", kind.slope_scatter)
            own.append(
                [
                    place,
                    place,
                    group("size", kind.size_scatter),
                    slope,
                    slope,
                    group("z", kind.height_scatter),
                ]
            )
        self.own_groups = np.array(own)
        self.priors, self.shared_groups = [prior for _, prior in numbers], np.arange(len(shared))

    def start(self, vectors: Reals, own: Reals) -> Reals:
        """The shared unknowns, from VIEW_TERMS for each view and from the squares."""
        shared = np.zeros(self.count)
        shared[self.view_columns] = vectors
        for index, columns in enumerate(self.kind_columns):
            shared[columns[0]] = np.median(own[self.kind_of == index, SIZE])
        return shared

    def corner_rows(self, shared: Reals, own: Reals) -> Rows:
        columns = np.hstack(
            [self.view_columns[self.view_of], np.tile(self._table_columns, (len(self.view_of), 1))]
        )
        vectors, squares = perturbed(shared[columns]), perturbed(own[self.square_of])
        by_shared = self._corner_errors(vectors, squares[:1])
        by_own = derivatives(self._corner_errors(vectors[:1], squares))
        return Rows(self.square_of, columns, by_shared[0], by_own, derivatives(by_shared))

    def own_rows(self, shared: Reals, own: Reals) -> Rows:
        columns, count = self.kind_columns[self.kind_of], len(own)
        residuals = own[:, _TIED] - np.hstack([self._places, shared[columns]])
        by_own = np.broadcast_to(np.eye(OWN)[_TIED], (count, len(_TIED), OWN))
        by_kind = np.broadcast_to(-np.eye(len(_TIED))[:, SIZE:], (count, len(_TIED), _KIND_TERMS))
        return Rows(np.arange(count), columns, residuals, by_own, by_kind)

    def shared_rows(self, shared: Reals) -> tuple[Reals, Reals]:
        """The residuals that involve no square, and their derivatives."""
        residuals, gradients = [], []
        for optics, columns in zip(self.optics.values(), self._camera_columns[:, : term.COUNT], strict=True):
            values = CameraPriors(optics).residuals(perturbed(shared[columns]))
            residuals.append(values[0])
            gradients.append(np.zeros((len(values[0]), self.count)))
            gradients[-1][:, columns] = derivatives(values)
        residuals.append(shared[self._direct_columns] - self._direct_means)
        gradients.append(np.eye(self.count)[self._direct_columns])
        return np.concatenate(residuals), np.vstack(gradients)

    def _corner_errors(self, vectors: Reals, squares: Reals) -> Reals:
        """B x N x 8, from stacks of B or of one: the view's terms, and the square's, for each sighting."""
        units = slope_unit(vectors[..., term.FOCAL, None])
        ground = squares[..., Z, None].repeat(4, axis=-1)
        if self.table:
            lifts = (self.table.basis(level_corners(squares)) @ vectors[..., VIEW_TERMS:, None])[..., 0]
            # A camera is about as high as its field is long, and higher with a longer lens.
            ground = ground + lifts * 2 * max(self.table.half_size) * (units if len(self.optics) == 1 else 1)
        world = world_corners(squares, units, ground)
        vectors = np.broadcast_to(vectors[..., :VIEW_TERMS], (*world.shape[:2], VIEW_TERMS))
        pixels = np.empty(world.shape[:3], np.complex128)
        for camera, optics in self.optics.items():
            rows = self._camera_of == camera
            own = vectors[:, rows]
            seen = optics.project(own.reshape(-1, VIEW_TERMS), world[:, rows].reshape(-1, 4, 3))
            down = (self.corners[rows].imag - optics.middle.imag) / optics.image_size[1]
            delays = self._delays[rows, None] + own[..., CLOCK, None] + own[..., READOUT, None] * down
            pixels[:, rows] = seen.reshape(len(own), -1, 4) + self._velocities[rows] * delays
        pixels += vectors[..., term.EDGE_BIAS, None] * self._outward
        pixels += vectors[..., term.PRINT_STRETCH, None] * self._lengthways
        return as_pairs(pixels - self.corners).reshape(len(pixels), -1, 8)

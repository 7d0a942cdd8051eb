"""From footage to the markers' layout, which is right in shape and not yet in scale, place or turn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration import priors
from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.priors import Prior
from aprilcam.calibration.squares import SIZE, level_corners
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.linking import linked_groups, untie_mismatched
from aprilcam.calibration.survey.network import HELD, Kind, Network, Z
from aprilcam.calibration.survey.network_fit import NetworkFit, fit_network
from aprilcam.calibration.survey.selection import floor_tags, size_groups
from aprilcam.calibration.survey.sketching import (
    MOVING,
    USUAL_SIZE_CM,
    Sketch,
    moved_view,
    sketch_views,
    squares_at,
)
from aprilcam.calibration.survey.views import SquareId, View, views_of
from aprilcam.calibration.table_shape import TableShape
from aprilcam.errors import NotCalibrated, listing
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, Points, Reals
from aprilcam.model.documents import Mount
from aprilcam.model.tags import TagId

FEWEST_MARKERS = 3
_ANY_HEIGHT = (0.0, Prior(30.0))
_MOVED_PX, _MOVED_RATIO = 1.5, 8.0
_NO_FIT = "the tags do not fit one flat floor; see that the markers lie flat, and that each id is used once"


@dataclass(frozen=True)
class MarkerChoice:
    named: Collection[TagId] = ()  # if any, the markers are exactly these
    certain: Collection[TagId] = ()  # otherwise these are among them
    robots: Collection[TagId] = ()  # and these are not


@dataclass(frozen=True)
class Layout:
    fit: NetworkFit
    groups: list[list[TagId]]  # the markers by size, the main size first
    left_out: dict[TagId, str] = field(default_factory=dict)

    @property
    def markers(self) -> list[TagId]:
        return sorted(tag for group in self.groups for tag in group)

    @property
    def first_view(self) -> CameraModel:
        network = self.fit.network
        return network.optics[network.views[0].camera].camera(self.fit.vectors[0, : term.COUNT])

    def row(self, tag: TagId) -> int:
        return self.fit.network.squares[SquareId(tag)]

    def place(self, tag: TagId) -> complex:
        return complex(self.fit.places[self.row(tag)])

    def size(self, tag: TagId) -> float:
        """That of the tag's kind."""
        network = self.fit.network
        return float(np.exp(self.fit.shared[network.kind_columns[network.kind_of[self.row(tag)], 0]]))

    def refitted(
        self, gain: complex, shift: complex, mounts: Mapping[TagId, Mount], places: Mapping[TagId, complex]
    ) -> "Layout":
        """Moved into centimetres, and solved again with the robots' sizes and the known places."""
        network, main = self.fit.network, self.groups[0][0]
        kinds = {square: _with_mount(kind, mounts.get(square.tag)) for square, kind in network.kinds.items()}
        size = (self.size(main) * abs(gain), priors.UNKNOWN if places else HELD)
        kinds |= {SquareId(tag): kinds[SquareId(main)]._replace(size=size) for tag in self.groups[0]}
        vectors = np.array([moved_view(vector, gain, shift) for vector in self.fit.vectors])
        own = squares_at(gain * level_corners(self.fit.own) + shift)
        own[:, Z] = self.fit.own[:, Z] * abs(gain)
        known = {SquareId(tag): place for tag, place in places.items()}
        moved = Network(network.optics, network.views, kinds, {} if places else {0: vectors[0]}, known)
        fit = _solved(fit_network(moved, vectors, own))
        return replace(self, fit=_with_table(fit) if network.table else fit)


def _with_mount(kind: Kind, mount: Mount | None) -> Kind:
    """Only a tag that two views share has a height to find."""
    if mount is None or kind.height != _ANY_HEIGHT:
        return kind
    size = (mount.size_cm, Prior(0.002, 2)) if mount.size_cm else kind.size
    return kind._replace(
        size=size, height=kind.height if mount.mount_z is None else (mount.mount_z, Prior(0.1, 2))
    )


def find_layout(footage: Sequence[Footage], choice: MarkerChoice) -> Layout:
    """Raises NotCalibrated with the cause."""
    found = views_of(footage, {*choice.named, *choice.certain})
    left_out = dict.fromkeys(found.moving, "it moves") | dict.fromkeys(found.copies, "it is in view twice")
    views = [view for view in found.views if any(square.moment is None for square in view.squares)]
    _check_views(footage, views)
    sketches, views = _laid_out(footage, views, left_out)
    # A carried camera shows that a tag moves only when the tag fits no one place.
    for _ in range(3):
        layout = _layout(views, sketches, choice, left_out)
        if not (moved := _moved_tags(layout.fit)):
            break
        left_out |= dict.fromkeys(moved, "it moves")
    return replace(layout, fit=_with_table(layout.fit))


def _check_views(footage: Sequence[Footage], views: list[View]) -> None:
    for camera, each in enumerate(footage):
        corners = [seen.corners for view in views if view.camera == camera for seen in view.squares.values()]
        if not corners:
            raise NotCalibrated(f"{each.camera} shows no still tags; lay markers where it can see them")
        _, fronts, lefts = (np.array(corners) @ CENTRE_FRONT_LEFT).T
        if np.median((fronts.conj() * lefts).imag) > 0:
            raise NotCalibrated(f"the picture of {each.camera} is mirrored; turn off the camera's flip")


# For each view, a sketch by each kind of lens that its camera may have, the likeliest first.
Sketches = dict[View, dict[Optics, Sketch]]


def _laid_out(
    footage: Sequence[Footage], views: list[View], left_out: dict[TagId, str]
) -> tuple[Sketches, list[View]]:
    sketches: Sketches = {view: {} for view in views}
    for camera, each in enumerate(footage):
        own = [view for view in views if view.camera == camera]
        lenses = [Optics(each.image_size), Optics(each.image_size, fisheye=True)]
        if lens := each.lens and each.lens.scaled_to(each.image_size):
            lenses.append(Optics(each.image_size, lens))
        tried = {optics: found for optics in lenses if (found := sketch_views(own, optics))}
        if not tried:
            raise NotCalibrated(f"{each.camera}: {_NO_FIT}")
        for optics in sorted(tried, key=lambda optics: -tried[optics][1]):
            for view, sketch in zip(own, tried[optics][0], strict=True):
                sketches[view][optics] = sketch
    best = [next(iter(sketches[view].values())) for view in views]
    untie_mismatched(views, best)
    moves, *apart = linked_groups(best)
    if {views[at].camera for at in moves} != set(range(len(footage))):
        names = dict.fromkeys(
            listing({footage[views[at].camera].camera for at in group}) for group in (moves, *apart)
        )
        raise NotCalibrated(
            f"these cameras share no marker: {' / '.join(names)}. Lay two or more markers where their "
            "pictures overlap, or drive a robot through the overlap while they record together"
        )
    linked = [views[at] for at in moves]
    lost = {square for view in views for square in view.squares} - {
        square for view in linked for square in view.squares
    }
    left_out |= {
        square.tag: "it was never in one picture with the others" for square in lost if square.moment is None
    }
    return {
        views[at]: {optics: sketch.moved(*move) for optics, sketch in sketches[views[at]].items()}
        for at, move in moves.items()
    }, linked


def _layout(
    views: list[View], sketches: Sketches, choice: MarkerChoice, left_out: dict[TagId, str]
) -> Layout:
    corners: dict[SquareId, Points] = {}
    counts: dict[SquareId, int] = {}
    for view in views:
        for square in view.squares:
            if square.moment is not None or square.tag not in left_out:
                corners.setdefault(square, next(iter(sketches[view].values())).corners[square])
                counts[square] = counts.get(square, 0) + 1
    groups, reasons = _marker_groups(corners, choice, left_out)
    shared = {square.tag for square, count in counts.items() if count > 1}
    lowest = min(optics.pose(each.vector)[1][2] for own in sketches.values() for optics, each in own.items())
    usual_height = (priors.USUAL_LIFT * lowest, priors.ZERO)
    kinds = {
        square: MOVING._replace(name=square.tag, height=_ANY_HEIGHT if square.tag in shared else usual_height)
        for square in corners
    }
    for number, group in enumerate(groups):
        kind = Kind(number) if number else Kind(number, size=(USUAL_SIZE_CM, HELD))
        kinds |= dict.fromkeys(map(SquareId, group), kind)

    def solve(chosen: list[View], optics: dict[int, Optics], vectors: Reals) -> NetworkFit | None:
        seen = {square: kinds[square] for view in chosen for square in view.squares if square in kinds}
        if kinds[SquareId(groups[0][0])] not in seen.values():  # then nothing else holds the scale
            held = next(iter(seen.values()))
            seen = {
                at: kind._replace(size=(USUAL_SIZE_CM, HELD)) if kind == held else kind
                for at, kind in seen.items()
            }
        own = squares_at(np.array([corners[square] for square in seen]))
        return fit_network(Network(optics, chosen, seen, {0: vectors[0]}), vectors, own)

    views = [view for view in views if view.squares.keys() & kinds.keys()]
    fits = []
    for camera in sorted({view.camera for view in views}):
        own = [view for view in views if view.camera == camera]
        trials = (
            solve(own, {camera: optics}, np.array([sketches[view][optics].vector for view in own]))
            for optics in sketches[own[0]]
        )
        fits.append(_solved(max(filter(None, trials), key=lambda fit: fit.log_evidence, default=None)))
    if len(fits) > 1:
        lenses = {camera: optics for fit in fits for camera, optics in fit.network.optics.items()}
        ordered = [view for fit in fits for view in fit.network.views]
        fits = [_solved(solve(ordered, lenses, np.vstack([fit.vectors for fit in fits])))]
    return Layout(fits[0], groups, reasons)


def _marker_groups(
    corners: dict[SquareId, Points], choice: MarkerChoice, left_out: dict[TagId, str]
) -> tuple[list[list[TagId]], dict[TagId, str]]:
    still = {square.tag: each for square, each in corners.items() if square.moment is None}
    reasons = dict(left_out)
    if choice.named:
        markers = [tag for tag in still if tag in choice.named]
    else:
        reasons |= {
            tag: "it is a robot's" for tag in still if tag in choice.robots and tag not in choice.certain
        }
        candidates = {tag: each for tag, each in still.items() if tag not in reasons}
        markers, unlike = floor_tags(candidates, choice.certain) if candidates else ([], {})
        reasons |= unlike
    if len(markers) < FEWEST_MARKERS:
        causes = "".join(f"; {tag_label(tag)} is left out: {why}" for tag, why in list(reasons.items())[:4])
        raise NotCalibrated(
            f"a survey needs {FEWEST_MARKERS} markers or more, and has: {listing(map(tag_label, markers))}; "
            f"the still tags in view are: {listing(map(tag_label, still)):.300}{causes}"
        )
    return size_groups({tag: still[tag] for tag in markers}), reasons


def _moved_tags(fit: NetworkFit) -> set[TagId]:
    limit = max(_MOVED_PX, _MOVED_RATIO * float(np.median(fit.corner_errors)))
    return {
        square.tag
        for square, row in fit.network.squares.items()
        if square.moment is None and np.mean(fit.corner_errors[fit.network.square_of == row] > limit) > 0.3
    }


def _with_table(flat: NetworkFit) -> NetworkFit:
    """The floor is taken to be flat unless the tags' sizes and slopes show otherwise."""
    fit = fit_network(replace(flat.network, table=TableShape.under(flat.places)), flat.vectors, flat.own)
    return fit if fit and fit.log_evidence > flat.log_evidence else flat


def _solved(fit: NetworkFit | None) -> NetworkFit:
    if (
        fit is None
        or not np.abs(fit.vectors[:, term.FOCAL]).max() < 8
        or not np.abs(fit.own[:, SIZE]).max() < 20
    ):
        raise NotCalibrated(_NO_FIT)
    return fit

"""Fits a camera to the field's markers alone."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.adjustment import Fit, adjust
from aprilcam.calibration.bundle import Bundle
from aprilcam.calibration.inputs import Sighting, corners_of, survey_of
from aprilcam.calibration.parameters import Optics
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.squares import Square

# Markers that measure this close to one another were printed at one size.
_SAME_SIZE = 0.03
ANY_SIZE = Prior(1.0)
_SUSPICIOUS_FOCAL = term.USUAL_FOCAL + 0.8
_STRONG_BARREL = -0.3
# A declared size this far from the measured one is a rough figure, and is left out of the fit.
SIZE_TOLERANCE = 0.015


def fit_markers(markers: tuple[Sighting, ...], optics: Optics, unplaced: Collection[int] = ()) -> Fit | None:
    """Markers whose index is in `unplaced` still count as squares, but their survey does not."""
    fit = _fit_markers(markers, CameraPriors(optics), unplaced)
    if optics.known_lens or fit is None or fit.vector[term.FOCAL] < _SUSPICIOUS_FOCAL:
        return fit
    # A picture that was resized to another shape looks like one from very far off and tilted.
    stretched = _fit_markers(markers, CameraPriors(optics, square_pixels=False), unplaced)
    return stretched if stretched and stretched.log_evidence > fit.log_evidence else fit


def _fit_markers(
    markers: tuple[Sighting, ...], camera: CameraPriors, unplaced: Collection[int]
) -> Fit | None:
    optics = camera.optics
    placed = tuple(marker for index, marker in enumerate(markers) if index not in unplaced)
    start = optics.looking_down(survey_of(placed), corners_of(placed).mean(axis=1))
    squares = [
        Square(marker, None, True, None if index in unplaced else marker.place)
        for index, marker in enumerate(markers)
    ]
    if not np.isfinite(start).all():
        return None
    # Sizes are first measured one by one, since a field may mix sizes without saying so.
    unsized = [replace(square, size_prior=ANY_SIZE) for square in squares]
    apart = adjust(Bundle(camera, unsized), start, tolerance=0.2)
    if apart is None:
        return None
    kinds = kinds_of(markers, apart)
    squares = [replace(square, kind=kind) for square, kind in zip(squares, kinds, strict=True)]
    return adjust(Bundle(camera, squares), apart.vector)


def may_be_fisheye(fit: Fit | None) -> bool:
    return fit is None or bool(fit.vector[term.K1] < _STRONG_BARREL)


def refit(fit: Fit, camera: CameraPriors, squares: list[Square]) -> Fit | None:
    start = fit.vector.copy()
    if camera.optics != fit.bundle.optics or not camera.fit_distortion:
        start[term.FOCAL :] = camera.optics.usual()[term.FOCAL :]
    if camera.place and camera.place.height_cm and not camera.optics.known_lens:
        start[term.FOCAL] += np.log(camera.place.height_cm / camera.optics.pose(start)[1][2]).clip(-1, 1)
    return adjust(Bundle(camera, squares, fit.table), start)


def with_confirmed_sizes(fit: Fit) -> list[Square]:
    squares = fit.bundle.squares
    measured = measured_sizes(fit)
    return [
        replace(square, size_cm=size)
        if (size := square.sighting.size_cm) and abs(measured[square.kind] / size - 1) < SIZE_TOLERANCE
        else square
        for square in squares
    ]


def measured_sizes(fit: Fit) -> dict[Hashable, float]:
    sizes: dict[Hashable, list[float]] = {}
    for square, size in zip(fit.bundle.squares, fit.sizes.tolist(), strict=True):
        sizes.setdefault(square.kind, []).append(size)
    return {kind: float(np.median(values)) for kind, values in sizes.items()}


def kinds_of(markers: tuple[Sighting, ...], fit: Fit) -> list[Hashable]:
    side_px = np.abs(fit.bundle.corners[:, 0] - fit.bundle.corners[:, 1]).min()
    order = np.argsort(fit.sizes)
    clusters = np.zeros(len(markers), int)
    steps = np.diff(np.log(fit.sizes[order]))
    clusters[order[1:]] = np.cumsum(steps > _SAME_SIZE + 3 * fit.corner_sigma_px / side_px)
    return [
        (marker.size_cm or marker.family, cluster)
        for marker, cluster in zip(markers, clusters.tolist(), strict=True)
    ]

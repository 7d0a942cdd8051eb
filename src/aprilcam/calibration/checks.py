"""Reasons to refuse a calibration, each with its likely cause."""

from itertools import combinations

import numpy as np

from aprilcam.calibration.adjustment import DECISIVE_LOG_EVIDENCE, Fit, adjust
from aprilcam.calibration.bundle import Bundle
from aprilcam.calibration.inputs import CalibrationInputs, Sighting, corners_of, survey_of
from aprilcam.calibration.marker_fit import fit_markers, may_be_fisheye
from aprilcam.calibration.parameters import PRINT_STRETCH, Optics
from aprilcam.calibration.priors import CameraPriors, Prior
from aprilcam.calibration.room_bundle import places_of
from aprilcam.calibration.squares import Square
from aprilcam.errors import NotCalibrated, listing
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT, Points, Reals, as_pairs, rms, similarity, span
from aprilcam.model.command import COMMAND
from aprilcam.model.tags import TagId

FEWEST_MARKERS = 4
_NARROWEST_LAYOUT = 0.04
_WORST_CORNER_ERROR_PX = 1.2
# Markers that come out less square or less level than this show a survey of the wrong proportions.
_WORST_PRINT_STRETCH, _WORST_SLOPE = 0.015, 0.08
_WORST_TRIED = 4
_MOST_MISPLACED = 3
_ADOPT = f"put it back, or adopt that place (`{COMMAND} playfield adopt`)"
_MIRRORED = "the picture is mirrored (turn off the camera's flip), or the survey is (+x is east, +y north)"


def tag_label(tag: TagId) -> str:
    return f"{tag.family} {tag.number}"


def missing_markers(inputs: CalibrationInputs) -> list[TagId]:
    seen = {marker.tag for marker in inputs.markers} | inputs.mounted
    return [tag for tag, marker in inputs.playfield.markers.items() if marker.required and tag not in seen]


def in_a_line(points: Reals) -> bool:
    extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(extents[1] <= _NARROWEST_LAYOUT * extents[0])


def check_view(inputs: CalibrationInputs) -> None:
    """The refusals that need no fit."""
    markers, listed = inputs.markers, inputs.playfield.markers
    if len(listed) < FEWEST_MARKERS:
        name, unplaced = inputs.playfield.name, listing(map(tag_label, inputs.playfield.unplaced))
        if inputs.playfield.unplaced:
            raise NotCalibrated(
                f"markers of playfield {name} have no place yet: {unplaced:.200}; they get one when "
                "in view with two that have an x and y, or with marker_size_mm given"
            )
        raise NotCalibrated(f"playfield {name} lists {len(listed)} markers; {FEWEST_MARKERS} are needed")
    if not markers:
        raise NotCalibrated(
            f"no marker of playfield {inputs.playfield.name} is in view; "
            "if the camera does face them, its picture may be mirrored, too dark or out of focus"
        )
    if missing := missing_markers(inputs):
        hint = "; the picture may be mirrored" if len(missing) > len(markers) else ""
        enough = len(markers) >= FEWEST_MARKERS
        advice = (
            ", or mark them `helpful` in the playfield" if enough else f": {FEWEST_MARKERS} must be in view"
        )
        raise NotCalibrated(
            f"required markers not seen: {listing(map(tag_label, missing)):.300} (uncover them{advice}){hint}"
        )
    if len(markers) < FEWEST_MARKERS:
        seen = listing(tag_label(marker.tag) for marker in markers)
        raise NotCalibrated(f"{FEWEST_MARKERS} markers are needed, and only these are in view: {seen}")
    centres, fronts, lefts = (corners_of(markers) @ CENTRE_FRONT_LEFT).T
    for points, where in ((places_of(markers), "survey"), (as_pairs(centres), "picture")):
        if in_a_line(points):
            raise NotCalibrated(f"the markers lie in a line in the {where}; spread them over the field")
    if np.median((fronts.conj() * lefts).imag) > 0:
        raise NotCalibrated(_MIRRORED)


def checked_fit(inputs: CalibrationInputs) -> Fit:
    """Fits without the given lens, which may be wrong, and with it only if that fit is refused."""
    markers, optics = inputs.markers, Optics(inputs.image_size)
    fit = fit_markers(markers, optics)
    if may_be_fisheye(fit):
        fisheye = fit_markers(markers, Optics(inputs.image_size, fisheye=True))
        if fisheye and (fit is None or fisheye.log_evidence > fit.log_evidence + DECISIVE_LOG_EVIDENCE):
            fit, optics = fisheye, fisheye.bundle.optics
    try:
        return _checked_fit(markers, optics, fit)
    except NotCalibrated:
        lens = inputs.lens and inputs.lens.scaled_to(inputs.image_size)
        if lens is None or inputs.estimate_intrinsics:
            raise
        optics = Optics(inputs.image_size, lens)
        return _checked_fit(markers, optics, fit_markers(markers, optics))


def _checked_fit(markers: tuple[Sighting, ...], optics: Optics, fit: Fit | None) -> Fit:
    limit = _misplacement_limit(markers)
    if fit and _passes(fit) and np.abs(fit.left_out).max() < 0.6 * limit:
        return fit
    layout = _layout_from_shapes(markers, optics)
    if cause := _mix_up(markers, layout) or _misplacement(markers, optics, fit, layout):
        raise NotCalibrated(cause)
    if fit and _passes(fit):
        return fit
    errors = _errors(layout, survey_of(markers))
    raise NotCalibrated(
        f"the markers do not match the survey: they are {rms(errors):.1f} cm off on average, "
        f"{tag_label(markers[int(errors.argmax())].tag)} the most; measure their centres again, "
        "and see that they lie flat (an unusual lens also needs its lens file)"
    )


def _misplacement_limit(markers: tuple[Sighting, ...]) -> float:
    return max(1.8, 0.004 * span(survey_of(markers)))


def _passes(fit: Fit) -> bool:
    squares = fit.bundle.squares
    errors = [
        at - square.place for at, square in zip(fit.places, squares, strict=True) if square.place is not None
    ]
    sharpness = max(1.0, fit.bundle.optics.radius / 750)
    return (
        abs(fit.vector[PRINT_STRETCH]) < _WORST_PRINT_STRETCH
        and float(np.median(fit.slopes)) < _WORST_SLOPE
        and fit.corner_error_px < _WORST_CORNER_ERROR_PX * sharpness
        and rms(errors) < 0.6 * _misplacement_limit(tuple(square.sighting for square in squares))
    )


def _layout_from_shapes(markers: tuple[Sighting, ...], optics: Optics) -> Points:
    """The markers' places up to scale and turn, from their being square, with no help from the survey."""
    pixels = corners_of(markers).mean(axis=1)
    rough: Points = (pixels - optics.middle).conj() * 100 / optics.radius
    squares = [
        Square(marker, marker.size_cm or marker.family, True, place, place_prior=Prior(20.0))
        for marker, place in zip(markers, rough.tolist(), strict=True)
    ]
    fit = adjust(Bundle(CameraPriors(optics), squares), optics.looking_down(rough, pixels), tolerance=0.2)
    return fit.places if fit else rough


def _errors(layout: Points, survey: Points) -> np.ndarray:
    gain, shift = similarity(layout, survey)
    errors: np.ndarray = np.abs(gain * layout + shift - survey)
    return errors


def _mix_up(markers: tuple[Sighting, ...], layout: Points) -> str | None:
    """Names a mirrored survey or a swapped pair of markers, if undoing that makes the layout fit."""
    survey = survey_of(markers)
    errors = _errors(layout, survey)
    hypotheses = {_MIRRORED: survey.conj()}
    for first, second in combinations(sorted(np.argsort(errors)[-8:]), 2):
        swapped = survey.copy()
        swapped[[first, second]] = survey[[second, first]]
        pair = f"{tag_label(markers[first].tag)} and {tag_label(markers[second].tag)}"
        hypotheses[f"{pair} are swapped, on the field or in the survey"] = swapped
    limit = min(0.3 * rms(errors), 0.03 * span(survey))
    fitting = [cause for cause, places in hypotheses.items() if rms(_errors(layout, places)) < limit]
    # Swapping either diagonal of a rectangle looks the same; the likelier has north up in the picture.
    fitting.sort(key=lambda cause: abs(np.angle(similarity(layout, hypotheses[cause])[0])))
    return "; or else ".join(fitting[:2]) or None


def _misplacement(
    markers: tuple[Sighting, ...], optics: Optics, fit: Fit | None, layout: Points
) -> str | None:
    """Drops the surveyed places of the worst markers, one at a time, until the rest agree."""
    survey = survey_of(markers)
    limit = _misplacement_limit(markers)
    dropped: list[int] = []
    while len(dropped) < min(_MOST_MISPLACED, len(markers) - 3, len(markers) // 2 - 1):
        kept = np.delete(np.arange(len(markers)), dropped)
        errors = np.abs(fit.left_out[kept]) if fit and _passes(fit) else _errors(layout[kept], survey[kept])
        worst = kept[np.argsort(-errors)[: _WORST_TRIED if len(kept) < 7 else 2]].tolist()
        trials = {index: fit_markers(markers, optics, [*dropped, index]) for index in worst}
        fits = {index: trial for index, trial in trials.items() if trial}
        if not fits:
            return None
        dropped.append(max(fits, key=lambda index: fits[index].log_evidence))
        fit = fits[dropped[-1]]
        offsets = np.abs(fit.places - survey)
        rest = np.delete(offsets, dropped)
        if _passes(fit) and rest.max() < 0.6 * limit:
            misplaced = [index for index in dropped if offsets[index] > max(limit, 3 * rms(rest))]
            causes = [_off_its_place(markers[index], fit.places[index]) for index in misplaced]
            return "; ".join([*causes, _ADOPT]) if causes else None
    return None


def _off_its_place(marker: Sighting, seen: complex) -> str:
    return (
        f"{tag_label(marker.tag)} is misplaced by {abs(seen - (marker.place or 0)):.1f} cm: the survey says "
        f"({marker.x:g}, {marker.y:g}) and the other markers put it at ({seen.real:.1f}, {seen.imag:.1f})"
    )

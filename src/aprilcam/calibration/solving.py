"""From the inputs to a calibration, or to the reason why there is none."""

import numpy as np

from aprilcam.calibration import parameters as term
from aprilcam.calibration.adjustment import Fit
from aprilcam.calibration.calibration import Calibration, MarkerFit
from aprilcam.calibration.checks import check_view, checked_fit, tag_label
from aprilcam.calibration.inputs import CalibrationInputs, KnownPlace, Sighting, survey_of
from aprilcam.calibration.locating import Locating
from aprilcam.calibration.room_fit import fit_room, misses_cm
from aprilcam.calibration.survey_units import check_units
from aprilcam.errors import NotCalibrated, listing
from aprilcam.geometry.plane import Reals, rms

_NOTABLE_ERROR_MM = 8.0
_NOTABLE_SIZE_ERROR = 0.03
# A marker that slopes rests on its lower edge, so its middle is half the rise up; a curled one is higher.
_LIFT_PER_RISE = 0.7
_WORST_REFERENCE_ERROR_CM = 0.6
_WORST_REFERENCE_SIZE_ERROR = 0.012


def calibrate(inputs: CalibrationInputs, now: float) -> Calibration:
    """Raises NotCalibrated with the cause."""
    return _calibration(_located(inputs), now)


def place_from_references(inputs: CalibrationInputs) -> KnownPlace:
    """The camera's position from raised tags, which are `inputs.others`; they must all agree."""
    located = _located(inputs)
    fit, count = located.fit, len(inputs.markers)
    used = {square.sighting.tag for square in fit.bundle.squares[count:]}
    problems = [warning for warning in located.warnings if "size_cm" in warning]
    problems += [f"{tag_label(tag.tag)} does not lie level" for tag in inputs.others if tag.tag not in used]
    gain = np.exp(fit.vector[term.PRINT_SCALE])
    for square, place, size in list(zip(fit.bundle.squares, fit.places, fit.sizes, strict=True))[count:]:
        name = tag_label(square.sighting.tag)
        if square.place is not None and abs(place - square.place) > _WORST_REFERENCE_ERROR_CM:
            problems.append(f"{name} is seen {abs(place - square.place):.1f} cm from its stated place")
        elif square.size_cm and abs(size / gain / square.size_cm - 1) > _WORST_REFERENCE_SIZE_ERROR:
            problems.append(f"{name} measures {size / gain:.2f} cm, not {square.size_cm:g}")
    if problems:
        raise NotCalibrated(f"the reference tags are inconsistent: {'; '.join(problems)}")
    if located.located_by is None:
        raise NotCalibrated(
            "the reference tags do not settle the height: raise them further, and away from under the camera"
        )
    camera = fit.camera
    return KnownPlace(
        height_cm=camera.height,
        height_sigma_cm=camera.height * fit.height_sigma,
        nadir=(camera.nadir.real, camera.nadir.imag),
        measured_by="reference tags",
    )


def _located(inputs: CalibrationInputs) -> Locating:
    check_view(inputs)
    if any(marker.z for marker in inputs.markers):
        return fit_room(inputs)
    fit = checked_fit(inputs)
    locating = Locating(inputs, fit, check_units(inputs, fit))
    locating.run()
    return locating


def _calibration(located: Locating, now: float) -> Calibration:
    inputs, fit = located.inputs, located.fit
    camera, count = fit.camera, len(inputs.markers)
    survey = survey_of(inputs.markers)
    heights = fit.table.lifts(survey)[:, None] * camera.height if fit.table else 0.0
    errors = np.abs(camera.to_world(fit.bundle.corners[:count], heights).mean(axis=1) - survey)
    if fit.bundle.optics.stage:
        errors = misses_cm(camera, inputs.markers)
    on_floor = [not marker.z for marker in inputs.markers]
    if np.isnan(errors).any():
        raise NotCalibrated("the lens bends more than the markers can describe; give the camera a lens file")
    left_out = np.maximum(np.abs(fit.left_out[:count]), errors)
    markers = tuple(
        MarkerFit(
            **marker.model_dump(include=set(Sighting.model_fields)),
            error_mm=round(error * 10, 2),
            leave_one_out_error_mm=round(alone * 10, 2),
            measured_size_mm=round(size * 10, 2),
        )
        for marker, error, alone, size in zip(inputs.markers, errors, left_out, fit.sizes, strict=False)
    )
    return Calibration(
        playfield=inputs.playfield.name,
        survey_fingerprint=inputs.playfield.survey_fingerprint,
        calibrated_at=now,
        lens=camera.lens,
        intrinsics_estimated=fit.bundle.optics.known_lens is None and fit.bundle.camera.fit_distortion,
        located_by=located.located_by,
        height_sigma_cm=camera.height * fit.height_sigma,
        error_mm=round(rms(errors) * 10, 2),
        leave_one_out_error_mm=round(rms(left_out) * 10, 2),
        reprojection_error_px=round(fit.corner_error_px, 3),
        markers=markers,
        warnings=(*_survey_warnings(markers), *_size_warnings(markers), *located.warnings),
        parameters=tuple(fit.vector.tolist()),
        covariance=tuple(map(tuple, _with_survey_error(fit, inputs).tolist())),
        corner_sigma_px=fit.corner_sigma_px,
        marker_lift_cm=_LIFT_PER_RISE * rms((fit.slopes * fit.sizes)[:count][on_floor])
        if any(on_floor)
        else 0.0,
        size_gain=_size_gain(fit),
        table=fit.table,
        stage=fit.bundle.optics.stage,
        others=inputs.others,
        estimate_intrinsics=inputs.estimate_intrinsics,
    )


def _with_survey_error(fit: Fit, inputs: CalibrationInputs) -> Reals:
    """The cameras' own survey fits their pictures closely, so its errors are stated and not seen."""
    listed = inputs.playfield.markers
    sources = np.zeros((3, len(fit.vector)))
    sources[[0, 1], [term.AIM_X, term.AIM_Y]] = rms(
        [listed[each.tag].sigma_cm or 0 for each in inputs.markers if each.tag in listed]
    )
    sources[2, [term.AIM_X, term.AIM_Y, term.SCALE]] = *fit.vector[[term.AIM_X, term.AIM_Y]], -1
    sources[2] *= inputs.playfield.playfield.scale_sigma or 0
    return fit.covariance + sources.T @ sources


def _size_gain(fit: Fit) -> float:
    corners = fit.bundle.corners
    side_px = np.median(np.abs(corners - np.roll(corners, 1, axis=1)))
    return float(np.exp(fit.vector[term.PRINT_SCALE]) + 2 * fit.vector[term.EDGE_BIAS] / side_px)


def _survey_warnings(markers: tuple[MarkerFit, ...]) -> list[str]:
    worst = max(markers, key=lambda marker: marker.error_mm)
    if worst.error_mm < _NOTABLE_ERROR_MM:
        return []
    return [f"{tag_label(worst.tag)} is seen {worst.error_mm:.0f} mm from its surveyed place"]


def _size_warnings(markers: tuple[MarkerFit, ...]) -> list[str]:
    wrong: dict[float, list[MarkerFit]] = {}
    for marker in markers:
        declared = marker.declared_size_mm
        if declared and abs(marker.measured_size_mm / declared - 1) > _NOTABLE_SIZE_ERROR:
            wrong.setdefault(declared, []).append(marker)
    return [
        f"markers declared as {declared:g} mm measure "
        f"{np.median([marker.measured_size_mm for marker in group]):.1f} mm "
        f"(the size is the black square's, without its margin): "
        f"{listing(tag_label(marker.tag) for marker in group):.120}"
        for declared, group in wrong.items()
    ]

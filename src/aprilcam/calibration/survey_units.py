"""Detects a survey in the wrong unit. It fits as well as a right one, so other lengths must show it."""

import numpy as np

from aprilcam.calibration.adjustment import Fit
from aprilcam.calibration.inputs import CalibrationInputs, corners_of, survey_of
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.plane import CENTRE_FRONT_LEFT

_PER_CENTIMETRE = {"millimetres": 10.0, "inches": 1 / 2.54, "feet": 1 / 30.48, "metres": 0.01}
# Markers of no declared size outside this range are likelier to be usual ones in another unit.
_USUAL_MARKER_CM = (2.5, 20.0)
# In half diagonals: the focal length that a webcam seems to have if the survey alone is in inches.
_LONG_FOCAL = 2.6
_USUAL_MAGNIFICATION = 1.1  # of a tag on a robot, over one on the floor


def unit_of(ratio: float, tolerance: float = 0.12) -> str | None:
    """The unit in which a length reads `ratio` times what it does in centimetres."""
    return next((unit for unit, gain in _PER_CENTIMETRE.items() if abs(ratio / gain - 1) < tolerance), None)


def check_units(inputs: CalibrationInputs, fit: Fit) -> list[str]:
    """Raises NotCalibrated where another unit is likely, and gives a warning where it is possible."""
    pairs = zip(inputs.markers, fit.sizes, strict=True)
    if _confirms([size / marker.size_cm for marker, size in pairs if marker.size_cm], "the markers"):
        return []
    survey = survey_of(inputs.markers)
    across = float(np.ptp(survey.real)) / inputs.playfield.width_cm
    along = float(np.ptp(survey.imag)) / inputs.playfield.height_cm
    if (unit := unit_of(across, 0.02)) and unit == unit_of(along, 0.02):
        raise _refusal(unit, f"the markers span {across:.3g} times the playfield's width_cm")
    if _confirms(_robot_tag_ratios(inputs, fit), "the robots' tags"):
        return []
    size = float(np.median(fit.sizes))
    wide = f"it makes the markers {size:.3g} cm wide (if they are, declare marker_size_mm)"
    if not _USUAL_MARKER_CM[0] < size < _USUAL_MARKER_CM[1]:
        raise _refusal("millimetres" if size > 10 else "inches" if size > 0.6 else "metres or feet", wide)
    if not (inputs.place and inputs.place.height_cm):
        return []
    focal_px = fit.camera.lens.fx * inputs.place.height_cm / fit.camera.height
    if lens := inputs.lens and inputs.lens.scaled_to(inputs.image_size):
        if unit := unit_of(lens.fx / focal_px):
            raise _refusal(unit, f"the lens and the camera's height disagree with it, and {wide}")
    elif focal_px > _LONG_FOCAL * fit.bundle.optics.radius:
        return [f"either the lens is a long one or the survey is in inches: {wide}"]
    return []


def _confirms(ratios: list[float], what: str) -> bool:
    """`ratios` are measured sizes over declared ones."""
    if not ratios:
        return False
    ratio = float(np.median(ratios))
    if unit := unit_of(ratio, 0.25):
        other = ", or their size is in the wrong unit" if ratio > 1 else ""
        raise _refusal(unit, f"it makes {what} {ratio:.3g} times their declared size{other}")
    return abs(ratio - 1) < 0.3


def _robot_tag_ratios(inputs: CalibrationInputs, fit: Fit) -> list[float]:
    sized = tuple(tag for tag in inputs.others if tag.size_cm)
    if not sized:
        return []
    _, fronts, lefts = (fit.camera.to_world(corners_of(sized)) @ CENTRE_FRONT_LEFT).T
    ratios = np.abs(fronts - 1j * lefts) / 2 / [tag.size_cm for tag in sized] / _USUAL_MAGNIFICATION
    return [ratio for ratio in ratios.tolist() if ratio > 0]


def _refusal(unit: str, because: str) -> NotCalibrated:
    return NotCalibrated(f"the survey seems to be in {unit}, not centimetres: {because}")

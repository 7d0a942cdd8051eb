"""Tells a survey in the wrong unit, which fits as well as a right one, from what else is known."""

import numpy as np

from aprilcam.errors import NotCalibrated
from aprilcam.geometry.adjustment import Fit
from aprilcam.geometry.evidence import Evidence, survey_of

_PER_CENTIMETRE = {"millimetres": 10.0, "inches": 1 / 2.54, "feet": 1 / 30.48, "metres": 0.01}
_USUAL_MARKER_CM = (0.5, 28.0)


def unit_of(ratio: float, tolerance: float = 0.12) -> str | None:
    """The unit in which a length reads `ratio` times what it does in centimetres."""
    return next((unit for unit, gain in _PER_CENTIMETRE.items() if abs(ratio / gain - 1) < tolerance), None)


def check_units(evidence: Evidence, fit: Fit) -> None:
    pairs = zip(evidence.markers, fit.sizes, strict=True)
    ratios = [size / marker.size_cm for marker, size in pairs if marker.size_cm]
    if ratios:
        ratio = float(np.median(ratios))
        if unit := unit_of(ratio, 0.25):
            other = ", or their size is in centimetres and not millimetres" if ratio > 1 else ""
            raise _refusal(unit, f"it makes the markers {ratio:.3g} times their declared size{other}")
        if abs(ratio - 1) < 0.3:
            return
    survey = survey_of(evidence.markers)
    across = float(np.ptp(survey.real)) / evidence.playfield.width_cm
    along = float(np.ptp(survey.imag)) / evidence.playfield.height_cm
    if (unit := unit_of(across, 0.02)) and unit == unit_of(along, 0.02):
        raise _refusal(unit, f"the markers span {across:.3g} times the playfield's width_cm")
    size = float(np.median(fit.sizes))
    if not _USUAL_MARKER_CM[0] < size < _USUAL_MARKER_CM[1]:
        unit = "millimetres" if size > 1 else "metres or feet"
        raise _refusal(unit, f"it makes the markers {size:.3g} cm wide (if they are, declare marker_size_mm)")


def _refusal(unit: str, because: str) -> NotCalibrated:
    return NotCalibrated(f"the survey seems to be in {unit}, not centimetres: {because}")

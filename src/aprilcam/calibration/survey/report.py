"""A solved layout in centimetres, as records, with how well each marker is known."""

from collections.abc import Mapping, Sequence

import numpy as np

from aprilcam.calibration.checks import FEWEST_MARKERS, in_a_line, tag_label
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.layout import Layout
from aprilcam.calibration.survey.views import SquareId
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.plane import Reals, as_pairs, rms, span
from aprilcam.model.measurements import SurveyedMarker
from aprilcam.model.records import Point
from aprilcam.model.tag_lists import Distance
from aprilcam.model.tags import TagId

# Standard deviations, as shares of the field's diagonal.
_NOTABLE_SIGMA, _USELESS_SIGMA = 0.003, 0.015
# Light and blur change apparent sizes smoothly over a picture, which the lens terms absorb unseen.
_UNSEEN_ERROR = 1.5


def marker_sigmas(layout: Layout, distance: Distance | None) -> Reals:
    """Along one axis, less what a shift or turn of the whole field, or the measured distance, takes up."""
    tags = layout.markers
    covariance = layout.fit.place_covariance(np.array([layout.row(tag) for tag in tags]))
    points = np.array([layout.place(tag) for tag in tags])
    points -= points.mean()
    kept = np.eye(len(covariance))
    if distance:
        first, second = tags.index(distance.first), tags.index(distance.second)
        stretch = np.zeros(len(tags), np.complex128)
        stretch[[first, second]] = np.array([1, -1]) / np.conj(points[first] - points[second])
        kept -= np.outer(as_pairs(points), as_pairs(stretch))
    if not layout.fit.network.places:
        ones = np.ones(len(tags))
        rigid = np.linalg.qr(as_pairs([ones, 1j * ones, 1j * points]).reshape(3, -1).T)[0]
        kept -= rigid @ (rigid.T @ kept)
    sigmas: Reals = np.sqrt((kept @ covariance * kept).sum(axis=1).reshape(-1, 2).mean(axis=1))
    return sigmas * _UNSEEN_ERROR


def surveyed_markers(
    layout: Layout, footage: Sequence[Footage], gain: complex, shift: complex, distance: Distance | None
) -> list[SurveyedMarker]:
    views, markers = layout.fit.network.views, []
    for tag, sigma in zip(layout.markers, marker_sigmas(layout, distance), strict=True):
        place = gain * layout.place(tag) + shift
        cameras = [footage[view.camera].camera for view in views if SquareId(tag) in view.squares]
        markers.append(
            SurveyedMarker(
                tag=tag,
                position=Point(x=place.real, y=place.imag),
                sigma_cm=sigma * abs(gain),
                size_cm=layout.size(tag) * abs(gain),
                cameras=list(dict.fromkeys(cameras)),
            )
        )
    return markers


def left_out_tags(reasons: Mapping[TagId, str]) -> dict[str, str]:
    return {f"{tag.family}:{tag.number}": reason for tag, reason in sorted(reasons.items())}


def quality_warnings(markers: list[SurveyedMarker], footage: Sequence[Footage]) -> list[str]:
    """Raises NotCalibrated for a survey too vague to use."""
    places = np.array([complex(marker.position.x, marker.position.y) for marker in markers])
    extent = span(places)
    sigma, worst = (
        rms([marker.sigma_cm for marker in markers]),
        max(markers, key=lambda marker: marker.sigma_cm),
    )
    vague = f"the markers may be {sigma * 10:.0f} mm off, {tag_label(worst.tag)} the most"
    advice = "use more or larger markers, and press them flat"
    if len(footage) > 1:
        advice = "lay more markers where the pictures overlap, or give the size_cm of a robot that links them"
    if sigma > _USELESS_SIGMA * extent:
        raise NotCalibrated(f"{vague}; {advice}")
    warnings = [f"{vague}; {advice}"] if sigma > _NOTABLE_SIGMA * extent else []
    for each in footage:
        own = np.array(
            [place for place, marker in zip(places, markers, strict=True) if each.camera in marker.cameras]
        )
        if len(own) < FEWEST_MARKERS:
            warnings.append(
                f"{each.camera} sees {len(own)} markers, and needs {FEWEST_MARKERS} to give poses"
            )
        elif in_a_line(as_pairs(own)):
            warnings.append(
                f"the markers that {each.camera} sees lie in a line; spread them for it to give poses"
            )
    return warnings

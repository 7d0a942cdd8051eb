"""A new playfield, from footage of markers and one length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.framing import frame_of
from aprilcam.calibration.survey.layout import Layout, MarkerChoice, find_layout
from aprilcam.calibration.survey.linking import cameras_at_known_distances
from aprilcam.calibration.survey.report import left_out_tags, quality_warnings, surveyed_markers
from aprilcam.calibration.survey.views import SquareId
from aprilcam.calibration.survey_units import unit_of
from aprilcam.errors import InvalidArgument, NotCalibrated, listing
from aprilcam.geometry.plane import rms, span
from aprilcam.model.documents import Mount, Playfield, Robots
from aprilcam.model.documents.playfield import MARKER_KEYS
from aprilcam.model.measurements import Surveyed, SurveyedMarker
from aprilcam.model.tag_lists import Distance
from aprilcam.model.tags import TagId

_TAPE_SIGMA_CM = 0.1
PRINTER_SCALE_SIGMA = 0.004  # of an office printer that is set to actual size
_MOST_RESCALINGS, _SAME_SCALE = 4, 5e-5
_NOTABLE_SIZE_ERROR = 0.015
_SHORT_DISTANCE = 0.3  # of the field's diagonal
_USUAL_MARKER_CM = (1.5, 30.0)


@dataclass(frozen=True)
class SurveyRequest:
    name: str
    markers: Sequence[TagId] = ()
    distance: Distance | None = None
    marker_size_cm: float | None = None
    robots: Robots = field(default_factory=Robots)
    printed_sizes: Mapping[TagId, float] = field(default_factory=dict)


def survey(footage: Sequence[Footage], request: SurveyRequest) -> Surveyed:
    """Raises NotCalibrated or InvalidArgument with the cause."""
    distance = request.distance
    ends = distance[:2] if distance else ()
    named = {*request.markers, *ends} if request.markers else ()
    layout = find_layout(footage, MarkerChoice(named, ends, request.robots.by_tag))
    missing = {
        tag: layout.left_out.get(tag, "it is not in view") for tag in {*named, *ends} - {*layout.markers}
    }
    if lost := next((tag for tag in ends if tag in missing), None):
        found = listing(map(tag_label, layout.markers))
        raise NotCalibrated(
            f"the distance needs {tag_label(lost)}, but {missing[lost]}; the markers are: {found:.300}"
        )
    printed = [request.printed_sizes[tag] for tag in layout.groups[0] if tag in request.printed_sizes]
    remembered = printed[0] if len(set(printed)) == 1 and 2 * len(printed) > len(layout.groups[0]) else None
    size_cm = request.marker_size_cm or remembered
    if len(footage) > 1:
        _check_links(layout, footage, _sized_mounts(request, 1))
        layout = _with_robots(layout, request, size_cm, remembered)
    scale = _scale(layout, distance, size_cm)

    network = layout.fit.network
    turn, shift = frame_of({tag: layout.place(tag) for tag in layout.markers}, layout.first_view)
    markers = surveyed_markers(layout, footage, turn * scale, shift * scale, distance)
    measured_cm = layout.size(layout.groups[0][0]) * scale
    warnings = [f"{tag_label(tag)} is left out: {why}" for tag, why in sorted(missing.items())]
    warnings += quality_warnings(markers, footage) + _scale_warnings(markers, request, measured_cm, size_cm)
    scale_sigma = _TAPE_SIGMA_CM / distance.length_cm if distance else PRINTER_SCALE_SIGMA
    of_markers = np.isin(network.square_of, [network.squares[SquareId(tag)] for tag in layout.markers])
    return Surveyed(
        playfield=_playfield(request.name, markers, measured_cm, scale_sigma).as_data(),
        markers=markers,
        left_out=left_out_tags(layout.left_out | missing),
        cameras=[each.camera for each in footage],
        scale_from="distance" if distance else "marker size",
        corner_error_px=rms(layout.fit.corner_errors[of_markers]),
        warnings=warnings,
    )


def _scale(layout: Layout, distance: Distance | None, size_cm: float | None) -> float:
    if distance:
        return distance.length_cm / abs(layout.place(distance.first) - layout.place(distance.second))
    if size_cm:
        return size_cm / layout.size(layout.groups[0][0])
    ends = max(
        combinations(layout.markers, 2), key=lambda pair: abs(layout.place(pair[0]) - layout.place(pair[1]))
    )
    raise InvalidArgument(
        "the survey needs one length: measure from the centre of {} to that of {}, ".format(
            *map(tag_label, ends)
        )
        + "and give the distance as {}:{},{}:{}=CM; or give the markers' size".format(*ends[0], *ends[1])
    )


def _check_links(layout: Layout, footage: Sequence[Footage], mounts: Mapping[TagId, Mount]) -> None:
    """A robot's tag of unknown size may be at any height, and the cameras that it links at any distance."""
    known = {*layout.markers, *(tag for tag, it in mounts.items() if it.size_cm or it.mount_z is not None)}
    if len(groups := cameras_at_known_distances(layout.fit.network.views, known)) > 1:
        names = " / ".join(listing({footage[camera].camera for camera in group}) for group in groups)
        raise NotCalibrated(
            f"only robots of unknown size link these cameras: {names}. Give the size_cm of a robot that "
            "links them, or lay markers where their pictures overlap"
        )


def _with_robots(
    layout: Layout, request: SurveyRequest, size_cm: float | None, printed_cm: float | None
) -> Layout:
    """A robot's size settles the gap between the cameras that it links, and that gap in turn the scale.

    The secant method finds the markers' size at which both agree.
    """
    main = layout.groups[0][0]
    size = layout.size(main) * _scale(layout, request.distance, size_cm)
    tried: list[tuple[float, float]] = []
    for _ in range(_MOST_RESCALINGS):
        mounts = _sized_mounts(request, size / printed_cm if printed_cm else 1)
        layout = layout.refitted(size / layout.size(main), 0, mounts, {})
        excess = 1 / _scale(layout, request.distance, size_cm) - 1
        if abs(excess) < _SAME_SCALE:
            break
        slope = (excess - tried[-1][1]) / np.log(size / tried[-1][0]) if tried else 1.0
        tried.append((size, excess))
        size *= float(np.exp(-excess / max(slope, 0.1)))
    return layout


def _sized_mounts(request: SurveyRequest, print_scale: float) -> dict[TagId, Mount]:
    mounts = dict(request.robots.by_tag)
    for tag, size_cm in request.printed_sizes.items():
        mount = mounts.get(tag) or Mount(family=tag.family, number=tag.number)
        mounts[tag] = mount.model_copy(update={"size_cm": mount.size_cm or size_cm * print_scale})
    return mounts


def _scale_warnings(
    markers: list[SurveyedMarker], request: SurveyRequest, measured_cm: float, size_cm: float | None
) -> list[str]:
    if request.distance is None:
        return [
            f"the scale rests on the markers being {size_cm:g} cm wide, so a printer's error of 1% makes "
            "every length 1% off; one measured distance settles it"
        ]
    warnings = []
    wide = f"the distance makes the markers {measured_cm:.2f} cm wide"
    if size_cm and (unit := unit_of(measured_cm / size_cm)) and request.marker_size_cm:
        raise InvalidArgument(f"{wide}, not {size_cm:g}: is it in {unit}? Give both in centimetres")
    if size_cm and abs(measured_cm / size_cm - 1) > _NOTABLE_SIZE_ERROR:
        warnings.append(
            f"{wide}, not {size_cm:g}: they were printed to another scale, or the distance is wrong"
        )
    elif not size_cm and not _USUAL_MARKER_CM[0] < measured_cm < _USUAL_MARKER_CM[1]:
        warnings.append(f"{wide}; if they are not, give the distance in centimetres")
    extent = span(np.array([complex(marker.position.x, marker.position.y) for marker in markers]))
    if request.distance.length_cm < _SHORT_DISTANCE * extent:
        warnings.append("the distance is short for this field; two markers far apart give a better scale")
    return warnings


def marker_entry(marker: SurveyedMarker) -> dict[str, float]:
    x, y = (round(value, 3) + 0.0 for value in (marker.position.x, marker.position.y))
    return {"x": x, "y": y, "sigma_cm": max(round(marker.sigma_cm, 3), 0.001)}


def _playfield(name: str, markers: list[SurveyedMarker], size_cm: float, scale_sigma: float) -> Playfield:
    """Every marker is helpful, so that a covered one, or one that only another camera sees, stops nothing."""
    surface = {
        "width_cm": round(2 * max(size_cm, *(abs(marker.position.x) for marker in markers)), 1),
        "height_cm": round(2 * max(size_cm, *(abs(marker.position.y) for marker in markers)), 1),
        "marker_size_mm": round(size_cm * 10, 2),
        "scale_sigma": round(scale_sigma, 5),
    }
    data: dict[str, Any] = {"name": name, "playfield": surface}
    for marker in markers:
        size_mm = round(marker.size_cm * 10, 2)
        entry = {"id": marker.tag.number, **marker_entry(marker), "policy": "helpful"}
        entry |= {} if size_mm == surface["marker_size_mm"] else {"size_mm": size_mm}
        data.setdefault(MARKER_KEYS[marker.tag.family], []).append(entry)
    return Playfield.parse(data)

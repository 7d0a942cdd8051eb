"""Surveys some markers of a playfield, and keeps the others' places."""

from collections.abc import Collection, Sequence

import numpy as np

from aprilcam.calibration.checks import tag_label
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.framing import frame_of
from aprilcam.calibration.survey.layout import Layout, MarkerChoice, find_layout
from aprilcam.calibration.survey.linking import robust_similarity
from aprilcam.calibration.survey.report import left_out_tags, surveyed_markers
from aprilcam.calibration.survey.surveying import PRINTER_SCALE_SIGMA, marker_entry
from aprilcam.errors import InvalidArgument, NotCalibrated, listing
from aprilcam.geometry.plane import rms, span
from aprilcam.model.documents import Playfield
from aprilcam.model.documents.playfield import MARKER_KEYS
from aprilcam.model.measurements import Surveyed, SurveyedMarker
from aprilcam.model.tags import TagId

# A marker is misplaced beyond both: a length, and a share of the field's diagonal.
_MISPLACED_CM, _MISPLACED_SHARE = 0.8, 0.004


def amend(footage: Sequence[Footage], playfield: Playfield, markers: Collection[TagId] | None) -> Surveyed:
    """Places the markers that have no place, and `markers`; None stands for any that is misplaced.

    The result lists only the markers that it changed.
    """
    listed = {tag for tag, entry in playfield.marker_entries.items() if not entry.z}
    if unknown := set(markers or ()) - listed:
        raise InvalidArgument(
            f"playfield {playfield.name} does not list on its floor: {listing(map(tag_label, unknown)):.200}"
        )
    layout = find_layout(footage, MarkerChoice(listed))
    if unseen := set(markers or ()) - set(layout.markers):
        raise NotCalibrated(f"not in view, or not still: {listing(map(tag_label, unseen)):.200}")
    before = {tag: complex(at.x, at.y) for tag, at in playfield.markers.items() if tag in layout.markers}
    known = {tag: place for tag, place in before.items() if tag not in (markers or ())}
    surface = {}
    if len(known) > 1:
        gain, shift, agreeing = _aligned(layout, known)
        known = known if markers is not None else agreeing
        layout, gain, shift = layout.refitted(gain, shift, {}, agreeing), 1, 0
    else:
        gain, shift = _by_size(layout, playfield, known)
        surface = {"scale_sigma": PRINTER_SCALE_SIGMA}
    changed = [
        _with_move(marker, before.get(marker.tag))
        for marker in surveyed_markers(layout, footage, gain, shift, None)
        if marker.tag not in known
    ]
    data = playfield.as_data()
    data["playfield"] |= surface
    for marker in changed:
        entries = data[MARKER_KEYS[marker.tag.family]]
        next(entry for entry in entries if entry["id"] == marker.tag.number).update(marker_entry(marker))
    missing = {tag: layout.left_out.get(tag, "it is not in view") for tag in listed - set(layout.markers)}
    return Surveyed(
        playfield=Playfield.parse(data).as_data(),
        markers=changed,
        left_out=left_out_tags(missing),
        cameras=[each.camera for each in footage],
        scale_from="marker size" if surface else "known places",
        corner_error_px=rms(layout.fit.corner_errors),
        warnings=[],
    )


def _with_move(marker: SurveyedMarker, before: complex | None) -> SurveyedMarker:
    place = complex(marker.position.x, marker.position.y)
    return marker if before is None else marker.model_copy(update={"moved_cm": abs(place - before)})


def _aligned(layout: Layout, known: dict[TagId, complex]) -> tuple[complex, complex, dict[TagId, complex]]:
    """Also gives the known places that agree with the layout, which must be most of them."""
    places = np.array(list(known.values()))
    seen = np.array([layout.place(tag) for tag in known])
    (gain, shift), errors = robust_similarity(seen[:, None], places[:, None])
    limit = max(_MISPLACED_CM, _MISPLACED_SHARE * span(places))
    agreeing = {
        tag: place for (tag, place), error in zip(known.items(), errors, strict=True) if error < limit
    }
    if not abs(gain) > 0 or 2 * len(agreeing) <= len(known) or len(agreeing) < min(3, len(known)):
        raise NotCalibrated(
            f"too few markers agree with their places ({len(agreeing)} of {len(known)}) to place others by; "
            "say which have moved, or survey the field anew"
        )
    return gain, shift, agreeing


def _by_size(layout: Layout, playfield: Playfield, known: dict[TagId, complex]) -> tuple[complex, complex]:
    sizes = {tag: marker.size_cm for tag, marker in playfield.markers.items()} | playfield.unplaced
    scales = [size / layout.size(tag) for tag in layout.markers if (size := sizes[tag])]
    if not scales or len(playfield.markers) > len(known):
        raise NotCalibrated(
            f"to place the markers of {playfield.name}, two with an x and y must be in view; "
            "or, if fewer have one, it must give marker_size_mm"
        )
    turn, shift = frame_of({tag: layout.place(tag) for tag in layout.markers}, layout.first_view)
    gain, shift = turn * float(np.median(scales)), shift * float(np.median(scales))
    return gain, next((place - gain * layout.place(tag) for tag, place in known.items()), shift)

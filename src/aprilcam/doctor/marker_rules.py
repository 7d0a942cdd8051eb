"""Markers that are missing, and tags that are there twice."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Literal

from aprilcam.calibration.checks import FEWEST_MARKERS
from aprilcam.doctor import measures
from aprilcam.doctor.observation import Observation, side_px
from aprilcam.doctor.picture_rules import GLARE_FIX, finding_of
from aprilcam.doctor.records import Finding, tag_list
from aprilcam.model.documents import Marker
from aprilcam.model.tags import TagId

Visibility = Literal["outside", "glare", "covered", "unknown"]
_GLARE_SHARE = 0.7


def missing_markers(view: Observation) -> Iterator[Finding]:
    missing: dict[Visibility, list[TagId]] = defaultdict(list)
    for marker in view.playfield.markers.values() if view.playfield else ():
        if marker.tag not in view.seen:
            visibility = _visibility(view, marker)
            # A camera over part of a large field is not meant to see the rest of its helpful markers.
            if marker.required or visibility in ("glare", "covered"):
                missing[visibility].append(marker.tag)
    spare = len(view.seen.keys() & (view.playfield.markers if view.playfield else ())) >= FEWEST_MARKERS
    if tags := missing["glare"]:
        yield finding_of(
            view, "glare", f"The picture is pure white where {tag_list(tags)} should be.", GLARE_FIX
        )
    if tags := missing["outside"]:
        fix = "Aim or raise the camera" + (
            ", or give the marker `policy: helpful` in the playfield." if spare else "."
        )
        yield finding_of(
            view, "hidden_marker", f"Out of the picture, or cut by its edge: {tag_list(tags)}.", fix
        )
    if tags := missing["covered"] + missing["unknown"]:
        fix = "Uncover it and its white margin, or put it back. " + (
            "If it is gone, take it out of the playfield." if spare else f"{FEWEST_MARKERS} must be in view."
        )
        yield finding_of(view, "hidden_marker", f"Markers that are not seen: {tag_list(tags)}.", fix)


def _visibility(view: Observation, marker: Marker) -> Visibility:
    pixel = view.expected_pixel(marker.x, marker.y)
    if pixel is None or view.picture is None:
        return "unknown"
    x, y = (round(value) for value in pixel.tolist())
    half = round(median(map(side_px, view.seen.values())) / 2)
    height, width = view.picture.shape
    if not (half <= x < width - half and half <= y < height - half):
        return "outside"
    there = view.picture[y - half : y + half + 1, x - half : x + half + 1]
    return "glare" if measures.clipped_share(there) > _GLARE_SHARE else "covered"


def duplicates(view: Observation) -> Iterator[Finding]:
    if tags := {record.tag for frame in view.frames for record in frame.tags if record.duplicate}:
        fix = "Take the spare sheet out of view, or give one robot another id."
        yield finding_of(view, "duplicate_tag", f"In view more than once: {tag_list(tags)}.", fix)

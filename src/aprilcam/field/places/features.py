"""Everything that a playfield document names, in one form."""

from typing import Any

from aprilcam.field.places.records import Feature, FeatureKind
from aprilcam.model.documents.playfield import MarkerEntry, Playfield, PlayfieldItem
from aprilcam.model.records import Point


def features_of(playfield: Playfield) -> list[Feature]:
    features = []
    for number, dot in enumerate(playfield.dots, 1):
        features.append(_feature(dot, "dot", f"dot-{number}", color=dot.color, diameter_cm=dot.diameter_cm))
    for number, box in enumerate(playfield.rectangles, 1):
        sides = {"width_cm": box.width_cm, "height_cm": box.height_cm}
        features.append(_feature(box, "rectangle", f"rectangle-{number}", color=box.color, **sides))
    for marker in playfield.markers.values():
        entry = playfield.marker_entries[marker.tag]
        kind: FeatureKind = "april_tag" if marker.tag.family == "apriltag" else "aruco_tag"
        sides = {"width_cm": marker.size_cm, "height_cm": marker.size_cm} if marker.size_cm else {}
        features.append(_feature(entry, kind, marker.slug, id=entry.id, **sides))
    return features


def _feature(
    entry: PlayfieldItem | MarkerEntry, kind: FeatureKind, default_slug: str, **details: Any
) -> Feature:
    notes = {key: value for key, value in (entry.model_extra or {}).items() if isinstance(value, str)}
    slug = entry.slug or default_slug
    return Feature(
        name=notes.get("name") or notes.get("display_name") or slug,
        slug=slug,
        kind=kind,
        position=Point.model_validate(entry, from_attributes=True),
        cardinal=entry.cardinal,
        size=notes.get("size"),
        **details,
    )

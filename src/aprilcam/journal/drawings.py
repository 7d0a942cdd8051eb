"""What surveyed features and annotations mean to the journal."""

from collections.abc import Iterable, Sequence

from aprilcam.field.annotations.records import Annotation
from aprilcam.field.places.records import Feature
from aprilcam.field.places.regions import Disc, Region, region_of
from aprilcam.journal.entries import one_line
from aprilcam.journal.layout import REACH_CM, XY, Gate, Route, Zone


def _pairs(points: Iterable[Sequence[float]]) -> tuple[XY, ...]:
    return tuple((x, y) for x, y in points)


def _zone(name: str, layer: str | None, region: Region) -> Zone:
    if isinstance(region, Disc):
        return Zone(name, layer, (region.centre,), region.radius)
    return Zone(name, layer, _pairs(region.ring[:-1]))


def surveyed_zones(features: Iterable[Feature]) -> list[Zone]:
    painted = (feature for feature in features if feature.kind in ("dot", "rectangle"))
    return [_zone(one_line(each.slug), None, region) for each in painted if (region := region_of(each))]


def drawn_layout(annotations: Iterable[Annotation]) -> tuple[list[Zone], list[Route], list[Gate]]:
    zones, routes, gates = [], [], []
    for annotation in annotations:
        name, layer, shape = annotation.id, annotation.layer, annotation.shape
        if shape.type == "marker":
            zones.append(Zone(name, layer, ((shape.x, shape.y),), REACH_CM, is_waypoint=True))
        elif shape.type == "path":
            routes.append(Route(name, layer, _pairs(shape.points)))
        elif shape.type == "gate":
            gates.append(Gate(name, layer, _pairs(shape.points)))
        elif region := region_of(shape):
            zones.append(_zone(name, layer, region))
    return zones, routes, gates

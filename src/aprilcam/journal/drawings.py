"""What annotations mean to the journal."""

from collections.abc import Iterable

from aprilcam.annotations.records import Annotation
from aprilcam.journal.layout import REACH_CM, Route, Zone


def zones_and_routes(annotations: Iterable[Annotation]) -> tuple[list[Zone], list[Route]]:
    zones, routes = [], []
    for annotation in annotations:
        name, layer, shape = annotation.id, annotation.layer, annotation.shape
        if shape.type == "polygon":
            zones.append(Zone(name, layer, tuple(shape.points)))
        elif shape.type == "circle":
            zones.append(Zone(name, layer, ((shape.center_x, shape.center_y),), shape.radius_cm))
        elif shape.type == "marker":
            zones.append(Zone(name, layer, ((shape.x, shape.y),), REACH_CM, is_waypoint=True))
        elif shape.type == "path" and len(shape.points) > 1:
            routes.append(Route(name, layer, tuple(shape.points)))
    return zones, routes

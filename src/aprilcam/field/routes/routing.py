"""`plan_route`: from names to obstacles, and from a way to a drawn path."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import shapely

from aprilcam.field.annotations.outlines import outline
from aprilcam.field.annotations.records import Annotation, PathShape, Style
from aprilcam.field.places.records import ARRIVED_CM, PlannedRoute
from aprilcam.field.places.regions import Disc, Region, region_of
from aprilcam.field.places.robot_names import some_of
from aprilcam.field.places.scene import Reference, Scene
from aprilcam.field.routes.planner import CLEARANCES_CM, Obstacle, plan
from aprilcam.field.routes.rules import REMEMBER_LOST_S, footprint_cm, is_keep_out
from aprilcam.model.records import Point

ROUTE_ID = "route"
_DETAIL_CM = 0.1
_MOST_CORNERS = 150
_MOVING_CM_S = 2.0
_STYLE = Style(color="cyan")


def plan_route(scene: Scene, robot: str, to: Reference, avoid: Sequence[Reference]) -> PlannedRoute:
    name = scene.names.require(robot)
    here, there = scene.robot_place(name).position, scene.target(to).locate()
    start, goal = (here.x, here.y), (there.position.x, there.position.y)
    if math.dist(start, goal) < ARRIVED_CM / 2:
        return PlannedRoute(found=True, robot=name, length_cm=0, note=f"{name} is already there")
    obstacles = [each for each in _obstacles(scene, avoid) if each.name != name]
    size, radius = (scene.playfield.width_cm, scene.playfield.height_cm), footprint_cm(scene.mounts, name)
    way_past = partial(plan, size, radius, start, goal, beside=there.name if there.kind == "robot" else None)
    way, notes = way_past(obstacles), []
    moving = {each.name for each in scene.robots() if (each.speed or 0) > _MOVING_CM_S} - {there.name}
    if passing := [each for each in way.blocked_by if each in moving]:
        later = way_past([each for each in obstacles if each.name not in moving])
        if later.points:
            way = later
            notes.append(f"it must wait for {some_of(passing)}, now in the way but moving")
    if scene.mounts.radius_of(name) is None:
        notes.append(
            f"{name}'s footprint is taken as {radius:.1f} cm in radius; register_tag's radius_cm sets it"
        )
    if not way.points:
        where = there.name or f"({goal[0]:g}, {goal[1]:g})"
        reason = f"{name} cannot reach {where}: {way.problem} {some_of(way.blocked_by)}"
        return PlannedRoute(
            found=False, robot=name, blocked_by=way.blocked_by, reason=reason, note="; ".join(notes) or None
        )
    if way.clearance_cm < CLEARANCES_CM[0]:
        notes.append(f"it is tight: the route keeps only {way.clearance_cm:g} cm clear")
    length = sum(math.dist(*leg) for leg in pairwise(way.points))
    if length < ARRIVED_CM / 2:
        return PlannedRoute(found=True, robot=name, length_cm=0, note=f"{name} is as near as it can get")
    return PlannedRoute(
        found=True,
        robot=name,
        points=[Point(x=round(x, 3), y=round(y, 3)) for x, y in way.points],
        length_cm=length,
        path=f"{name}/{ROUTE_ID}",
        note="; ".join(notes) or None,
    )


def drawing_of(route: PlannedRoute) -> Annotation:
    points = [[point.x, point.y] for point in route.points]
    return Annotation(layer=route.robot, id=ROUTE_ID, shape=PathShape(points=points), style=_STYLE)


def _obstacles(scene: Scene, avoid: Sequence[Reference]) -> Iterator[Obstacle]:
    for robot in scene.robots():
        if robot.world and (robot.seen or (robot.age_s or 0) < REMEMBER_LOST_S):
            yield Obstacle(
                robot.name,
                shapely.Point(robot.world.x, robot.world.y),
                footprint_cm(scene.mounts, robot.name),
            )
    drawings = {each.full_name: each for each in scene.annotations if is_keep_out(each)}
    for reference in avoid:
        if reference in scene.names.known:
            continue
        if drawn := scene.drawn(reference) or [each for each in scene.annotations if each.layer == reference]:
            drawings |= {each.full_name: each for each in drawn if each.shape.type != "text"}
            continue
        target = scene.target(reference)
        place = target.locate()
        name = place.name or f"({place.position.x:g}, {place.position.y:g})"
        if target.region:
            yield _covering(name, target.region)
        elif place.kind == "point":
            yield Obstacle(name, shapely.Point(place.position.x, place.position.y))
    for annotation in drawings.values():
        yield from _drawn(annotation)


def _drawn(annotation: Annotation) -> list[Obstacle]:
    """A path or a gate is a wall, and a marker a post."""
    name, points = annotation.full_name, outline(annotation.shape)
    if region := region_of(annotation.shape):
        return [_covering(name, region)]
    if len(points) == 1:
        return [Obstacle(name, shapely.Point(points[0]))]
    line, tolerance = _simplified(points)
    # Leg by leg: a wide buffer round a line that often crosses itself takes minutes.
    return [Obstacle(name, shapely.LineString(leg), tolerance) for leg in pairwise(line.coords)]


def _covering(name: str, region: Region) -> Obstacle:
    if isinstance(region, Disc):
        return Obstacle(name, shapely.Point(region.centre), region.radius)
    ring, tolerance = _simplified(region.ring)
    if len(ring.coords) < 4:
        return Obstacle(name, ring, tolerance)
    zone = shapely.Polygon(ring)
    # It may cross itself, and each of the pieces would then be an obstacle of its own.
    if not zone.is_valid:
        zone = shapely.MultiPolygon(
            [shapely.Polygon(part.exterior) for part in shapely.get_parts(ring.buffer(_DETAIL_CM, 1))]
        )
    return Obstacle(name, zone, tolerance)


def _simplified(points: list[list[float]]) -> tuple[shapely.LineString, float]:
    """With how far it may be off. A freehand line has far more corners than a route needs."""
    whole, tolerance = shapely.LineString(points), _DETAIL_CM
    while len((line := whole.simplify(tolerance, preserve_topology=False)).coords) > _MOST_CORNERS:
        tolerance *= 2
    return line, tolerance

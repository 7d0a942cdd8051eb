"""Planning and following, with no daemon."""

import cmath
import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from aprilcam.field.annotations.board import Drawing
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.places.regions import Disc
from aprilcam.field.places.robot_names import RobotNames
from aprilcam.field.places.scene import Scene
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.routes.follower import STALE_S, Body, Follower
from aprilcam.field.routes.paths import paths_by_robot
from aprilcam.field.routes.planner import EDGE
from aprilcam.field.routes.routing import plan_route
from aprilcam.field.routes.search import shortest_way
from aprilcam.model.documents import Robots
from aprilcam.model.robot_states import RobotStates
from aprilcam.sim.documents import default_playfield

NAMES = "abcdefgh"
MOUNTS = Robots.parse(
    {
        "robots": [
            {"name": name, "family": "apriltag", "number": 7 + row, "radius_cm": 5}
            for row, name in enumerate(NAMES)
        ]
    }
)


def drawn(layer, id, kind, *points):
    return Annotation(layer=layer, id=id, shape={"type": kind, "points": points})


def route(*places, to="blue dot", drawings=(), avoid=(), speed=0):
    """For robot `a`, which is at the first place."""
    sightings, zeros = Sightings(lambda: 0.0), np.zeros(len(places))
    at = np.array(places, float)
    sightings.add(
        "table-1", RobotStates(0, list(NAMES[: len(at)]), at, zeros, 0 * at + speed, zeros, zeros, zeros, [])
    )
    return plan_route(Scene(default_playfield(), MOUNTS, drawings, sightings), "7", to, avoid)


def line_of(planned):
    return shapely.LineString([(point.x, point.y) for point in planned.points])


def follow(corners, start, yaw=0.0, others=(), keep_out=None):
    follower, trail = Follower("a", 20), [start]
    follower.take_path(corners)
    for _ in range(1500):
        bodies = {name: Body(at, yaw, 5, 0) for name, at in zip(NAMES, (trail[-1], *others), strict=False)}
        order = follower.order(0, bodies, keep_out or {})
        if order.state != "driving":
            break
        yaw += order.turn_rad_s / 30
        trail.append(trail[-1] + cmath.rect(order.speed_cm_s / 30, yaw))
    return order, np.array(trail)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_is_as_short_as_one_over_every_pair_of_corners(seed):
    rng = np.random.default_rng(seed)
    holes = [
        shapely.MultiPoint(rng.uniform(-30, 30, 2) + rng.uniform(-12, 12, (4, 2))).convex_hull
        for _ in range(9)
    ]
    ground = max(
        shapely.get_parts(shapely.box(-50, -35, 50, 35) - shapely.union_all(holes)), key=shapely.area
    )
    points = np.vstack([(-49, 1), (49, 2), shapely.get_coordinates(ground)])
    lines = shapely.linestrings(np.stack(np.broadcast_arrays(points[:, None], points), axis=2))
    lengths = np.where(shapely.covers(ground, lines), shapely.length(lines), np.inf)
    for middle in range(len(points)):
        lengths = np.minimum(lengths, lengths[:, middle, None] + lengths[middle])
    way = shapely.LineString(shortest_way(ground, (-49, 1), (49, 2)))
    assert ground.covers(way) and way.length == pytest.approx(lengths[0, 1], abs=0.02)


@given(st.integers(0, 10**6))
def test_a_planned_route_is_driven_without_contact_or_else_names_what_blocks_it(seed):
    rng, places = np.random.default_rng(seed), []
    while len(places) < 8:
        place = complex(*rng.uniform((-55, -35), (55, 35)))
        places += [place] * all(abs(place - other) > 10 for other in places)
    planned = route(*((at.real, at.imag) for at in places))
    if not planned.found:
        assert planned.blocked_by and all(name in planned.reason for name in planned.blocked_by)
        return
    order, trail = follow(
        [complex(at.x, at.y) for at in planned.points], places[0], rng.uniform(-3, 3), places[1:]
    )
    assert order.state == "arrived" and abs(trail[-1] - (30 - 25j)) < 0.5
    assert np.abs(trail[:, None] - places[1:]).min() >= 10


def test_a_clear_way_is_straight_and_zones_are_avoided_when_they_say_so_or_are_named():
    corners = (-5, -40), (5, -40), (5, 0), (-5, 0)
    assert route((-30, -25), drawings=[drawn("plan", "mud", "polygon", *corners)]).length_cm == 60
    for zone, avoid in [("Keep out 2", []), ("mud", ["mud"]), ("mud", ["plan"])]:
        planned = route((-30, -25), drawings=[drawn("plan", zone, "polygon", *corners)], avoid=avoid)
        assert 7.49 < line_of(planned).distance(shapely.Polygon(corners)) < 7.9


@pytest.mark.parametrize("roughness_cm", [0.05, 1])
def test_a_scribbled_zone_is_avoided_whole(roughness_cm):
    turns, rng = np.linspace(0, 3 * math.tau, 2000), np.random.default_rng(0)
    points = np.c_[8 * np.cos(turns), 8 * np.sin(2 * turns) - 22] + rng.normal(0, roughness_cm, (2000, 2))
    planned = route((-40, -20), drawings=[drawn("keep-out", "z", "polygon", *points.tolist())])
    assert 7.4 < line_of(planned).distance(shapely.LineString(points)) < 15


def test_a_scribbled_wall_is_avoided_whole():
    points = np.random.default_rng(0).uniform((-8, -30), (8, -10), (150, 2))
    planned = route((-40, -20), drawings=[drawn("w", "z", "path", *points.tolist())], avoid=["z"])
    assert 7.4 < line_of(planned).distance(shapely.LineString(points)) < 8


def test_a_route_to_a_robot_ends_beside_it_and_one_from_inside_a_zone_leaves_it():
    zone = drawn("keep-out", "a", "polygon", (-40, -9), (-20, -9), (-20, 9), (-40, 9))
    planned = route((-25, 0), (30, 0), to="b", drawings=[zone])
    assert 12.5 < math.dist(line_of(planned).coords[-1], (30, 0)) < 13


@pytest.mark.parametrize(
    ("others", "more", "blockers", "cause"),
    [
        ([(33, -25)], {}, ["b"], "no room at the goal"),
        ([], {"to": [58, 0]}, [EDGE], "no room at the goal"),
        ([(15, -28), (24, -11), (40, -12), (48, -28), (-10, 20)], {}, [*"bcde", EDGE], "goal is closed off"),
        (
            [],
            {"drawings": [drawn("w", "w", "path", (-20, -40), (-20, 40))], "avoid": ["w"]},
            ["w/w", EDGE],
            "closed in",
        ),
    ],
)
def test_an_unreachable_goal_is_explained(others, more, blockers, cause):
    planned = route((-40, 0), *others, **more)
    assert (planned.found, planned.points, planned.blocked_by) == (
        False,
        [],
        blockers,
    ) and cause in planned.reason


def test_a_robot_that_is_only_passing_the_goal_does_not_close_it():
    planned = route((-40, 0), (33, -25), speed=10)
    assert (planned.points[-1].x, planned.points[-1].y) == (30, -25) and "wait for b" in planned.note
    zone = drawn("plan", "keep-out", "polygon", (25, -30), (35, -30), (30, -20))
    assert "plan/keep-out" in route((-40, 0), (33, -25), speed=10, drawings=[zone]).blocked_by


def test_a_robot_s_path_is_the_latest_in_its_layer_or_with_its_name():
    keys = [("a", "new"), ("7", "old"), ("plan", "b"), ("plan", "9")]
    paths = [Drawing(drawn(*key, "path", (0, 0), (9, 9)), -index) for index, key in enumerate(keys)]
    names = RobotNames(default_playfield(), MOUNTS)
    assert paths_by_robot(paths, names) == {"a": paths[0], "b": paths[2]}
    assert paths_by_robot(paths[1:2], names) == {"a": paths[1]}


def test_the_follower_stops_for_a_stale_pose_and_an_erased_path():
    follower, bodies = Follower("a", 20), {"a": Body(0j, 0, 5, seen_at=0)}
    follower.take_path([0j, 40 + 0j])
    assert follower.order(0, bodies, {}).speed_cm_s == 20
    assert follower.order(STALE_S + 0.01, bodies, {})[::2] == ("stale", 0)
    follower.take_path([])
    assert follower.order(0, bodies, {})[::2] == ("idle", 0)


def test_the_follower_stops_short_of_a_robot_or_a_keep_out_zone_but_drives_away_from_them():
    for blocker in ({"others": [30 + 4j]}, {"keep_out": {"b": Disc((30, 4), 5)}}):
        order, trail = follow([0j, 50 + 0j], 0j, **blocker)
        assert (order.state, order.speed_cm_s, order.turn_rad_s) == (
            "blocked",
            0,
            0,
        ) and " b " in order.detail
        assert 15 < abs(trail[-1] - (30 + 4j)) < 23
        assert follow([20 + 4j, -20 + 0j], 20 + 4j, **blocker)[0].state == "arrived"


def test_the_follower_drives_a_whole_loop_and_resumes_a_path_part_way():
    order, trail = follow([0j, 30 + 0j, 30 + 30j, 0j], 0.1 + 0.2j)
    assert order.state == "arrived" and trail.imag.max() > 26
    assert follow([0j, 50 + 0j], 30 + 1j)[1].real.min() == 30

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from journal_bench import START, Bench

from aprilcam.journal.layout import CourseLayout, Zone
from aprilcam.journal.track import MAX_SAMPLES
from aprilcam.sim.scripts import along, circling, straight
from aprilcam.sim.things import Pose

EAST_HALF = {"type": "polygon", "points": [(0, -40), (60, -40), (60, 40), (0, 40)]}
SQUARE = [(0, 0), (30, 0), (30, 30), (0, 30), (0, 0)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def path(points):
    return {"type": "path", "points": points}


def reached(bench):
    return [event.payload["index"] for event in bench.events("waypoint_reached")]


places = st.tuples(st.integers(-50, 50), st.integers(-50, 50))


@given(st.lists(st.lists(places, min_size=3, max_size=7), min_size=1, max_size=3), places)
def test_distances_to_polygons_agree_with_opencv(polygons, place):
    x, y = place[0] + 0.25, place[1] + 0.375
    distances = CourseLayout([Zone("z", None, tuple(points)) for points in polygons]).distances(x, y)
    theirs = [-cv2.pointPolygonTest(np.float32(points), (x, y), True) for points in polygons]
    assert distances == pytest.approx(theirs, abs=1e-3)


def test_a_robot_on_a_boundary_makes_no_storm(bench):
    bench.draw(east=EAST_HALF)
    bench.run(1, r=(-5, 0))
    bench.run(20, r=lambda t: (0.8 * math.sin(5 * t), 0))
    assert bench.types() == ["zone_entered"]


def test_a_fast_crossing_of_a_small_zone_is_seen(bench):
    bench.draw(gate={"type": "circle", "center_x": 0, "center_y": 0, "radius_cm": 3})
    bench.run(2, r=straight(Pose(-40, 0), 50))
    assert bench.types() == ["zone_entered", "zone_left"]


def test_drawing_and_erasing_a_zone_round_a_robot_is_not_its_doing(bench):
    bench.run(1, r=(10, 0))
    bench.draw(east=EAST_HALF)
    bench.run(1, r=(10, 0))
    assert bench.answers.get_situation().robots[0].zone == "east"
    bench.draw()
    bench.run(1, r=(10, 0))
    assert bench.types() == [] and bench.answers.get_situation().robots[0].zone is None


def test_a_zone_that_is_redrawn_at_every_frame_is_entered_once(bench):
    for frame in range(60):
        bench.draw(target={"type": "circle", "center_x": frame / 10, "center_y": 0, "radius_cm": 10})
        bench.run(1 / 30, r=straight(Pose(-30 + frame * 2 / 3, 0), 20))
    assert bench.types() == ["zone_entered"]


def test_the_latest_drive_is_the_one_that_ended_last(bench):
    bench.run(6, slow=along([(0, 0), (40, 0)], 10), quick=along([(0, 30), (10, 30)], 10, start_s=1))
    assert bench.answers.get_drive_graph().robot == "slow"


def test_a_drawn_marker_is_a_waypoint(bench):
    bench.draw(goal={"type": "marker", "x": 0, "y": 3})
    bench.run(3, r=straight(Pose(-20, 0), 20))
    assert bench.types() == ["waypoint_reached"]


def test_a_flickering_tag_is_not_lost_and_a_one_frame_ghost_never_appears(bench):
    bench.run(1, r=(0, 0))
    bench.run(1 / 30, r=(0, 0), ghost=(30, 30))
    for _ in range(10):
        bench.run(0.3)
        bench.run(0.1, r=(0, 0))
    assert bench.types(besides=["journal_started"]) == ["tag_appeared"]
    assert [robot.name for robot in bench.answers.get_situation().robots] == ["r"]


def test_a_marker_is_reported_only_when_it_stays_hidden(bench):
    for markers, seconds in ((["aruco_1"], 1), ([], 1), (["aruco_1"], 1), ([], 3), (["aruco_1"], 1)):
        bench.markers = markers
        bench.run(seconds)
    lost, back = bench.events("tag_lost,tag_appeared")
    assert (lost.type, back.type, lost.payload["marker"]) == ("tag_lost", "tag_appeared", "aruco_1")
    assert lost.timestamp == pytest.approx(START + 3, abs=0.04)


@pytest.mark.parametrize("points", [SQUARE, [(0, 0), (40, 0), (0, 0)], [(0, 0), (40, 0), (20, 0), (20, 30)]])
def test_a_path_that_meets_itself_is_followed_in_order(bench, points):
    bench.draw(lap=path(points))
    bench.run(9, r=along(points, 20, start_s=0.5))
    assert reached(bench) == list(range(1, len(points)))
    assert bench.types().count("path_completed") == 1 and "path_departed" not in bench.types()
    assert bench.answers.get_drive_graph().match_rate == 1


def test_a_curve_of_many_points_gives_few_waypoints(bench):
    points = [(x, 15 * math.sin(x / 12)) for x in np.linspace(-50, 50, 400)]
    bench.draw(curve=path(points))
    bench.run(9, r=along(points, 20, start_s=0.5))
    assert 5 <= len(reached(bench)) <= 10 and bench.types()[-1] == "path_completed"


def test_leaving_a_path_is_reported_once_and_explains_the_drive(bench):
    bench.draw(goal=path([(0, 0), (30, 0), (30, 30)]))
    bench.run(5, r=along([(0, 0), (55, 0)], 20, start_s=0.5))
    assert bench.types() == ["waypoint_reached", "path_departed"]
    assert bench.events("path_departed")[0].payload["x_cm"] == pytest.approx(40, abs=1.4)
    assert "off course before waypoint 2 of path goal" in bench.answers.get_drive_graph().why_line


def test_stopping_short_explains_a_missed_goal(bench):
    bench.draw(goal=path([(0, 0), (50, 0)]))
    bench.run(4, apriltag_7=along([(0, 0), (30, 0)], 20, start_s=0.5))
    first = bench.answers.search_clips("why did robot 7 miss the goal?").hits[0]
    assert "20 cm short" in first.label and bench.answers.get_drive_graph(first.drive_id).match_rate == 0
    bench.run(2, apriltag_7=along([(30, 0), (50, 0)], 20))
    assert bench.types()[-1] == "path_completed"


def test_a_passer_by_does_not_depart_from_a_path(bench):
    bench.draw(goal=path([(0, 0), (50, 0)]))
    bench.run(4, r=straight(Pose(-7, -30, math.pi / 2), 20))
    assert bench.types() == []


def test_a_path_named_for_a_robot_is_no_other_robots(bench):
    bench.draw(layer="rover", goal=path([(0, 0), (30, 0)]))
    bench.run(3, r=along([(0, 0), (30, 0)], 20, start_s=0.5), rover=(-50, 30))
    assert bench.types() == []


def test_robots_that_keep_company_have_no_near_miss(bench):
    bench.run(2, a=(0, 0), b=(0, 12))
    bench.run(2, a=straight(Pose(0, 0), 20), b=straight(Pose(0, 12), 20))
    assert bench.types() == []


def test_one_near_miss_for_each_approach(bench):
    bench.run(1, a=(30, 0), b=(0, 0))
    for _ in range(2):
        bench.run(5, a=along([(30, 0), (11, 0), (16, 0), (11, 0)], 10), b=(0, 0))
        bench.run(5, a=along([(11, 0), (30, 0)], 10), b=(0, 0))
    misses = [(each.payload["robot"], each.payload["other"]) for each in bench.events("near_miss")]
    assert misses == [("a", "b")] * 2


@pytest.mark.parametrize(
    ("motion", "told", "coupling"),
    [
        (straight(Pose(0, 0, 1), 20, 0.5), (20, 0.5), 1.0),
        (straight(Pose(0, 0), 0, 2), (0, 2), 1.0),
        (straight(Pose(0, 0), -20), (-20, 0), 1.0),
        (straight(Pose(0, 0), 10), (20, 0), 0.5),
        (straight(Pose(0, 0), -20), (20, 0), 0.0),
        (straight(Pose(0, 0), 20), (0, 0), 0.0),
        (straight(Pose(0, 0), 0), (20, 0), 0.0),
    ],
)
@pytest.mark.parametrize("skew_s", [0, -START + 12])
def test_coupling_is_the_share_of_commanded_motion(bench, motion, told, coupling, skew_s):
    bench.skew_s = skew_s
    bench.run(6, {"r": told}, r=motion)
    assert bench.answers.get_drive_graph().coupling == pytest.approx(coupling, abs=0.05)
    assert bench.answers.get_health().coupling == pytest.approx(coupling, abs=0.05)


def test_a_robot_that_is_slow_to_respond_is_not_stalled(bench):
    bench.run(1, r=(0, 0))
    bench.run(5, lambda t: {"r": (20 * (t < 2), 0)}, r=along([(0, 0), (40, 0)], 20, start_s=0.25))
    graph = bench.answers.get_drive_graph()
    assert bench.types() == [] and graph.coupling > 0.95 and graph.match_rate == 1


def test_a_stick_stands_in_for_cmd_vel_only_where_there_is_none(bench):
    bench.run(1, {"guarded": (0, 0)}, free=(0, 0), stuck=(0, 30), guarded=(0, -30))
    for step in range(30):
        for robot in ("free", "stuck", "guarded"):
            bench.recorder.hear_stick(robot, bench.now, [0.02, 0.6], [0])
        bench.run(0.1, free=straight(Pose(step * 0.7, 0), 7), stuck=(0, 30), guarded=(0, -30))
    robots = {robot.name: (robot.motion, robot.coupling) for robot in bench.answers.get_situation().robots}
    assert robots["free"] == ("moving", pytest.approx(1, abs=0.05))
    assert (robots["stuck"], robots["guarded"]) == (("stalled", 0), ("resting", None))


def test_commands_that_are_not_numbers_are_ignored(bench):
    bench.run(2, {"r": (math.nan, math.inf)}, r=(0, 0))
    assert bench.answers.get_drive_graph().phase == "none"


def test_a_drive_outlasts_a_short_cover_and_ends_with_the_frames(bench):
    bench.run(1, r=(0, 0))
    bench.run(1, r=straight(Pose(0, 0), 10))
    bench.run(1)
    bench.run(1, r=straight(Pose(20, 0), 10))
    assert not bench.events("drive_ended")
    bench.now += 4
    [ended] = bench.events("drive_ended")
    assert "no more frames" in ended.payload["label"] and ended.payload["distance_cm"] == pytest.approx(
        30, abs=1
    )
    assert bench.answers.get_situation().robots[0].motion == "lost"


@pytest.mark.case("Stamps repeat")
def test_a_looping_bag_loses_no_tag(bench):
    for _ in range(3):
        bench.skew_s = 100 - bench.now
        bench.run(2, r=straight(Pose(0, 0), 10))
        bench.skew_s -= 0.2
        bench.run(1, r=straight(Pose(18, 0), 10))
    assert bench.types(besides=["journal_started", "drive_started", "drive_ended"]) == ["tag_appeared"]
    assert [round(event.payload["duration_s"]) for event in bench.events("drive_ended")] == [3, 3]


def test_an_endless_drive_is_thinned_and_its_graph_cut_to_the_notable(bench):
    bench.draw(east=EAST_HALF)
    bench.run(300, r=circling((0, 0), 10, 30))
    times = [row[0] - START for row in bench.answers.get_drive_track().rows]
    assert len(times) <= MAX_SAMPLES and times[0] < 1 and times[-1] > 299 and np.ptp(np.diff(times)) < 0.01
    graph = bench.answers.get_drive_graph(max_nodes=10)
    kept = {node.id for node in graph.nodes}
    assert len(kept) == 10 and graph.nodes_cut > 300
    assert all({edge.source, edge.target} <= kept for edge in graph.edges)


def test_a_burst_of_redrawing_is_one_event_a_second(bench):
    change = {"playfield": "table-1", "layer": "plan", "id": "goal", "action": "drawn", "shape": "path"}
    for number in range(90):
        bench.recorder.notice(str(number), "annotation_changed", bench.now, change)
        bench.run(1 / 30)
    bench.run(2)
    counts = [event.payload.get("count", 1) for event in bench.events("annotation_changed")]
    assert sum(counts) == 90 and len(counts) <= 5

"""Gates, races, collisions and renames, on a journal that is fed by hand."""

import csv
import math
import re

import numpy as np
import pytest
from journal_bench import START, Bench

from aprilcam.errors import AprilCamError
from aprilcam.journal.races.answers import RaceAnswers
from aprilcam.journal.races.results import as_csv
from aprilcam.model.documents import Robots
from aprilcam.sim.scripts import along, straight
from aprilcam.sim.things import Pose


def gate(*points):
    return {"type": "gate", "points": points}


def lapping(radius, lap_s, start_rad=-0.3):
    """Counter-clockwise round the origin, passing the east gate first."""
    return lambda t: (radius * math.cos(a := start_rad + math.tau * t / lap_s), radius * math.sin(a))


LINE = gate((0, 10), (0, -10))
EAST, WEST = gate((10, 0), (40, 0)), gate((-10, 0), (-40, 0))
PUDDLE = {"type": "circle", "center_x": 0, "center_y": 30, "radius_cm": 1}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def races_of(bench):
    return RaceAnswers(bench.recorder, bench.answers.field)


def start(bench, *gates, laps=1, penalty_zones=(), robots=(), name=""):
    return races_of(bench).start_race("", list(gates), laps, list(penalty_zones), 5, list(robots), name)


def standings(bench):
    return races_of(bench).get_race("", None).standings


@pytest.mark.parametrize("speed", [5, 30, 150])
def test_a_crossing_is_timed_between_frames_with_its_direction(bench, speed):
    bench.draw(line=LINE)
    there = 0.51 * speed
    bench.run(2, r=along([(-there, 3), (there * 0.9, 3), (-there, -3)], speed))
    forward, backward = bench.events("gate_crossed")
    assert forward.timestamp - START == pytest.approx(0.51, abs=1e-4)
    assert [each.payload["direction"] for each in (forward, backward)] == ["forward", "backward"]
    assert (forward.payload["robot"], forward.payload["gate"], forward.payload["x_cm"]) == ("r", "line", 0)


def test_jitter_passing_by_and_being_carried_are_no_crossings(bench):
    bench.draw(line=LINE)
    noise = np.random.default_rng(0)
    bench.run(3, jitters=lambda _: (noise.normal(0, 0.1), 0), beside=straight(Pose(-30, 26), 30))
    bench.run(0.5, carried=(-20, 0))
    bench.run(2)
    bench.run(0.5, carried=(20, 0))
    assert not bench.events("gate_crossed")


def test_a_crossing_under_an_arch_is_timed_across_the_gap(bench):
    bench.draw(line=LINE)
    bench.run(1, r=straight(Pose(-26, 0), 20))
    bench.run(0.7)
    bench.run(1, r=straight(Pose(8, 0), 20))
    assert [each.timestamp - START for each in bench.events("gate_crossed")] == [pytest.approx(1.3, abs=1e-3)]


@pytest.mark.parametrize("speed", [5, 60, 150])
@pytest.mark.parametrize(
    "zone",
    [
        {"type": "polygon", "points": [(0, -9), (0.1, -9), (0.1, 9), (0, 9)]},
        {"type": "circle", "center_x": 0.2, "center_y": 0, "radius_cm": 0.2},
    ],
)
def test_a_zone_that_is_passed_between_two_frames_is_entered_and_left(bench, zone, speed):
    bench.draw(thin=zone)
    bench.run(1.5, r=straight(Pose(-0.51 * speed, 0), speed))
    assert bench.types() == ["zone_entered", "zone_left"]
    assert bench.events("zone_entered")[0].timestamp - START == pytest.approx(0.51, abs=1e-4)


def test_laps_splits_and_penalties_decide_the_order_and_the_results_are_kept(bench, tmp_path):
    bench.draw(east=EAST, west=WEST, puddle=PUDDLE)
    bench.run(0.5, apriltag_2=lapping(30, 3)(0), apriltag_3=lapping(15, 4)(0))
    start(bench, laps=2, penalty_zones=["puddle"], robots=["2", "3"], name="+final")
    bench.run(10, apriltag_2=lapping(30, 3), apriltag_3=lapping(15, 4))
    race = races_of(bench).get_race("", None)
    first, second = race.standings
    assert (race.outcome, first.robot, second.penalties) == ("everyone finished", "apriltag_3", 2)
    assert [split.time_s for split in first.splits] == pytest.approx([2, 4, 6, 8], abs=1e-3)
    assert (second.time_s, *second.lap_times_s) == pytest.approx((16, 3, 3), abs=1e-3)
    assert len(bench.events("lap_completed")) == 4 and len(bench.events("race_finished")) == 2
    row = next(csv.DictReader(as_csv(race).splitlines()))
    assert (row["race"], row["lap_2_s"], row["lap 2 at plan/west (s)"]) == ("'+final", "4.000", "6.000")

    start(bench, "east")
    bench.run(1, apriltag_2=lapping(30, 3))
    bench.recorder.database.close()  # as a crash would leave it
    cut_off, kept = races_of(Bench(tmp_path)).list_races()
    assert kept.standings[0].time_s == pytest.approx(first.time_s) and kept.number == 1
    assert not cut_off.running and cut_off.standings[0].robot == "apriltag_2"


@pytest.mark.parametrize("gates", [["east"], ["east", "west"]])
@pytest.mark.parametrize("swing_rad", [0.01, 0.3])
def test_a_robot_that_dithers_on_the_line_gains_no_lap(bench, gates, swing_rad):
    def dithering(t):
        return lapping(25, math.tau, 0)(swing_rad * -math.cos(math.tau * t))

    bench.draw(east=EAST, west=WEST)
    start(bench, *gates, laps=5)
    for laps in (0, 1):
        bench.run(4, r=dithering)
        assert sum(each.laps for each in standings(bench)) <= laps
        bench.run(3, r=lapping(25, 3, -swing_rad))
    bench.run(0.5, r=lapping(25, 3, -swing_rad))
    assert standings(bench)[0].laps == 2


def test_a_clock_that_jumps_back_ends_the_race_rather_than_give_a_negative_time(bench):
    bench.draw(east=EAST)
    start(bench)
    bench.run(2, r=lapping(25, 3))
    bench.skew_s = -100
    bench.run(2, r=lapping(25, 3))
    race = races_of(bench).get_race("", None)
    assert (race.outcome, race.standings[0].splits) == ("the clock jumped back", [])


def test_a_skipped_gate_gains_no_lap(bench):
    bench.draw(east=EAST, west=gate((-30, 0), (-40, 0)))
    start(bench, laps=3)
    bench.run(7, r=lapping(20, 3))
    assert [(each.laps, each.next_gate) for each in standings(bench)] == [(0, "plan/west")]


@pytest.mark.parametrize(
    ("gates", "more", "cause"),
    [
        (["nope"], {}, "gates: plan/east"),
        (["east", "east"], {}, "twice in a row"),
        ([], {"penalty_zones": ["east"]}, "zones: plan/puddle"),
        ([], {"robots": ["tema1"]}, "no robot 'tema1'"),
    ],
)
def test_a_bad_race_is_refused_and_leaves_the_running_one(bench, gates, more, cause):
    bench.draw(east=EAST, puddle=PUDDLE)
    start(bench)
    with pytest.raises(AprilCamError, match=cause):
        start(bench, *gates, **more)
    assert [race.running for race in races_of(bench).list_races()] == [True]


@pytest.mark.parametrize("late_frames", [0, 2])
def test_a_renamed_robot_keeps_its_drive_and_its_race(bench, late_frames):
    def go(seconds, name):
        begun = bench.now - START
        bench.run(seconds, **{name: lambda t: lapping(25, 3)(begun + t)})

    bench.draw(east=EAST)
    start(bench, robots=["7"])
    go(1, "apriltag_7")
    go(late_frames / 30, "rover")
    named = Robots.parse({"robots": [{"name": "rover", "family": "apriltag", "number": 7}]})
    bench.recorder.configure(bench.field.model_copy(update={"robots": named}))
    go(3, "rover")
    assert [event.type for event in bench.events("tag_lost,tag_appeared,drive_started")] == [
        "tag_appeared",
        "drive_started",
    ]
    assert [robot.name for robot in bench.answers.get_situation().robots] == ["rover"]
    assert bench.answers.get_drive_graph("7").robot == "rover"
    assert [(each.robot, each.finished) for each in standings(bench)] == [("rover", True)]


@pytest.mark.parametrize("contact_cm", [10, 13])
def test_driving_into_a_parked_robot_is_a_collision_that_names_it(bench, contact_cm):
    bench.run(1, a=(-30, 0), b=(0, 0))
    bench.run(3, {"a": (20, 0)}, a=along([(-30, 0), (-contact_cm, 0)], 20), b=(0, 0))
    collision, stall = (event.payload for event in bench.events("collision,stall,near_miss"))
    assert (collision["other"], collision["cause"], stall["other"]) == ("b", "parked", "b")
    assert bench.answers.get_drive_graph().why_line.startswith("a drove into b, which was parked")


def test_footprints_say_when_robots_touch(tmp_path):
    bench = Bench(tmp_path, robots=[{"family": "aruco", "number": n, "radius_cm": 12} for n in (20, 21)])
    bench.run(3, aruco_20=along([(-40, 0), (-12, 0)], 20), aruco_21=along([(40, 0), (12, 0)], 20))
    assert [event.payload["cause"] for event in bench.events("collision,near_miss")] == ["head_on"]


def test_a_stall_names_the_edge_but_not_a_robot_behind(bench):
    bench.run(2, {"a": (20, 0)}, a=(54, 0), b=(42, 0))
    assert bench.events("stall")[0].payload["label"] == "a stalled at (54, 0) at the playfield's edge"


@pytest.mark.parametrize("told", [None, {"r": (0, math.tau / 3)}])
def test_a_spin_with_the_tag_off_centre_is_no_drive_of_31_cm(bench, told):
    bench.run(3, told, r=lambda t: (*lapping(5, 3, 0)(t), math.tau * t / 3))
    graph = bench.answers.get_drive_graph()
    assert graph.distance_cm < 1 and re.match(r"r turned 3[456]\d degrees on the spot", graph.why_line)


@pytest.mark.parametrize(("end_x", "completed"), [(26, False), (28.8, False), (29.2, True), (39, True)])
def test_a_path_is_completed_where_wait_until_would_say_arrived(bench, end_x, completed):
    bench.draw(goal={"type": "path", "points": [(-40, 0), (30, 0)]})
    bench.run(3, r=along([(-40, 0), (end_x, 0)], 127, start_s=0.5))
    assert bool(bench.events("path_completed")) == completed

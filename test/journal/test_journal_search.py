import pytest
from hypothesis import given
from hypothesis import strategies as st
from journal_bench import Bench

from aprilcam.sim.scripts import along


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    rover = {"name": "rover", "family": "apriltag", "number": 12}
    bench = Bench(tmp_path_factory.mktemp("search"), robots=[rover])
    bench.draw(**{"Café 7": {"type": "circle", "center_x": 7, "center_y": 0, "radius_cm": 3}})
    for robot in ("apriltag_7", "aruco_7", "apriltag_17", "rover"):
        # All go 7 cm, and all but the rover then stall.
        until_s = 0.7 if robot == "rover" else 2.5
        bench.run(1, **{robot: (0, 0)})
        bench.run(
            4, lambda t, r=robot, u=until_s: {r: (10 * (t < u), 0)}, **{robot: along([(0, 0), (7, 0)], 10)}
        )
    return bench


def robots_found(bench, query, **filters):
    return {hit.label.split()[0] for hit in bench.answers.search_clips(query, 20, **filters).hits}


@pytest.mark.parametrize(
    ("query", "robots"),
    [
        ("robot 7", {"apriltag_7", "aruco_7"}),
        ("ROBOT-07 stalls", {"apriltag_7", "aruco_7"}),
        ("AprilTag 7", {"apriltag_7"}),
        ("aruco_7", {"aruco_7"}),
        ("robot 17", {"apriltag_17"}),
        ("robot 12", {"rover"}),
        ("rover", {"rover"}),
        ("robot 1", set()),
        ("zeppelin", set()),
        ("rover cafe", {"rover"}),
    ],
)
def test_a_robot_is_found_by_its_number_or_name_and_not_by_a_distance(bench, query, robots):
    assert robots_found(bench, query) == robots


def test_the_journal_answers_when_there_is_no_clip_newest_first(bench):
    hits = bench.answers.search_clips("stalled", limit=2).hits
    assert [(hit.clip, hit.kind, hit.label.split()[0]) for hit in hits] == [
        (None, "stall", "apriltag_17"),
        (None, "stall", "aruco_7"),
    ]
    assert hits[0].t_s == pytest.approx(0.7, abs=0.07)


def test_filters(bench):
    drive = bench.answers.get_drive_graph("aruco_7")
    assert robots_found(bench, "", drive_id=drive.drive_id) == {"aruco_7"}
    assert robots_found(bench, "", kinds="zone_entered", coupling_min=0.8) == {"rover"}
    assert len(robots_found(bench, "", kinds="zone_entered", coupling_min=drive.coupling - 0.01)) == 4
    last_stall = bench.events("stall")[-1]
    assert robots_found(bench, "stall", since_clock_ns=last_stall.clock_ns) == {"apriltag_17"}


@given(st.lists(st.sampled_from([*"\"*^():-+{}'\\_²İ́", "NEAR", "OR", "NOT", "robot", "7", " ", "stall"])))
def test_any_text_is_only_words(bench, parts):
    scores = [hit.score for hit in bench.answers.search_clips("".join(parts)).hits]
    assert scores == sorted(scores, reverse=True) and len(scores) <= 8

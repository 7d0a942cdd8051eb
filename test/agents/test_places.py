import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aprilcam.errors import InvalidArgument, RobotNotSeen, UnknownPlace, UnknownRobot
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.places.regions import PolygonRegion
from aprilcam.field.places.scene import Scene
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.places.waiting import wait_until
from aprilcam.model.documents import Robots
from aprilcam.model.robot_states import RobotStates
from aprilcam.sim.documents import default_playfield

FRAME_S = 1 / 30
MOUNTS = Robots.parse(
    {"robots": [{"name": "red-bot", "family": "apriltag", "number": 7}, {"family": "aruco", "number": 30}]}
)
DRAWN = [
    Annotation(
        layer="plan", id="zone", shape={"type": "circle", "center_x": 20, "center_y": 0, "radius_cm": 5}
    ),
    Annotation(layer="plan", id="route", shape={"type": "path", "points": [[0, 0], [9, 9], [0, 10]]}),
    Annotation(layer="other", id="route", shape={"type": "polygon", "points": [[0, 0], [6, 0], [0, 6]]}),
]


class Replay(Sightings):
    """Each wait is one frame of a script: time -> {name: (x, y, yaw, vx)}, or None for no frame."""

    def __init__(self, script):
        super().__init__(lambda: self.now)
        self.script, self.now = script, -FRAME_S
        self.wait_for_frame(FRAME_S)

    def wait_for_frame(self, timeout_s):
        self.now += FRAME_S
        if (robots := self.script(self.now)) is not None:
            rows = np.array(list(robots.values()), dtype=float).reshape(-1, 4)
            zeros = np.zeros(len(rows))
            motion = rows[:, :2], rows[:, 2], np.column_stack([rows[:, 3], zeros]), zeros
            self.add("table-1", RobotStates(self.now, list(robots), *motion, zeros, zeros, []))


def scene_of(script):
    return Scene(default_playfield(), MOUNTS, DRAWN, Replay(script))


def drive(time):
    """Rests for a second, goes 30 cm east in three, rests again, and is lifted away at 6 s."""
    x = 10 * min(max(time - 1, 0), 3)
    return {"red-bot": (x, 0, 0, 10 * (1 < time < 4))} if time < 6 else {}


def test_each_condition_is_met_when_it_becomes_true():
    scene = scene_of(drive)
    for condition, target, expected_s in [
        ("seen", None, 0),
        ("left", "plan/zone", 0),
        ("moving", None, 1),
        ("entered", "zone", 2.5),
        ("arrived", (20, 0), 2.9),
        ("left", "zone", 3.5),
        ("entered", "green rectangle", 3.75),
        ("stopped", None, 4.2),
        ("lost", None, 6.3),
    ]:
        assert wait_until(scene, "7", condition, target, 5, 1).met
        assert scene.sightings.now == pytest.approx(expected_s, abs=2 * FRAME_S), condition


@pytest.mark.parametrize(("condition", "target"), [("stopped", None), ("left", "zone"), ("arrived", (0, 0))])
def test_a_lost_robot_meets_nothing_by_its_last_pose(condition, target):
    scene = scene_of(lambda time: drive(0) if time < 0.01 else {})
    wait_until(scene, "red-bot", "lost", None, 1, 1)
    waited = wait_until(scene, "red-bot", condition, target, 1, 1)
    assert (waited.met, waited.timed_out, waited.robot.status) == (False, True, "lost")
    assert waited.reason == "timed out after 1 s: red-bot is not in view"
    with pytest.raises(RobotNotSeen, match=r"last seen 1\.\d s ago at \(0\.0, 0\.0\)"):
        scene.measure("red-bot", "blue dot")


def test_a_dropped_frame_is_no_loss_and_silence_is():
    flickering = scene_of(lambda time: drive(0) if round(time / FRAME_S) % 4 == 0 else {})
    assert not wait_until(flickering, "red-bot", "lost", None, 3, 1).met
    silent = scene_of(lambda time: drive(0) if time < 0.5 else None)
    assert wait_until(silent, "red-bot", "lost", None, 3, 1).met


def test_a_robot_never_seen_can_be_waited_for():
    scene = scene_of(lambda time: {"apriltag_40": (0, 0, 0, 0)} if time > 1 else {})
    with pytest.raises(UnknownRobot, match="robots: aruco_30, red-bot"):
        wait_until(scene, "apriltag_40", "lost", None, 5, 1)
    assert wait_until(scene, "tag 40", "seen", None, 5, 1).waited_s == pytest.approx(1, abs=0.1)


def test_a_name_given_up_by_registering_leaves_no_ghost():
    scene = scene_of(lambda time: {"apriltag_7" if time < 0.01 else "red-bot": (0, 0, 0, 0)})
    scene.sightings.wait_for_frame(1)
    assert [(robot.name, robot.seen, bool(robot.world)) for robot in scene.robots()] == [
        ("aruco_30", False, False),
        ("red-bot", True, True),
    ]


@pytest.mark.parametrize("start", ["red-bot", "Red_Bot", "7", "robot 7", "apriltag_7", "AprilTag 7"])
def test_measuring_from_a_robot_takes_the_short_way_round(start):
    measured = scene_of(lambda _: {"red-bot": (60, 5, 3.0, 0)}).measure(start, "the blue dot")
    assert measured.distance_cm == pytest.approx(30 * math.sqrt(2))
    assert measured.bearing_rad == pytest.approx(-0.75 * math.pi)
    assert measured.turn_rad == pytest.approx(1.25 * math.pi - 3.0)


@pytest.mark.parametrize(
    ("place", "position"),
    [("plan/route", (0, 10)), ("other/route", (2, 2)), ("(3, -4.5)", (3, -4.5)), ("aruco 7", (-60, -40))],
)
def test_what_a_place_stands_for(place, position):
    measured = scene_of(drive).measure(position, place)
    assert (measured.distance_cm, measured.bearing_rad, measured.turn_rad) == (0, None, None)


def test_a_place_that_is_unclear_is_refused_with_what_exists():
    scene = scene_of(drive)
    with pytest.raises(InvalidArgument, match="other/route, plan/route"):
        scene.target("route")
    with pytest.raises(InvalidArgument, match="blue-dot, orange-dot"):
        scene.target("dot")
    with pytest.raises(UnknownPlace, match=r"red-bot.*plan/zone.*blue-dot"):
        scene.target("the moon")
    with pytest.raises(InvalidArgument, match="needs a target with an area"):
        wait_until(scene, "7", "entered", "plan/route", 1, 1)
    with pytest.raises(InvalidArgument, match="arrived needs a target"):
        wait_until(scene, "7", "arrived", None, 1, 1)


points = st.tuples(st.integers(-50, 50), st.integers(-50, 50))


@given(st.lists(points, min_size=3, max_size=8), points)
def test_depth_in_any_polygon_agrees_with_opencv(corners, point):
    x, y = point[0] + 0.25, point[1] + 0.375
    expected = cv2.pointPolygonTest(np.array(corners, np.float32), (x, y), True)
    assert PolygonRegion([*corners, corners[0]]).depth(x, y) == pytest.approx(expected, abs=1e-4)

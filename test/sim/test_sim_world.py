import math
import subprocess
import sys
from itertools import combinations

import cv2
import numpy as np
import pytest

from aprilcam.errors import InvalidArgument, UnknownRobot
from aprilcam.model.documents import Robots
from aprilcam.sim.camera import camera_over, random_camera
from aprilcam.sim.documents import default_playfield, default_robots, plain_playfield
from aprilcam.sim.live import LiveScene
from aprilcam.sim.scene import DEFAULT_CAMERA, crowd, default_world, scene_of
from aprilcam.sim.scripts import along, circling, during, parked
from aprilcam.sim.things import Pose, SimRobot, SimTag, tagged_robot, wrapped
from aprilcam.sim.truth import true_detections, true_tags
from aprilcam.sim.world import World


def drive(world, name, speed, turn, seconds):
    for _ in range(round(seconds * 10)):
        world.command(name, speed, turn)
        world.advance_to(world.time_s + 0.1)
    return world.states()[name]


def test_random_cameras_project_as_opencv_does_and_see_every_marker():
    rng = np.random.default_rng(0)
    world = World(plain_playfield())
    for _ in range(40):
        camera = random_camera(rng)
        points = rng.uniform((-60, -40, 0), (60, 40, 20), (20, 3))
        pose = cv2.Rodrigues(camera.rotation)[0], -camera.rotation @ camera.position
        expected = cv2.projectPoints(points, *pose, camera.matrix, np.array([camera.k1, camera.k2, 0, 0]))[0]
        assert camera.project(points) == pytest.approx(expected[:, 0], abs=1e-6)
        assert all(tag.visible for tag in true_tags(world, camera))


def test_a_tilted_camera_looks_at_the_centre_with_north_up():
    camera = camera_over(120, 80, tilt_rad=0.4, tilt_toward_rad=1.0)
    centre, east, north = camera.project([(0, 0, 0), (10, 0, 0), (0, 10, 0)])
    assert centre == pytest.approx([639.5, 399.5])
    assert east[0] > centre[0] + 40 and north[1] < centre[1] - 40
    assert np.isnan(camera.project((0, 0, 500))).all()


@pytest.mark.parametrize("count", [4, 12])
def test_wanderers_keep_moving_without_colliding_or_covering_a_marker(count):
    world = World(
        default_playfield(), crowd(count, height_cm=12), seed=count, viewpoint=DEFAULT_CAMERA.position
    )
    radius, speeds = world.robots[0].radius_cm, []
    for tick in range(200):
        world.advance_to(tick / 5)
        places = world.poses()[:, :2]
        assert min(math.dist(*pair) for pair in combinations(places, 2)) > 2 * radius - 1e-3
        assert np.all(np.abs(places) < np.array([60, 40]) - radius + 1e-3)
        assert all(tag.visible for tag in true_tags(world, DEFAULT_CAMERA))
        speeds.append([state.speed for state in world.states().values()])
    assert np.mean(speeds, axis=0).min() > 4


def test_a_run_does_not_depend_on_how_it_is_sampled_and_velocities_are_its_derivative():
    coarse, fine = default_world(3), default_world(3)
    for tick in range(91):
        fine.advance_to(tick / 30)
    fine.advance_to(3.005)
    coarse.advance_to(3.005)
    before = coarse.states()
    assert before == fine.states()
    coarse.advance_to(3.006)
    for a, b in zip(before.values(), coarse.states().values(), strict=True):
        assert np.subtract(b[:3], a[:3]) / 0.001 == pytest.approx(a[3:], abs=0.05)


def test_a_commanded_robot_obeys_then_stops_when_commands_cease():
    world = World(plain_playfield(), [tagged_robot(7, start=Pose(0, -20))])
    state = drive(world, "apriltag_7", 10, 0.5, 2)
    assert (state.speed, state.turn_rad_s) == pytest.approx((10, 0.5), abs=1e-3)
    assert math.hypot(state.x, state.y) == pytest.approx(20, abs=0.01)
    world.advance_to(2.6)
    rested = world.states()
    world.advance_to(5)
    assert world.states() == rested and rested["apriltag_7"].speed == 0


def test_a_wall_stalls_a_robot_which_can_then_reverse():
    world = World(plain_playfield(), [tagged_robot(7, start=Pose(40, 20))])
    stalled = drive(world, "apriltag_7", 20, 0, 2)
    assert stalled.speed == 0
    assert stalled.x == pytest.approx(60 - world.robots[0].radius_cm, abs=0.5)
    assert drive(world, "apriltag_7", -20, 0, 0.5).vx == pytest.approx(-20)


@pytest.mark.parametrize("seed", range(5))
def test_wanderers_let_a_driven_robot_reach_the_blue_dot(seed):
    world = default_world(seed)
    state = world.states()["apriltag_7"]
    while math.dist(state[:2], (30, -25)) > 2:
        error = wrapped(math.atan2(-25 - state.y, 30 - state.x) - state.yaw_rad)
        state = drive(world, "apriltag_7", 15 * max(math.cos(error), 0), 3 * error, 0.1)
        assert world.time_s < 15


def test_bad_commands_and_crowds_are_refused():
    world = default_world()
    with pytest.raises(UnknownRobot, match="apriltag_7"):
        world.command("nobody", 1, 0)
    with pytest.raises(InvalidArgument, match="finite"):
        world.command("apriltag_7", math.nan, 0)
    with pytest.raises(InvalidArgument, match="no room"):
        World(plain_playfield(40, 30), crowd(30))


def test_scripts():
    scripts = [
        circling((0, 0), 20, 150, ramp_s=1),
        along([(0, 0), (10, 0), (10, 10)], 10),
        during(parked(1, 2), 0, 1),
    ]
    world = World(plain_playfield(), [tagged_robot(n, script=script) for n, script in enumerate(scripts, 2)])
    world.advance_to(0.5)
    assert [state.speed for state in world.states().values()] == pytest.approx([75, 10, 0], abs=1e-3)
    world.advance_to(3)
    circler, follower = world.states().values()
    assert (circler.speed, circler.turn_rad_s) == pytest.approx((150, 7.5), abs=1e-3)
    assert math.atan2(circler.vy, circler.vx) == pytest.approx(circler.yaw_rad)
    assert follower == pytest.approx((10, 10, math.pi / 2, 0, 0, 0))


def test_mounts_place_tags_and_round_trip_through_the_robots_document():
    tags = (SimTag("apriltag", 7, x=4, y=1, z=9, yaw_rad=0.5), SimTag("aruco", 30, x=-4, z=9))
    world = World(plain_playfield(), [SimRobot(tags, "alice", script=parked(20, 10, math.pi / 2))])
    front = true_tags(world, DEFAULT_CAMERA)[-2]
    assert (*front.position, front.yaw_rad) == pytest.approx((19, 14, 9, math.pi / 2 + 0.5))
    assert scene_of(robots=world.robots_document())[0].robots[0].tags == tags


def test_noisy_detections_state_their_own_error():
    world, rng = default_world(), np.random.default_rng(0)
    exact = true_detections(world, DEFAULT_CAMERA)
    assert exact.centres == pytest.approx(
        np.array([t.centre for t in true_tags(world, DEFAULT_CAMERA)]), abs=0.05
    )
    noisy = [true_detections(world, DEFAULT_CAMERA, 0.2, rng) for _ in range(100)]
    assert np.std([it.centres - exact.centres for it in noisy]) == pytest.approx(noisy[0].sigmas[0], rel=0.06)


def test_the_default_scene_matches_its_documents():
    world = default_world()
    assert world.robots_document().by_tag.keys() == default_robots().by_tag.keys()
    assert world.robots[0].name == "apriltag_7" and world.robots[0].deck_cm > 5
    assert [(dot.x, dot.y) for dot in world.playfield.dots if dot.color == "blue"] == [(30, -25)]


def test_the_documents_import_no_heavy_library():
    code = "import sys, aprilcam.sim.documents; sys.exit(bool({'cv2', 'numba', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("size", [(50, 40), (240, 120), (80, 150)])
def test_a_users_own_playfield_robots_and_height_are_shown(size):
    robots = Robots.parse({"robots": [{"name": "alice", "family": "apriltag", "number": 40, "mount_z": 6}]})
    world, camera = scene_of(plain_playfield(*size), robots, 150)
    assert camera.position[2] == 150 and world.robots[0].name == "alice"
    assert all(tag.visible for tag in true_tags(world, camera))


def test_the_live_scene_keeps_its_rate_skips_when_late_and_survives_clock_jumps():
    now = [1000.0]
    scene = LiveScene(
        default_world(),
        camera_over(120, 80, size=(160, 100)),
        lambda: now[0],
        lambda seconds: now.__setitem__(0, now[0] + seconds),
    )
    assert [scene.next_shot().stamp for _ in range(3)] == pytest.approx(1000 + np.arange(1, 4) / 30, abs=1e-6)
    now[0] += 0.2
    assert scene.next_shot().stamp == pytest.approx(1000.3, abs=1e-6)
    assert scene.world.time_s == pytest.approx(0.3)
    for jump in (3600, -7200):
        now[0] += jump
        assert scene.next_shot().stamp == pytest.approx(now[0], abs=1e-6)
    assert scene.world.time_s < 0.4

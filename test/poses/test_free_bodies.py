"""Poses in three dimensions, against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest

from aprilcam.errors import NotCalibrated
from aprilcam.geometry.space import angles_of, quaternions_of, rotations_of, turned_by, turns_of
from aprilcam.model.documents import CameraPosition, Robots
from aprilcam.model.rotations import quaternion_of
from aprilcam.poses import CameraPoses
from aprilcam.poses.free.shape_learning import learn_shape
from aprilcam.sim.bodies import cube, drone, flying, hovering
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.space import FreePose
from aprilcam.sim.things import Pose, tagged_robot
from aprilcam.sim.world import World
from support.flights import (
    SIDE_CAMERAS,
    Score,
    Studio,
    exact_corners,
    film,
    footage_of,
    true_lens,
    unmeasured,
)

THREE = [DEFAULT_CAMERA, *SIDE_CAMERAS]
SETTLED = 12


def shoot(bodies, cameras=(DEFAULT_CAMERA,), frames=120, noise_px=0.015):
    world = World(default_playfield(), bodies, marker_yaw_rad=None)
    return world, film(world, cameras, exact_corners(world, cameras, noise_px), frames)


def run(bodies, cameras=(DEFAULT_CAMERA,), robots=None, **options):
    world, shots = shoot(bodies, cameras, **options)
    studio = Studio(world, cameras, robots or world.robots_document())
    frames = studio.play(shots)[SETTLED:]
    return studio, frames, Score().add(world, frames)


def record_of(frame, number):
    return next(tag for tag in frame.to_record(0).tags if tag.tag == ("apriltag", number))


def test_rotations_come_back_from_every_form():
    angles = np.random.default_rng(0).uniform(-3.1, 3.1, (200, 3))
    angles[:20, 1], angles[20:30] = np.pi / 2, (np.pi, 0, 0)
    rotations = rotations_of(angles)
    assert rotations_of(angles_of(rotations)) == pytest.approx(rotations, abs=1e-9)
    assert turned_by(turns_of(rotations)) == pytest.approx(rotations, abs=1e-9)
    agreement = (quaternions_of(rotations) * [quaternion_of(*each) for each in angles]).sum(axis=1)
    assert np.abs(agreement) == pytest.approx(1)


def test_a_drone_has_height_tilt_and_velocity():
    flight = flying(lap_s=4)
    _, frames, score = run([drone(10, flight)])
    assert score.posed == 1
    assert score.millimetres.max() < 3
    assert score.degrees.max() < 2
    assert score.inside > 0.9
    frame = frames[40]
    record, stamp = record_of(frame, 10), frame.states.stamp
    truth = flight(stamp)
    rates = (np.array(flight(stamp + 1e-4)) - truth) * 1e4
    assert (record.world.x, record.world.y, record.world_z) == pytest.approx(truth[:3], abs=0.2)
    assert (record.roll_rad, record.pitch_rad, record.yaw_rad) == pytest.approx(truth[3:], abs=0.02)
    velocity = record.world_velocity.x, record.world_velocity.y, record.velocity_z
    assert velocity == pytest.approx(rates[:3], abs=2)
    assert np.reshape(record.covariance, (6, 6)) == pytest.approx(frame.states.free.covariances[0])
    assert frame.sources[0].to_record(0).tags == frame.to_record(0).tags


def test_a_robot_on_the_table_is_placed_as_if_no_body_flew():
    robot = tagged_robot(7, script=lambda time: Pose(-40 + 5 * time, 25, time))
    world, shots = shoot([robot, drone(10, flying((10, -5), 10))], frames=40)
    both = world.robots_document()
    with_body, without = (
        Studio(world, [DEFAULT_CAMERA], robots).play(shots)[-1]
        for robots in (both, Robots(robots=both.robots[:1]))
    )
    assert with_body.states.names == ["apriltag_7", "apriltag_10"]
    assert record_of(with_body, 7).world_z is None
    assert with_body.states.positions[0] == pytest.approx(without.states.positions[0], abs=0.002)


@pytest.mark.parametrize("noise_px", [0.02, 0.1, 0.3])
def test_no_flip_is_published_however_noisy_the_corners(noise_px):
    places = [(1.5, -4, 0), (12, 8, 0), (-20, -12, 0), (35, 18, 0), (-35, 15, 0.4), (20, -20, -0.2)]
    bodies = [
        drone(10 + index, hovering(FreePose(x, y, 5, roll, 0, index)), size_cm=3.7)
        for index, (x, y, roll) in enumerate(places)
    ]
    _, frames, score = run(bodies, frames=250, noise_px=noise_px)
    assert score.degrees.max() < 16
    assert score.posed > (0.99 if noise_px < 0.05 else 0.05)
    if noise_px < 0.05:
        assert np.mean([frame.states.free.twists.any() for frame in frames]) < 0.02


def pulled_toward_its_mirror(tilt_rad, share):
    """As under a shadow's edge: a still tag's corners stay nearer to the mirror pose's than to its own."""
    x, y, _ = DEFAULT_CAMERA.position
    (world, shots), (_, mirrored) = (
        shoot([drone(10, hovering(FreePose(x, y, 5, 0, pitch, 0)))], frames=80, noise_px=0.008)
        for pitch in (tilt_rad, -tilt_rad)
    )
    for (_, (found, *_)), (_, (other, *_)) in zip(shots, mirrored, strict=True):
        found.corners[:] += share * (other.corners - found.corners)
    return world, Studio(world, [DEFAULT_CAMERA], world.robots_document()).play(shots)[SETTLED:]


def test_a_still_tag_does_not_flip_on_an_error_that_every_frame_repeats():
    _, frames = pulled_toward_its_mirror(0.25, 0.63)
    assert not any(frame.states.free for frame in frames)
    assert "either way" in frames[-1].bodies.withheld["apriltag_10"]


def test_a_still_tag_that_nearly_faces_the_camera_is_put_between_its_mirror_poses():
    world, frames = pulled_toward_its_mirror(0.105, 0.7)
    score = Score().add(world, frames)
    assert score.posed == 1
    assert score.degrees.max() < 7
    assert score.inside > 0.9


def test_the_covariance_of_a_still_tag_covers_errors_that_every_frame_repeats():
    rng, inside = np.random.default_rng(0), []
    for _ in range(12):
        world, shots = shoot([drone(10, hovering(FreePose(20, 10, 5, 0.4, 0, 0)), size_cm=3.7)], frames=40)
        error = rng.normal(0, 0.015, (4, 2))
        for _, (found, *_) in shots:
            found.corners[found.numbers == 10] += error
        frames = Studio(world, [DEFAULT_CAMERA], world.robots_document()).play(shots)[SETTLED:]
        inside.append(Score().add(world, frames).inside)
    assert np.mean(inside) > 0.95


def test_a_body_that_is_snatched_away_is_not_lagged():
    def flight(time):
        return FreePose(-20, 10, 10, 0.3, 0, 1) if time < 1.01 else FreePose(25, -12, 30, 0, -0.4, -2)

    _, _, score = run([drone(10, flight)], frames=60)
    assert score.posed > 0.95
    assert score.millimetres.max() < 3


def test_spoilt_corners_and_gaps_do_not_leave_a_body_spinning():
    camera, rng = replace(DEFAULT_CAMERA, readout_s=0.028), np.random.default_rng(0)
    world, shots = shoot([drone(10, flying(lap_s=4), size_cm=3.7)], [camera], frames=300)
    for _, (found, *_) in shots[60:240]:
        found.corners[found.numbers == 10] += 0.05 * rng.standard_t(2, (4, 2)).clip(-20, 20)
    kept = [shot for index, shot in enumerate(shots) if not (60 < index < 240 and index % 20 < 6)]
    frames = Studio(world, [camera], world.robots_document()).play(kept)
    spins = [np.linalg.norm(frame.states.free.twists[0, 3:]) for frame in frames if frame.states.free]
    assert max(spins) < 15
    assert Score().add(world, frames[-40:]).degrees.max() < 4


def test_the_readout_is_learned_from_free_bodies_alone():
    def shuttle(time):
        return FreePose(25 * np.sin(2 * time), 15 * np.sin(3 * time), 15, 0.3, 0.2, 0.5)

    studio, frames, _ = run([drone(10, shuttle)], [replace(DEFAULT_CAMERA, readout_s=0.028)], frames=200)
    assert studio.poses[0].calibration.readout.down_s == pytest.approx(0.028, abs=0.002)
    late = Score().add(World(studio.playfield, [drone(10, shuttle)]), frames[-60:])
    assert np.median(late.millimetres) < 1.5


def test_cameras_with_different_delays_agree():
    cameras = [DEFAULT_CAMERA, replace(SIDE_CAMERAS[0], delay_s=0.02)]
    world, shots = shoot([drone(10, flying(lap_s=4, rise_cm=15), size_cm=6)], cameras, frames=150)
    score = Score().add(world, Studio(world, cameras, world.robots_document()).play(shots)[60:])
    assert score.posed == 1
    assert score.millimetres.max() < 1


@pytest.fixture(scope="module")
def tumbled():
    world, shots = shoot([cube(10)], THREE, frames=200)
    robots = unmeasured(world.robots_document())
    studio = Studio(world, THREE, robots)
    studio.play(shots)
    return world, shots, robots, studio


def test_a_cube_learns_its_shape_and_has_one_pose_whichever_face_shows(tumbled):
    world, shots, robots, studio = tumbled
    assert "aprilcam tags calibrate cube" in studio.poses[0].detail()
    learned = learn_shape(robots.robots, footage_of(studio, shots), None)
    assert learned.unlinked == []
    frames = Studio(world, THREE, Robots(robots=learned.mounts)).play(shots)[SETTLED:]
    score = Score().add(world, frames)
    assert score.posed == 1
    assert score.millimetres.max() < 1
    assert score.degrees.max() < 0.3
    assert len({tag.world_z for tag in frames[-1].to_record(0).tags if tag.robot == "cube"}) == 1


def test_tags_that_are_not_one_body_are_refused():
    world, shots = shoot(
        [drone(10, flying((-22, 0), 10)), drone(11, flying((20, 0), 10, lap_s=3))], frames=60
    )
    mounts = [mount.model_copy(update={"name": "pair"}) for mount in world.robots_document().robots]
    studio = Studio(world, [DEFAULT_CAMERA], Robots())
    studio.play(shots)
    with pytest.raises(NotCalibrated, match="do not move as one rigid body"):
        learn_shape(mounts, footage_of(studio, shots), None)


def test_mounts_that_are_far_wrong_give_no_pose(tumbled):
    world, shots, *_ = tumbled
    mounts = world.robots_document().robots
    shuffled = [mount.model_copy(update={"number": 10 + index * 2 % 5}) for index, mount in enumerate(mounts)]
    frames = Studio(world, THREE, Robots(robots=shuffled)).play(shots[:120])[SETTLED:]
    assert not any(frame.states.free for frame in frames)
    assert "do not fit" in frames[-1].bodies.withheld["cube"]


def test_what_depth_depends_on_is_said_and_is_in_the_covariance():
    overhead = replace(DEFAULT_CAMERA, tilt_rad=0, focal_px=1000)
    world, shots = shoot([drone(10, hovering(FreePose(20, 10, 40, 0.3, 0, 0)))], [overhead], frames=20)
    unsized = {"family": "apriltag", "number": 11, "free": True}
    robots = Robots.parse({"robots": [*world.robots_document().as_data()["robots"], unsized]})
    poses = CameraPoses()
    poses.configure(world.playfield, robots, CameraPosition(), None)
    record = record_of([poses.update(*seen) for _, seen in shots][-1], 10)
    assert 1 < abs(record.world_z - 40) < 3 * record.covariance[14] ** 0.5
    assert not record.mount_z_applied
    assert "focal length is known only to" in poses.detail()
    assert "give size_cm" in poses.detail()


def test_a_lens_and_no_playfield_give_poses_in_the_optical_frame():
    truth = FreePose(20, 10, 40, 0.3, -0.2, 1)
    _, shots = shoot([drone(10, hovering(truth))], frames=1)
    poses = CameraPoses()
    poses.configure(None, Robots(tag_size_cm=5), CameraPosition(), true_lens(DEFAULT_CAMERA))
    record = record_of(poses.update(*shots[0][1]), 10)
    seen, to_camera = record.optical_pose, DEFAULT_CAMERA.rotation
    assert record.world is None
    place = to_camera @ np.subtract(truth[:3], DEFAULT_CAMERA.position)
    assert (seen.x, seen.y, seen.z) == pytest.approx(place, abs=0.15)
    front, left, up = (to_camera @ rotations_of(truth[3:])).T
    expected = quaternions_of(np.column_stack([-left, front, up]))
    assert abs(expected @ (seen.qx, seen.qy, seen.qz, seen.qw)) == pytest.approx(1, abs=1e-4)

import json
import math
from itertools import islice

import numpy as np
import pytest
from aprilcam.msg import TagArray
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from pose_checks import assert_simulated_poses_are_true, stamp_of
from tf2_msgs.msg import TFMessage

from aprilcam.client import Client
from aprilcam.errors import ReadOnly
from aprilcam.ros.graph import LATCHED
from aprilcam.sim.documents import default_playfield, default_robots
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from harness import eventually


def test_a_plain_subscriber_gets_true_poses_from_the_simulator(sim_daemon):
    assert_simulated_poses_are_true(sim_daemon)


def test_odometry_has_its_twist_in_the_body_frame(sim_daemon):
    odometry = sim_daemon.collect(Odometry, "/aprilcam/robots/apriltag_8/odom")
    command = sim_daemon.node.create_publisher(Twist, "/aprilcam/robots/apriltag_8/cmd_vel", 1)
    reversing = Twist()
    reversing.linear.x, reversing.angular.z = -0.03, 0.8

    def follows():
        command.publish(reversing)
        twist = odometry[-1].twist.twist if odometry else Twist()
        return abs(twist.linear.x + 0.03) < 0.004 > abs(twist.linear.y) and abs(twist.angular.z - 0.8) < 0.08

    eventually(follows, timeout=60)
    covariance = odometry[-1].pose.covariance.reshape(6, 6)
    assert np.linalg.eigvalsh(covariance).min() > 0
    assert 1e-5 < math.sqrt(covariance[0, 0]) < 5e-3


def test_transforms_cover_robots_and_the_camera(sim_daemon):
    static = sim_daemon.collect(TFMessage, "/tf_static", LATCHED)
    moving = sim_daemon.collect(TFMessage, "/tf")
    (camera,) = eventually(lambda: static and static[-1].transforms)
    assert (camera.header.frame_id, camera.child_frame_id) == ("map", "aprilcam/field_cam_optical")
    assert camera.transform.translation.z == pytest.approx(DEFAULT_CAMERA.position[2] / 100, abs=0.01)
    expected = {f"aprilcam/{mount.robot}" for mount in default_robots().robots}
    eventually(lambda: moving and {each.child_frame_id for each in moving[-1].transforms} == expected)


@pytest.mark.case("AprilTag 1 and ArUco 1 together")
@pytest.mark.parametrize("topic", ["playfields/table_1", "cameras/field_cam"])
def test_tag_arrays_are_in_metres_and_keep_families_apart(sim_daemon, topic):
    arrays = sim_daemon.collect(TagArray, f"/aprilcam/{topic}/tags")
    eventually(lambda: arrays)
    places = {(tag.tag.family, tag.tag.number): tag.world[0] for tag in arrays[-1].tags}
    for family in ("apriltag", "aruco"):
        marker = default_playfield().markers[family, 1]
        assert (places[family, 1].x, places[family, 1].y) == pytest.approx(
            (marker.x / 100, marker.y / 100), abs=0.002
        )


def test_diagnostics_describe_each_camera(sim_daemon):
    arrays = sim_daemon.collect(DiagnosticArray, "/diagnostics")
    eventually(lambda: arrays and arrays[-1].status[0].message == "ok")
    values = {pair.key: pair.value for pair in arrays[-1].status[0].values}
    assert values.keys() >= {"rate_hz", "latency_ms", "dropped", "exposure", "clock_skew_s"}
    assert (values["calibration"], values["resolution"]) == ("good", "1280x800")


def test_streaming_gives_frames_in_order(sim_daemon):
    stamps = [frame.timestamp for frame in islice(sim_daemon.client.stream_tags(1), 10)]
    assert stamps == sorted(set(stamps))


def test_the_answer_after_a_change_already_follows_it(sim_daemon):
    for name in ("ada", "bob", None):
        sim_daemon.client.register_tag("apriltag", 9, mount_z=14, size_cm=5, name=name)
        assert sim_daemon.client.get_tag("field-cam", "apriltag", 9).robot == (name or "apriltag_9")


def test_a_read_only_client_changes_nothing(sim_daemon):
    with Client(sim_daemon.target, read_only=True) as reader:
        with pytest.raises(ReadOnly):
            reader.unregister_tag("apriltag", 7)
        assert 7 in [each.tag.number for each in reader.list_tag_parameters()]


@pytest.mark.case("The first query after start")
def test_a_folder_of_frames_gives_true_poses(daemon, tmp_path):
    world, truths = default_world(seed=3), []
    renderer = Renderer(world, DEFAULT_CAMERA)
    (tmp_path / "frames").mkdir()
    for index in range(30):
        world.advance_to(index / 30)
        (tmp_path / "frames" / f"{index}.jpg").write_bytes(renderer.jpeg())
        truths.append(world.states()["apriltag_7"])
    for name, document in (("table", default_playfield()), ("robots", default_robots())):
        (tmp_path / f"{name}.json").write_text(json.dumps(document.as_data()))
    running = daemon(
        "--source", tmp_path / "frames", "--playfield", tmp_path / "table.json",
        "--robots", tmp_path / "robots.json", "--camera-height-cm", 127,
    )  # fmt: skip
    assert running.client.get_tag("field-cam", "apriltag", 7)
    poses = running.collect(PoseStamped, "/aprilcam/robots/apriltag_7/pose")
    eventually(lambda: len(poses) > 60)
    for pose in list(poses):
        at = pose.pose.position
        assert min(math.hypot(at.x - true.x / 100, at.y - true.y / 100) for true in truths) < 0.005
    assert np.median(np.diff([stamp_of(pose) for pose in list(poses)])) == pytest.approx(1 / 30, rel=0.1)

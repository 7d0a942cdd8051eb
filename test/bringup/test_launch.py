"""Against the real launch, ros2cli and tf2, which only a ROS distribution has."""

import math
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from pose_checks import assert_simulated_poses_are_true, yaw_of
from rclpy.time import Time

from harness import eventually


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2cli comes with a ROS distribution")
def test_ros2_launch_starts_it_and_ctrl_c_ends_it(sandbox):
    command = ["ros2", "launch", "aprilcam", "field.launch.py", "source:=sim", "web_port:=0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=sandbox.env, start_new_session=True, **output) as launch:
        try:
            assert_simulated_poses_are_true(sandbox)
            assert f"pid {launch.pid}" in sandbox.cli("daemon", "start").stderr
            (field,) = [c for c in psutil.Process(launch.pid).children() if "field_node" in str(c.cmdline())]
            field.kill()
            killed_at = time.time()
            eventually(lambda: sandbox.client.get_tags("field-cam").timestamp > killed_at)
        finally:
            os.killpg(launch.pid, signal.SIGINT)
        log = launch.communicate(timeout=30)[0]
    assert launch.returncode == 0
    assert "Traceback" not in log
    assert log.count("process has finished cleanly") == 4, log


def test_tf2_finds_a_robot_and_its_odom_frame_in_the_map(daemon):
    tf2_ros = pytest.importorskip("tf2_ros", reason="tf2_ros comes with a ROS distribution")
    running = daemon("--source", "sim", "--map-to-odom", "apriltag_7")
    buffer = tf2_ros.Buffer()
    listener = tf2_ros.TransformListener(buffer, running.node)
    broadcaster = tf2_ros.TransformBroadcaster(running.node)

    def drive(truth):
        """Perfect odometry, from an origin 1 m east and turned a quarter left."""
        odometry = TransformStamped(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = truth.header.stamp, "odom"
        place, turn = odometry.transform.translation, odometry.transform.rotation
        place.x, place.y = truth.pose.position.y, 1 - truth.pose.position.x
        yaw = yaw_of(truth.pose.orientation) - math.pi / 2
        turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
        broadcaster.sendTransform(odometry)

    running.node.create_subscription(PoseStamped, "/aprilcam/sim/truth/apriltag_7", drive, 10)
    eventually(lambda: buffer.can_transform("aprilcam/apriltag_7", "base_link", Time()))
    origin = buffer.lookup_transform("map", "odom", Time()).transform
    assert (origin.translation.x, origin.translation.y, yaw_of(origin.rotation) % math.tau) == pytest.approx(
        (1, 0, math.pi / 2), abs=0.02
    )
    seen = buffer.lookup_transform("aprilcam/field_cam_optical", "aprilcam/apriltag_7", Time()).transform
    assert seen.translation.z == pytest.approx(1.27, abs=0.1)
    listener.unregister()

"""Free bodies through the daemon and the command line."""

import json

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage

from aprilcam.sim.bodies import drone, hovering
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.space import FreePose
from aprilcam.sim.world import World
from harness import eventually
from support.flights import true_lens

TRUTH = FreePose(20, 10, 40, 0.3, -0.2, 1)
IN_CAMERA = DEFAULT_CAMERA.rotation @ np.subtract(TRUTH[:3], DEFAULT_CAMERA.position)


def numbers(message, keys="xyz"):
    return np.array([getattr(message, key) for key in keys])


def stamp_of(message):
    return message.header.stamp.sec, message.header.stamp.nanosec


@pytest.fixture
def picture(tmp_path):
    world = World(default_playfield(), [drone(10, hovering(TRUTH))])
    cv2.imwrite(str(tmp_path / "drone.png"), Renderer(world, DEFAULT_CAMERA).gray())
    return tmp_path / "drone.png"


def test_the_simulated_drone_is_on_its_topics(sandbox):
    client = sandbox.start("--source", "sim:drone").client
    truths = sandbox.collect(PoseStamped, "/aprilcam/sim/truth/drone")
    odometries = sandbox.collect(Odometry, "/aprilcam/robots/drone/odom")
    eventually(lambda: len(odometries) > 20, timeout=90)
    true_poses = {stamp_of(each): each.pose for each in truths.copy()}
    seen = next(each for each in reversed(odometries.copy()) if stamp_of(each) in true_poses)
    truth, pose = true_poses[stamp_of(seen)], seen.pose.pose
    assert numbers(pose.position) == pytest.approx(numbers(truth.position), abs=0.004)
    assert abs(numbers(pose.orientation, "xyzw") @ numbers(truth.orientation, "xyzw")) > 0.999
    assert 1e-5 < seen.pose.covariance[14] ** 0.5 < 0.01
    assert seen.twist.twist.linear.x > 0.01
    assert {robot.name for robot in client.list_robots() if robot.world_z} == {"drone"}
    record = eventually(lambda: (tag := client.get_tag("", "apriltag", 10)) and tag.world and tag)
    assert 1e-3 < record.covariance[14] ** 0.5 < 1


def test_a_camera_with_no_playfield_puts_its_tags_on_tf(sandbox, picture):
    client = sandbox.start("--source", picture).client
    client.set_lens("field-cam", true_lens(DEFAULT_CAMERA).model_dump(mode="json"))
    client.register_tag("apriltag", 10, size_cm=5)
    (seen,) = eventually(sandbox.collect(TFMessage, "/tf").copy, timeout=90)[-1].transforms
    assert seen.header.frame_id == "aprilcam/field_cam_optical"
    assert seen.child_frame_id == "aprilcam/field_cam/apriltag_10"
    assert numbers(seen.transform.translation) * 100 == pytest.approx(IN_CAMERA, abs=0.2)


def test_detect_and_track_give_the_pose_from_one_picture(sandbox, picture, tmp_path):
    lens = true_lens(DEFAULT_CAMERA)
    files = {
        "lens": {
            "image_width": lens.width,
            "image_height": lens.height,
            "camera_matrix": {"data": lens.matrix},
            "distortion_coefficients": {"data": lens.coefficients},
        },
        "playfield": default_playfield().as_data(),
        "robots": {"robots": [{"family": "apriltag", "number": 10, "size_cm": 5, "free": True}]},
    }
    for name, content in files.items():
        (tmp_path / f"{name}.yaml").write_text(json.dumps(content))

    def record(*arguments, given):
        result = sandbox.cli(*arguments, "--json", *(f"--{name}={tmp_path / name}.yaml" for name in given))
        assert result.returncode == 0, result.stderr
        return next(tag for tag in json.loads(result.stdout)["tags"] if tag["tag"]["number"] == 10)

    optical = record("detect", picture, "--tag-size-cm", 5, given=["lens"])["optical_pose"]
    assert [optical[key] for key in "xyz"] == pytest.approx(IN_CAMERA, abs=0.2)
    placed = record("track", picture, given=files)
    assert (placed["world_z"], placed["roll_rad"]) == (
        pytest.approx(40, abs=0.2),
        pytest.approx(0.3, abs=0.02),
    )


def test_tags_calibrate_learns_and_stores_a_shape(sandbox, tmp_path):
    """The simulator draws the second tag where the file says, and the daemon is then told to forget that."""
    second = {"mount_x": 8.0, "mount_y": 1.0, "mount_z": 1.0, "mount_pitch_rad": 0.3, "mount_yaw_rad": 0.5}
    tag = {"name": "wing", "family": "apriltag", "size_cm": 5, "free": True}
    robots = [tag | {"number": 10}, tag | {"number": 11} | second]
    (tmp_path / "robots.json").write_text(json.dumps({"robots": robots}))
    client = sandbox.start("--source", "sim:own-robots", "--robots", tmp_path / "robots.json").client
    client.register_tag("apriltag", 11, size_cm=5, name="wing")
    eventually(lambda: client.list_cameras()[0].calibrated)
    result = sandbox.cli("tags", "calibrate", "wing", "--seconds", 15)
    assert "Stored the shape of wing" in result.stdout, result.stderr
    stored = client.list_tag_parameters()[1].params
    assert stored.model_dump(include=set(second)) == pytest.approx(second, abs=0.05)
    assert (stored.name, stored.free) == ("wing", True)

"""What a camera's process publishes, seen from outside, with a network camera as its source."""

from contextlib import closing

import numpy as np
import pytest
from apriltag_msgs.msg import AprilTagDetectionArray
from apriltag_node import Library
from camera_table import CAMERA, MjpegServer, Watcher, error_mm, pictures, playfield_file
from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from aprilcam.cameras import jpeg
from aprilcam.errors import CameraNotPresent, FrameDisabled
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import IMAGES_IN
from harness import Daemon, eventually

TOPICS = "/aprilcam/cameras/field_cam"


@pytest.fixture(scope="module")
def server():
    with closing(MjpegServer(pictures(), fps=15)) as running:
        yield running


@pytest.fixture(scope="module")
def running(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("stream")
    with closing(Daemon(folder)) as daemon:
        table = ("--playfield", playfield_file(folder), "--camera-height-cm", CAMERA.position[2])
        daemon.start("--source", f"{server.url}/video", *table, "--no-web")
        daemon.watcher = Watcher(daemon)
        assert max(map(error_mm, daemon.watcher.fresh_poses())) < 2
        yield daemon


def first(daemon, message_type, name, qos=10):
    messages = []
    subscription = daemon.node.create_subscription(message_type, name, messages.append, qos)
    eventually(lambda: messages)
    daemon.node.destroy_subscription(subscription)
    return messages[0]


def test_the_cameras_own_jpeg_reaches_viewers_untouched(running, server):
    message = first(running, CompressedImage, f"{TOPICS}/image_raw/compressed", IMAGES_IN)
    assert message.data.tobytes() in server.frames
    assert message.header.frame_id == "aprilcam/field_cam_optical"
    assert running.client.get_frame().data in server.frames
    assert running.client.get_frame(encoding="png").data.startswith(b"\x89PNG")


def test_the_raw_image_is_in_colour_and_camera_info_has_the_calibrated_lens(running):
    image = first(running, Image, f"{TOPICS}/image_raw")
    assert (image.encoding, image.step) == ("bgr8", 3 * CAMERA.width)
    assert np.abs(np.reshape(image.data, pictures()[0].shape).astype(int) - pictures()[0]).mean() < 4
    info = eventually(lambda: (one := first(running, CameraInfo, f"{TOPICS}/camera_info")).k[0] and one)
    assert info.k == pytest.approx(CAMERA.matrix.ravel(), rel=0.05)


@pytest.mark.case("AprilTag 1 and ArUco 1 together")
def test_detections_are_in_the_apriltag_librarys_conventions(running, server):
    message = first(running, AprilTagDetectionArray, f"{TOPICS}/detections")
    ours = {(tag.family, tag.id): tag for tag in message.detections}
    assert {("tag36h11", 1), ("aruco4x4_50", 1)} <= ours.keys()
    theirs = Library().detect(jpeg.decode(server.frames[0], "GRAY")[:, :, 0])
    assert len(theirs) == 2
    for expected in theirs:
        tag = ours[expected.tag_family.decode(), expected.tag_id]
        assert np.abs([(point.x, point.y) for point in tag.corners] - expected.corners).max() < 0.6
        assert np.abs((tag.centre.x, tag.centre.y) - expected.center).max() < 0.25
        mapped = [matrix @ (0.5, -1, 1) for matrix in (tag.homography.reshape(3, 3), expected.homography)]
        assert np.abs(mapped[0] / mapped[0][2] - mapped[1] / mapped[1][2]).max() < 0.6


def test_dictionaries_and_allow_lists_follow_the_live_config(running):
    client = running.client

    def seen():
        return {f"{record.tag.family} {record.tag.number}" for record in client.get_tags("field-cam").tags}

    everything = seen()
    change = {"dictionaries": {"aruco": "5x5_50"}, "allowed_ids": {"apriltag": [7]}}
    client.set_camera_config(client.get_camera_config("field-cam") | change)
    eventually(lambda: seen() == {"apriltag 7"})
    client.reset_camera_config("field-cam")
    eventually(lambda: seen() == everything)


def test_only_a_device_can_be_tuned(running):
    refused = running.cli("camera", "config", "field-cam", "--tune")
    assert refused.returncode == 1 and "no exposure control" in refused.stderr


def test_a_dead_stream_is_an_error_and_its_password_shows_nowhere(running, server):
    client = running.client
    server.close()
    running.watcher.status(lambda status: "refused" in status.detail)
    with pytest.raises(CameraNotPresent) as dead:
        client.get_frame()
    shown = [dead.value, client.probe_cameras(), client.get_camera_config("field-cam"), client.get_health()]
    shown += [first(running, DiagnosticArray, "/diagnostics"), running.watcher.statuses, running.log()]
    shown += [running.cli("daemon", "status", "--json").stdout, client.get_events(limit=500)]
    shown += [path.read_bytes() for path in running.state_dir.parent.rglob("*") if path.is_file()]
    assert "***@localhost" in str(shown) and "hunter2" not in str(shown)
    running.stop()
    assert "Traceback" not in running.log()


def test_a_file_plays_on_ros_time_and_no_picture_leaves_when_forbidden(daemon, server, tmp_path):
    (tmp_path / "frame.jpg").write_bytes(server.frames[0])
    private = daemon("--source", tmp_path / "frame.jpg", "--no-allow-frame", "--use-sim-time", "--no-web")
    names = {Image: "image_raw", CompressedImage: "image_raw/compressed", CameraInfo: "camera_info"}
    raw, compressed, infos = (private.collect(kind, f"{TOPICS}/{name}") for kind, name in names.items())
    eventually(lambda: len(infos) > 15)
    clock = private.node.create_publisher(Clock, "/clock", 1)
    eventually(lambda: clock.publish(Clock(clock=to_time(42))) or infos[-1].header.stamp.sec == 42)
    assert not raw and not compressed and not infos[-1].k.any()
    with pytest.raises(FrameDisabled):
        private.client.get_frame()
    (tmp_path / "frame.jpg").unlink()
    eventually(lambda: "No such file" in (private.client.list_cameras()[0].detail or ""))

"""Another driver's topics as the source of a real daemon."""

import math
import time
from contextlib import closing, contextmanager

import cv2
import numpy as np
import psutil
import pytest
from camera_table import CAMERA, Watcher, error_mm, image_message, pictures, playfield_file, repeating
from nav_msgs.msg import Odometry
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from aprilcam.cameras.health import CameraFault
from aprilcam.errors import CameraNotPresent, UnreadableSource
from aprilcam.ros.convert import to_seconds, to_time
from aprilcam.ros.graph import LATCHED
from aprilcam.ros.nodes.camera.image_messages import picture_of
from harness import Daemon, eventually

DISTORTION = [CAMERA.k1, 0.0, 0.0, 0.0, 0.0]
RECTIFIED = CAMERA.matrix * [[0.95, 1, 1], [1, 0.95, 1], [1, 1, 1]]


def camera_info(matrix=CAMERA.matrix):
    projection = np.column_stack([RECTIFIED, np.zeros(3)])
    size = {"width": CAMERA.width, "height": CAMERA.height}
    return CameraInfo(
        **size, k=matrix.ravel(), d=DISTORTION, distortion_model="plumb_bob", p=projection.ravel()
    )


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with closing(Daemon(folder)) as daemon:
        sources = ("--source", "topic:/lab/image_raw", "--source", "topic:/rectified/image_rect")
        daemon.start(*sources, "--playfield", playfield_file(folder), "--no-web")
        daemon.watcher = Watcher(daemon)
        yield daemon
        assert "Traceback" not in daemon.log() and "XMLPARSER" not in daemon.log()


@contextmanager
def driver(daemon, messages, qos=1, name="/lab/image_raw", stamp=lambda _: time.time()):
    publisher = daemon.node.create_publisher(type(messages[0]), name, qos)

    def send(count):
        message = messages[count % len(messages)]
        message.header.stamp = to_time(stamp(count))
        publisher.publish(message)

    try:
        with repeating(send, 30):
            yield
    finally:
        daemon.node.destroy_publisher(publisher)


def messages_in(encoding):
    return [image_message(picture, encoding) for picture in pictures()]


def status(lab, wanted, name="field-cam"):
    return lab.watcher.status(lambda one: one.name == name and wanted(one))


@pytest.mark.case("A silent image topic")
def test_a_silent_topic_is_named_with_those_that_exist(lab):
    with driver(lab, messages_in("jpeg"), name="/usb_cam/image_raw/compressed"):
        silent = status(lab, lambda one: "/usb_cam" in one.detail)
    assert silent.state == "silent"
    assert (
        silent.detail == "nothing publishes /lab/image_raw; other image topics: /usb_cam/image_raw/compressed"
    )
    with pytest.raises(CameraNotPresent, match="/lab/image_raw"):
        lab.client.get_tags("field-cam")


@pytest.mark.case("Best-effort and reliable image publishers")
@pytest.mark.parametrize(
    ("encoding", "qos"),
    [("bgr8", 1), ("rgb8", qos_profile_sensor_data), ("jpeg", qos_profile_sensor_data), ("png", 1)],
    ids=["bgr8-reliable", "rgb8-best-effort", "jpeg-best-effort", "png-reliable"],
)
def test_any_publisher_gives_poses_with_its_own_stamps(lab, encoding, qos):
    stamps = []
    with driver(lab, messages_in(encoding), qos, stamp=lambda _: stamps.append(time.time()) or stamps[-1]):
        poses = lab.watcher.fresh_poses()
    assert max(map(error_mm, poses)) < 2
    assert np.abs(np.array(stamps) - to_seconds(poses[-1].header.stamp)).min() < 1e-6


@pytest.mark.case("A source faster than the tracker")
def test_a_burst_ends_on_its_newest_frame_and_counts_the_rest(lab):
    message = messages_in("jpeg")[0]
    publisher = lab.node.create_publisher(type(message), "/lab/image_raw", 1)

    def read_reliably():
        readers = lab.node.get_subscriptions_info_by_topic("/lab/image_raw")
        return [reader.qos_profile.reliability for reader in readers] == [ReliabilityPolicy.RELIABLE]

    eventually(read_reliably)  # or the network itself may lose the last frame
    heard = len(lab.watcher.poses)
    eventually(lambda: publisher.publish(message) or len(lab.watcher.poses) > heard + 3)
    before = status(lab, lambda one: True)
    for _ in range(300):
        message.header.stamp = to_time(last := time.time())
        publisher.publish(message)
    eventually(lambda: abs(to_seconds(lab.watcher.poses[-1].header.stamp) - last) < 1e-6)
    status(lab, lambda one: one.dropped > before.dropped + 30)
    lab.node.destroy_publisher(publisher)


def test_the_readers_own_transport_listens_only_on_loopback(lab):
    sockets = psutil.Process(lab.pids()["camera_field_cam"]).net_connections("inet")
    first_port = 7400 + 250 * lab.domain
    listening = [one.laddr for one in sockets if one.laddr and 0 <= one.laddr.port - first_port < 250]
    assert {address.ip for address in listening} == {"127.0.0.1"}


@pytest.mark.case("Stamps repeat, go backwards, or sit 900 ms off the clock")
@pytest.mark.parametrize(
    ("stamp", "skewed"),
    [(lambda _: time.time() - 0.9, 0.9), (lambda _: time.time() + 0.9, -0.9), (lambda _: 0, 0),
     (lambda count: 5000 + count % 8 / 30, None), (lambda count: 7000 + count // 3 / 10, None)],
    ids=["behind", "ahead", "unset", "looping", "repeating"],
)  # fmt: skip
def test_odd_stamps_give_steady_poses_and_their_skew_is_reported(lab, stamp, skewed):
    odometry = lab.collect(Odometry, "/aprilcam/robots/apriltag_7/odom")
    with driver(lab, messages_in("jpeg"), stamp=stamp):
        poses = lab.watcher.fresh_poses(12)
        report = status(
            lab,
            lambda one: one.clock_skew_s > 1e6 if skewed is None else abs(one.clock_skew_s - skewed) < 0.2,
        )
        assert lab.client.get_tag("field-cam", "apriltag", 7).world
    assert report.state == "ok" and 0 < report.latency_s < 0.8
    assert max(map(error_mm, poses)) < 2
    assert odometry and max(abs(one.twist.twist.linear.x) for one in odometry) < 0.02


@pytest.mark.case("`camera_info` all zeros, or its centre outside the picture")
@pytest.mark.parametrize(
    ("change", "cause"),
    [(0, "all zeros"), ([[1, 1, 3], [1, 1, 1], [1, 1, 1]], "outside"), (math.nan, "not finite")],
)
def test_an_impossible_camera_info_is_ignored_with_the_cause(lab, change, cause):
    with (
        driver(lab, messages_in("jpeg")),
        driver(lab, [camera_info(CAMERA.matrix * change)], name="/lab/camera_info"),
    ):
        assert not status(lab, lambda one: cause in one.detail).lens_json
        assert all(error_mm(pose) < 2 for pose in lab.watcher.fresh_poses())


@pytest.mark.case("Best-effort and reliable image publishers; `camera_info` sent once")
@pytest.mark.case("`camera_info` all zeros, or its centre outside the picture; raw against rectified")
def test_camera_info_sent_once_locates_raw_and_rectified_pictures_alike(lab):
    latched = lab.node.create_publisher(CameraInfo, "/lab/camera_info", LATCHED)
    latched.publish(camera_info())
    volatile = lab.node.create_publisher(CameraInfo, "/rectified/camera_info", 1)
    eventually(volatile.get_subscription_count)
    volatile.publish(camera_info())
    straight = [
        cv2.undistort(one, CAMERA.matrix, np.array(DISTORTION), None, RECTIFIED) for one in pictures()
    ]
    rectified = [image_message(picture, "jpeg") for picture in straight]
    places = []
    with driver(lab, messages_in("jpeg")), driver(lab, rectified, name="/rectified/image_rect"):
        for name, focal in (("field-cam", CAMERA.matrix[0, 0]), ("field-cam-2", RECTIFIED[0, 0])):
            infos = lab.collect(CameraInfo, f"/aprilcam/cameras/{name.replace('-', '_')}/camera_info")
            eventually(lambda infos=infos, focal=focal: infos and infos[-1].k[0] == pytest.approx(focal))
            eventually(lambda name=name: lab.client.calibrate(name).located)
            tag = eventually(lambda name=name: (one := lab.client.get_tag(name, "apriltag", 7)) and one.world)
            places.append((tag.x, tag.y))
    assert math.dist(*places) < 0.1


@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgb8", "yuv422"])
@pytest.mark.parametrize("padding", [0, 5])
def test_plain_encodings_are_read_in_place(encoding, padding):
    message = image_message(pictures()[0], encoding, padding)
    picture = picture_of(message)
    assert np.array_equal(picture.gray, cv2.cvtColor(pictures()[0], cv2.COLOR_BGR2GRAY))
    if encoding in ("bgr8", "rgb8"):
        assert np.array_equal(picture.colour(), pictures()[0])
    if (encoding, padding) == ("mono8", 0):
        assert np.shares_memory(picture.gray, np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize(("width", "step"), [(0, 0), (8, 4), (8, 9), (2**31, 2**31)])
def test_an_image_that_contradicts_itself_is_refused(width, step):
    with pytest.raises(UnreadableSource):
        picture_of(Image(width=width, height=8, step=step, encoding="mono8", data=bytes(64)))


def test_other_encodings_go_through_cv_bridge_or_say_that_they_need_it():
    message = image_message(pictures()[0], "bayer_rggb8")
    try:
        import cv_bridge  # noqa: F401
    except ImportError:
        with pytest.raises(CameraFault, match=r"bayer_rggb8.*cv_bridge.*mono8"):
            picture_of(message)
    else:
        assert np.median(np.abs(picture_of(message).gray - pictures()[0].mean(axis=2))) < 20

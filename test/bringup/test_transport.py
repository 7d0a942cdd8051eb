"""What reaches readers on the daemon's own machine."""

import json
import os
import signal
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from aprilcam.bringup.network import PROFILE_VARIABLES, profile_path
from support.hosts import Network, Reader, picture_of, table_in

POSE = "robots/apriltag_7/pose"
RAW, JPEG = "cameras/field_cam/image_raw", "cameras/field_cam/image_raw/compressed"
NOBODY = "65534"
DEFAULT_RMEM_MAX = 212992

CROWD = """
import rclpy, signal
contexts = [rclpy.Context() for _ in range(34)]
for context in contexts:
    context.init([], initialize_logging=False)
nodes = [rclpy.create_node("one", context=context) for context in contexts]
print("ready", flush=True)
signal.pause()
"""

PICTURES = """
import json, time, aprilcam
with aprilcam.connect() as client:
    widths, slowest_s = set(), 0
    client.list_cameras()
    for _ in range(20):
        started = time.monotonic()
        widths.add(client.get_frame().width)
        slowest_s = max(slowest_s, time.monotonic() - started)
        time.sleep(0.1)  # the limit is 10 a second
    frames = client.export_clip(1).frames
print(json.dumps({"widths": list(widths), "slowest_s": slowest_s, "frames": frames}))
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transport")
    with Network(folder) as network:
        field = network.add("field")
        field.start_daemon("--source", picture_of(7, folder), "--playfield", table_in(folder), "--no-web")
        yield field


@pytest.fixture
def read(host):
    readers = []
    yield lambda *topics, **environment: readers.append(Reader(host, *topics, **environment)) or readers[-1]
    for reader in readers:
        reader.process.kill()


def test_an_ordinary_user_reads_from_roots_daemon(read):
    reader = read(POSE, RAW, READER_UID=NOBODY)
    reader.await_more(POSE)
    reader.await_more(RAW)


def test_emptying_shared_memory_loses_no_reader(host, read):
    before = read(POSE)
    before.await_more(POSE)
    assert host.run("stat", "-c", "%d", "/dev/shm").strip() != str(os.stat("/dev/shm").st_dev)
    host.run("find", "/dev/shm", "-mindepth", "1", "-delete")
    read(POSE).await_more(POSE)
    before.await_more(POSE)


def test_a_joining_reader_waits_on_no_shared_memory(host, read):
    """Opening another process's port is what slept. benchmarks/joining.py times the delay."""
    read(POSE).await_more(POSE)
    (daemon,) = json.loads(host.aprilcam("daemon", "status", "--json"))["daemons"]
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in daemon["processes"].values()]
    assert maps
    assert not any("/dev/shm/fast" in mapped for mapped in maps)


def test_a_stalled_picture_reader_holds_up_no_pose(read):
    stalled, robot = read(RAW, JPEG), read(POSE)
    stalled.await_more(RAW)
    stalled.process.send_signal(signal.SIGSTOP)
    robot.await_more(POSE, 70)
    # A reliable writer that waits for a reader does so for 100 ms on every frame.
    assert np.median(np.diff([stamp for stamp, _ in robot.heard[POSE][-60:]])) < 0.09


def test_a_reader_that_comes_after_thirty_four_others_is_found(host, read):
    crowd = host.spawn(sys.executable, "-c", CROWD, ROS_AUTOMATIC_DISCOVERY_RANGE="OFF")
    assert crowd.stdout.readline() == "ready\n"
    read(POSE).await_more(POSE)
    crowd.kill()


def test_4k_pictures_arrive_through_linuxs_default_buffers(tmp_path):
    capped = tmp_path / "capped.xml"
    capped.write_text(profile_path("local").read_text().replace(">33554432<", f">{DEFAULT_RMEM_MAX}<"))
    assert str(DEFAULT_RMEM_MAX) in capped.read_text()
    profile = dict.fromkeys(PROFILE_VARIABLES, str(capped))
    picture = cv2.resize(cv2.imread(str(picture_of(7, tmp_path))), (3840, 2400))[120:-120]
    cv2.imwrite(str(source := tmp_path / "4k.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 97])
    assert source.stat().st_size > 4 * DEFAULT_RMEM_MAX
    with Network(tmp_path) as network:
        field = network.add("field")
        # Only `lan` takes a profile of the user's own.
        field.start_daemon("--source", source, "--network", "lan", "--no-web", **profile)
        got = json.loads(field.run(sys.executable, "-c", PICTURES))
    assert got["widths"] == [3840]
    assert got["slowest_s"] < 2.5  # a lost fragment must not wait for Fast DDS's heartbeat, every 3 s
    assert got["frames"] >= 2  # the ring admits 4 MB a second

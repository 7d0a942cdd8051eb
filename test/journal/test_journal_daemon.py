import csv
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import psutil
import pytest
from aprilcam.msg import Event
from aprilcam.srv import GetHeldFrames
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import Image, Joy

from aprilcam.errors import ClipDisabled, ClipRateLimited, ConnectionFailed, InvalidArgument, RateLimited
from aprilcam.journal.clip_files import sidecar
from aprilcam.ros.services import call
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from harness import eventually


def events_of(client, types="", since=0):
    return client.get_events(since, types, 500).events


def test_a_still_picture_with_clips_off_and_a_remapped_stamped_command(daemon, tmp_path):
    world = default_world()
    (tmp_path / "still.jpg").write_bytes(Renderer(world, DEFAULT_CAMERA).jpeg())
    (tmp_path / "table.json").write_text(json.dumps(world.playfield.as_data()))
    rover = {"name": "rover", "family": "apriltag", "number": 7, "cmd_vel_topic": "/rover/cmd_vel"}
    misdirected = {"family": "apriltag", "number": 8, "cmd_vel_topic": "/aprilcam/events"}
    (tmp_path / "robots.json").write_text(json.dumps({"robots": [rover, misdirected]}))
    files = ("--playfield", tmp_path / "table.json", "--robots", tmp_path / "robots.json")
    running = daemon("--source", tmp_path / "still.jpg", *files, "--no-allow-clip")
    client = running.client

    eventually(lambda: running.node.count_subscribers("/rover/cmd_vel"))  # as a plain Twist, at first
    commands = running.node.create_publisher(TwistStamped, "/rover/cmd_vel", 10)
    turn = TwistStamped()
    turn.twist.angular.z = 1.0
    [stall] = eventually(lambda: commands.publish(turn) or events_of(client, "stall"), timeout=60, every=0.1)
    assert stall.payload["robot"] == "rover"
    assert client.get_health().problems == ["/aprilcam/events cannot be read as Twist"]
    with pytest.raises(ClipDisabled):
        client.export_clip()
    held = running.node.create_client(GetHeldFrames, "cameras/field_cam/get_held_frames")
    assert call(held, 30, from_s=0, count=10, pictures=True)["stamps_s"] == []

    assert client.diagnose_freeze().diagnosis == "HEALTHY"
    [camera] = [pid for name, pid in running.pids().items() if name.startswith("camera")]
    os.kill(camera, signal.SIGSTOP)
    try:
        eventually(lambda: client.diagnose_freeze().diagnosis == "FROZEN")
        assert client.get_health().video.age_s >= 5
    finally:
        os.kill(camera, signal.SIGCONT)
    eventually(lambda: client.diagnose_freeze().diagnosis == "HEALTHY")


def test_a_missing_daemon_a_missing_camera_and_one_that_has_gone(sandbox):
    with pytest.raises(ConnectionFailed):
        sandbox.client.diagnose_freeze()
    sandbox.start("--source", "topic:/nobody/image_raw")
    found = eventually(
        lambda: (answer := sandbox.client.diagnose_freeze()) and "nobody" in answer.reasons[0] and answer
    )
    assert found.diagnosis == "NO_FRAMES"

    # A camera of raw pictures comes, and goes again. Its last moments can still be clipped.
    camera = sandbox.node.create_publisher(Image, "/nobody/image_raw", 1)

    def is_held():
        image = Image(width=64, height=48, step=64, encoding="mono8", data=os.urandom(64 * 48))
        image.header.stamp = sandbox.node.get_clock().now().to_msg()
        camera.publish(image)
        return sandbox.client.find_events().frames_held_since

    eventually(is_held, timeout=90, every=0.1)
    sandbox.node.destroy_publisher(camera)
    assert sandbox.client.export_clip(30).frames > 0


def test_a_robot_driven_into_the_wall_stalls(sim_daemon):
    client, published = sim_daemon.client, sim_daemon.collect(Event, "/aprilcam/events")
    commands = sim_daemon.node.create_publisher(Twist, "/aprilcam/robots/apriltag_7/cmd_vel", 10)
    eventually(lambda: commands.get_subscription_count() == 2)
    forward = Twist()
    forward.linear.x = 0.6

    def stalled():
        commands.publish(forward)
        return [message for message in published if message.type == "stall"]

    [stall, *_] = eventually(stalled, timeout=60)
    payload = json.loads(stall.payload_json)
    assert client.get_events(stall.seq - 1, limit=1).events[0].payload == payload
    graph = client.get_drive_graph(payload["drive_id"])
    assert graph.robot == "apriltag_7" and "stalled" in graph.why_line and graph.coupling < 0.9
    assert client.search_clips("robot 7 stuck").hits[0].kind == "stall"

    rows = list(csv.DictReader(sim_daemon.cli("drive", graph.drive_id, "--csv").stdout.splitlines()))
    assert {row["robot"] for row in rows} == {"apriltag_7"}
    assert {row["commanded_forward_cm_s"] for row in rows} - {""} == {"60.0"}


def test_a_clip_holds_frames_and_the_input_of_every_kind(sim_daemon):
    stick = sim_daemon.node.create_publisher(Joy, "/aprilcam/robots/apriltag_8/joy", 10)
    eventually(stick.get_subscription_count)
    frames = sim_daemon.client.get_health().video.frames
    pressed = Joy(axes=[0.0, 0.5], buttons=[0, 1])
    eventually(lambda: stick.publish(pressed) or sim_daemon.client.get_health().video.frames > frames + 20)
    saved = sim_daemon.cli("clip", "--seconds", "30", "--json")
    clip = json.loads(saved.stdout)
    with av.open(clip["path"]) as video:
        assert sum(1 for _ in video.decode()) == clip["frames"] > 0
    inputs = json.loads(sidecar(Path(clip["path"]), "buttons").read_text())["inputs"]
    assert any((each["robot"], each.get("buttons")) == ("apriltag_8", [0, 1]) for each in inputs)
    libraries = " ".join(each.path for each in psutil.Process(sim_daemon.pids()["journal"]).memory_maps())
    assert "/av/" not in libraries


def test_the_journal_imports_nothing_heavy():
    heavy = {"av", "cv2", "matplotlib", "mcap", "numba", "pandas", "pyarrow", "rosbags", "scipy", "shapely"}
    code = "import sys, aprilcam.ros.nodes.journal.process; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_limits_hold_at_the_services(sim_daemon):
    client = sim_daemon.client
    with pytest.raises(InvalidArgument, match=r"limit.*500"):
        client.get_events(limit=501)
    with pytest.raises(InvalidArgument, match=r"seconds.*30"):
        client.export_clip(31)
    with ThreadPoolExecutor(8) as pool:
        exports = [pool.submit(client.export_clip, 1) for _ in range(2)]
        assert any(isinstance(each.exception(), ClipRateLimited) for each in exports)
        refusals = [each.exception() for each in [pool.submit(client.get_events) for _ in range(150)]]
    assert any(isinstance(each, RateLimited) and each.retry_after_s > 0 for each in refusals)
    assert client.get_health().running


def test_follow_goes_on_across_kill_9_and_no_event_is_lost_or_repeated(sim_daemon):
    client = sim_daemon.client
    command = [sys.executable, "-m", "aprilcam", "events", "--follow", "--json", "--since", "0"]
    with subprocess.Popen(command, env=sim_daemon.env, stdout=subprocess.PIPE, text=True) as follower:
        printed = []

        def read_up_to(drawn_id):
            client.draw_text("table-1", drawn_id, drawn_id, 0, 0, "x")
            while not printed or printed[-1]["payload"].get("id") != drawn_id:
                printed.append(json.loads(follower.stdout.readline()))

        try:
            read_up_to("before")
            os.kill(sim_daemon.pids()["journal"], signal.SIGKILL)
            read_up_to("after")
        finally:
            follower.kill()
    stored = eventually(lambda: client.get_events(limit=500).events)
    assert [event.model_dump(mode="json") for event in stored[: len(printed)]] == printed[:500]
    assert [event["payload"].get("id") for event in printed].count("before") == 1
    assert [event["type"] for event in printed].count("journal_started") == 2
    counts = eventually(lambda: client.get_snapshot().annotation_counts)
    assert counts == {"table-1": {"before": 1, "after": 1}}

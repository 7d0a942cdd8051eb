"""Takes of a real daemon, read by other people's tools."""

import base64
import csv
import io
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas
import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rosbags.highlevel import AnyReader

import aprilcam
from aprilcam.cli.reprocess import reprocess
from aprilcam.errors import InvalidArgument
from aprilcam.ros.convert import to_time
from aprilcam.takes.export import export
from aprilcam.takes.take import Take
from harness import Daemon, eventually
from support.take_rig import CENTRES, FPS, RADIUS_CM, SIM_START_S, TAG_HEIGHT_CM, TakeRig

ROBOT = "apriltag_10"
SLIP = 1.05


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    with closing(Daemon(folder)) as daemon, closing(TakeRig(daemon, folder, robots=3)) as running:
        yield running


@pytest.fixture(scope="module")
def trial(rig):
    """With a path 1 cm outside the robot's circle, commands, and odometry that counts 5% too far."""
    client, node = rig.daemon.client, rig.daemon.node
    commands = node.create_publisher(Twist, f"robots/{ROBOT}/cmd_vel", 10)
    odometry = node.create_publisher(Odometry, "/rover/odom", 10)
    ring = complex(*CENTRES[0]) + (RADIUS_CM + 1) * np.exp(1j * np.linspace(0, math.tau, 100))
    client.draw_path("table-1", "<b>plan", ROBOT, [[at.real, at.imag] for at in ring])
    eventually(commands.get_subscription_count)
    started = rig.daemon.cli("record", "start", "trial 1", "--topic", "/*/odom", "--topic", "/absent")
    assert started.returncode == 0, started.stderr
    span = [time.time()]
    eventually(odometry.get_subscription_count)
    for _ in range(15):
        commands.publish(Twist())
        message, stamp = Odometry(), time.time()
        x, y, yaw = rig.truth(ROBOT, [stamp])[0]
        message.header.stamp, pose = to_time(stamp), message.pose.pose
        pose.position.x, pose.position.y = SLIP * x / 100 + 5, SLIP * y / 100
        pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        odometry.publish(message)
        rig.run(0.2)
    span.append(time.time())
    stopped = rig.daemon.cli("record", "stop", "--json")
    assert "nothing published /absent" in stopped.stderr
    return json.loads(stopped.stdout) | {"span": span}


def cli(rig, *arguments):
    done = rig.daemon.cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done


def read_bag(path):
    with AnyReader([Path(path)]) as bag:
        return [(it.topic, bag.deserialize(data, it.msgtype)) for it, _, data in bag.messages()]


def errors_cm(rig, table, robot=ROBOT):
    rows = table[table.robot == robot]
    return np.hypot(*(rows[["x_cm", "y_cm"]].to_numpy() - rig.truth(robot, rows.timestamp)[:, :2]).T)


def test_rosbags_reads_every_published_pose_and_all_the_rest(rig, trial):
    messages = read_bag(trial["path"])
    counts = Counter(topic.removeprefix("/aprilcam/") for topic, _ in messages)
    assert counts[f"robots/{ROBOT}/cmd_vel"] == counts["/rover/odom"] == 15
    assert counts["packed_detections"] == trial["frames"] > 2 * 3 * FPS
    assert all(
        counts[topic] for topic in ("/tf", "/tf_static", "field_state", "playfields/table_1/annotations")
    )
    assert "take_started" in {event.type for topic, event in messages if topic == "/aprilcam/events"}
    recorded = {
        (topic.split("/")[3], round(pose.header.stamp.sec + pose.header.stamp.nanosec * 1e-9, 5)): pose.pose
        for topic, pose in messages
        if topic.endswith("/pose")
    }
    published = [pose for pose in rig.poses if trial["span"][0] < pose[1] < trial["span"][1]]
    assert len(published) > 3 * 2 * FPS
    for robot, stamp, x, y, _ in published:
        place = recorded[robot, round(stamp, 5)].position
        assert (place.x * 100, place.y * 100) == pytest.approx((x, y), abs=1e-9)
    assert sum(robot["poses"] for robot in trial["robots"]) == len(recorded)
    assert trial["robots"][0]["mean_speed"] == pytest.approx(math.pi * RADIUS_CM, rel=0.02)


def test_evo_reads_the_take_and_the_tum_export_within_a_millimetre(rig, trial, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # evo keeps its settings there
    from evo.core.metrics import PoseRelation
    from evo.core.trajectory import PoseTrajectory3D
    from evo.main_ape import ape
    from evo.tools import file_interface
    from rosbags.rosbag2 import Reader

    cli(rig, "export", "trial 1", "--format", "tum", "-o", tmp_path / "tum")
    assert {path.stem for path in tmp_path.glob("tum/*.tum")} == set(rig.names)
    with Reader(trial["path"]) as bag:
        from_bag = file_interface.read_bag_trajectory(bag, f"/aprilcam/robots/{ROBOT}/pose")
    for found in (from_bag, file_interface.read_tum_trajectory_file(tmp_path / "tum" / f"{ROBOT}.tum")):
        x, y, yaw = rig.truth(ROBOT, found.timestamps).T
        turns = np.column_stack([np.cos(yaw / 2), 0 * x, 0 * x, np.sin(yaw / 2)])
        truth = PoseTrajectory3D(np.column_stack([x, y, 0 * x]) / 100, turns, found.timestamps)
        assert found.num_poses == trial["robots"][0]["poses"]
        assert ape(truth, found, PoseRelation.translation_part).stats["rmse"] < 0.001
        assert ape(truth, found, PoseRelation.rotation_angle_deg).stats["rmse"] < 0.5


def test_csv_parquet_and_python_give_one_table(rig, trial, tmp_path):
    export(Take(trial["path"]), "csv", tmp_path / "a.csv")
    cli(rig, "export", "trial 1", "-o", tmp_path / "a.parquet")
    table = aprilcam.load_take(trial["path"])
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "a.parquet"), table)
    text = pandas.read_csv(tmp_path / "a.csv")
    pandas.testing.assert_frame_equal(text, table, check_dtype=False, atol=1e-6, rtol=0)
    refused = rig.daemon.cli("export", "trial 1", "-o", Path(trial["path"], "take.json"))
    assert refused.returncode and "never overwritten" in refused.stderr


def test_the_report_gives_cross_track_error_and_drift(rig, trial, tmp_path):
    cli(rig, "report", "trial 1", "-o", tmp_path / "r.html", "--figures", tmp_path, "--figure-format", "pdf")
    page = (tmp_path / "r.html").read_text()
    rows = [re.findall("<td>(.*?)</td>", row) for row in page.split("<tr>")]
    (following,) = [row for row in rows if f"&lt;b&gt;plan/{ROBOT}" in row]
    assert list(map(float, following[-3:])) == pytest.approx([1, 1, 1], abs=0.05)
    (drift,) = [row for row in rows if "/rover/odom" in row]
    assert float(drift[4]) == pytest.approx((SLIP - 1) * 2 * RADIUS_CM, abs=0.05)
    (nearest,) = [row for row in rows if row[:2] == [ROBOT, "apriltag_11"]]
    assert float(nearest[2]) == pytest.approx(21, abs=0.1)
    links = re.findall(r'(?:src|href)="(.*?)"', page)
    assert links and all(link.startswith("data:") for link in links)
    assert b"<svg" in base64.b64decode(links[0].partition(",")[2])
    figures = {path.stem for path in tmp_path.glob("*.pdf") if path.read_bytes().startswith(b"%PDF")}
    assert figures == {"trajectories", "speeds", "distances", "gaps", "cross-track", "drift"}


def test_takes_are_listed_played_and_never_overwritten(rig, trial):
    client = rig.daemon.client
    with pytest.raises(InvalidArgument, match="exists already"):
        client.start_recording("trial 1")
    with pytest.raises(InvalidArgument, match="cannot name a take"):
        client.start_recording("../trial")
    with pytest.raises(InvalidArgument, match="no take is being recorded"):
        client.stop_recording()
    assert [take.frames for take in client.list_takes() if take.name == "trial 1"] == [trial["frames"]]
    played = client.get_take_poses("trial 1", start_s=1, seconds=1, rate_hz=5)
    times, x, y = np.array(played.robots[ROBOT].rows).T[:3]
    assert 3 <= len(times) <= 7 and 1 <= times.min() < times.max() <= 2
    assert np.abs(rig.truth(ROBOT, times + trial["started_at"])[:, :2] - np.c_[x, y]).max() < 0.1
    rows = list(csv.DictReader(io.StringIO(cli(rig, "events", "--csv").stdout)))
    assert "take trial 1 started" in {row["label"] for row in rows}


def test_reprocessing_gives_the_live_poses_and_a_corrected_mount_corrects_them(rig, tmp_path):
    client = rig.daemon.client
    client.register_tag("apriltag", 10, mount_z=TAG_HEIGHT_CM - 4)
    client.start_recording("changes")
    rig.run(1)
    assert client.calibrate("west").succeeded
    client.register_tag("apriltag", 11, mount_x=1.0, mount_z=TAG_HEIGHT_CM)
    rig.run(2)
    live = aprilcam.load_take(path := client.stop_recording().path)
    for number in (10, 11):
        client.register_tag("apriltag", number, mount_z=TAG_HEIGHT_CM)
    reprocess([path], str(tmp_path / "same"))
    same = aprilcam.load_take(tmp_path / "same")
    pandas.testing.assert_frame_equal(same, live, atol=1e-6, rtol=0)
    cli(rig, "reprocess", "changes", "--robots", rig.robots_file, "--recalibrate", "-o", tmp_path / "fixed")
    fixed = aprilcam.load_take(tmp_path / "fixed")
    assert errors_cm(rig, live).min() > 1 and errors_cm(rig, fixed).max() < 0.1
    assert len(fixed) == pytest.approx(len(live), abs=6)


def test_a_take_is_replayed_through_a_daemon_with_state_of_its_own(rig, trial, daemon):
    replaying = daemon("--no-web", "--source", trial["path"])
    assert {camera.name for camera in replaying.client.list_cameras()} == {"east", "west"}
    for camera in ("east", "west"):
        tag = eventually(lambda name=camera: replaying.client.get_tag(name, "apriltag", 10), timeout=90)
        assert math.dist((tag.world.x, tag.world.y), CENTRES[0]) == pytest.approx(RADIUS_CM, abs=0.1)
    assert [path.name for path in replaying.state_dir.iterdir() if path.is_dir()] == ["replay"]


def test_a_killed_recorder_loses_under_a_second_and_says_so(rig):
    client = rig.daemon.client
    path = client.start_recording("killed").path
    rig.run(1.5)
    pid = rig.daemon.pids()["journal"]
    # Just before a flush is the worst moment, and the loaded machine may delay one.
    size = (data := Path(path, "take_0.mcap")).stat().st_size
    eventually(lambda: data.stat().st_size > size, every=0.01)
    time.sleep(0.4)
    killed_at = time.time()
    os.kill(pid, signal.SIGKILL)
    assert read_bag(path)
    assert killed_at - aprilcam.load_take(path).timestamp.max() < 1
    (event,) = eventually(lambda: client.get_events(types="take_interrupted").events)
    assert "up to a second" in event.payload["label"]
    assert client.list_takes()[0].state == client.stop_recording().state == "interrupted"
    assert "up to a second" in cli(rig, "export", "killed", "-o", os.devnull).stderr


def test_a_take_holds_the_first_poses_of_a_field_that_was_restarted(rig):
    rig.daemon.client.start_recording("restarted")
    os.kill(rig.daemon.pids()["field"], signal.SIGKILL)
    killed_at = time.time()
    eventually(lambda: sum(pose[1] > killed_at for pose in rig.poses[-200:]) > 3 * FPS, timeout=90)
    eventually(lambda: "restarted" in " ".join(rig.daemon.client.list_takes()[0].problems))
    published = {(pose[0], round(pose[1], 4)) for pose in list(rig.poses) if pose[1] > killed_at}
    rig.run(0.3)
    table = aprilcam.load_take(rig.daemon.client.stop_recording().path)
    assert published <= set(zip(table.robot, table.timestamp.round(4), strict=True))


def test_stopping_the_daemon_closes_its_take(rig):
    path = rig.daemon.client.start_recording("last").path
    rig.run(0.5)
    rig.daemon.stop()
    newest = json.loads(cli(rig, "record", "list", "--json").stdout)[0]
    assert (newest["state"], newest["problems"]) == ("complete", ["the daemon was stopped during the take"])
    assert len(aprilcam.load_take(path)) == sum(robot["poses"] for robot in newest["robots"]) > 0


def test_a_take_under_a_simulated_clock_is_on_that_clock_throughout(sandbox, tmp_path):
    with closing(TakeRig(sandbox, tmp_path, robots=1, sim_time=True)) as rig:
        client, commands = sandbox.client, sandbox.node.create_publisher(Twist, f"robots/{ROBOT}/cmd_vel", 1)
        eventually(commands.get_subscription_count)
        client.start_recording("simulated")
        commands.publish(Twist())
        rig.run(1)
        take = client.stop_recording()
    # The clock has stopped, which to the journal's own clock is a camera that has gone silent.
    eventually(lambda: client.get_events(types="drive_ended").events)
    assert client.get_situation().robots[0].age_s < 1
    assert SIM_START_S < take.started_at < SIM_START_S + 300 and not take.problems
    with AnyReader([Path(take.path)]) as bag:
        times = {it.topic: time_ns / 1e9 - take.started_at for it, time_ns, _ in bag.messages()}
    assert {"/aprilcam/events", commands.topic_name} <= times.keys()
    assert all(-1 < each < take.duration_s + 1 for each in times.values())
    live = aprilcam.load_take(take.path)
    assert errors_cm(rig, live).max() < 0.1 and take.duration_s == pytest.approx(live.t_s.max(), abs=1)
    reprocess([take.path], str(tmp_path / "again"))
    pandas.testing.assert_frame_equal(aprilcam.load_take(tmp_path / "again"), live, atol=1e-6, rtol=0)


def test_loading_a_take_imports_no_ros(trial):
    code = "import aprilcam, sys; assert len(aprilcam.load_take(sys.argv[1])) and 'rclpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, trial["path"]], check=True)

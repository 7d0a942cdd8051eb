"""Takes written and read with no daemon: damage, gaps, free bodies, smoothing and the stored format."""

import json
import math
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas
import pytest
from geometry_msgs.msg import PoseStamped
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from tf2_msgs.msg import TFMessage

import aprilcam
from aprilcam.errors import InvalidArgument, UnknownRobot, UnreadableSource
from aprilcam.field import checkpoints
from aprilcam.model.robot_states import FreeStates, RobotStates
from aprilcam.model.rotations import quaternion_of
from aprilcam.takes import batches
from aprilcam.takes.export import export
from aprilcam.takes.folders import CRASHED, list_takes, read_summary
from aprilcam.takes.messages import pose_messages, table_message
from aprilcam.takes.pose_rows import COLUMNS
from aprilcam.takes.report import write_report
from aprilcam.takes.take import Take
from aprilcam.takes.take_writer import TakeWriter, close_crashed
from support.smoothing_trial import velocity_errors

START = 1_800_000_000.0
STORED = Path(__file__).with_name("stored_format_1")


def at(time_s, x, speed=10.0):
    arrays = [[x, 2.0]], [0.5], [[speed, 0.0]], [0.0], [np.eye(3) * 1e-4], [[0.0, 0.0]]
    return RobotStates(START + time_s, ["rover"], *map(np.array, arrays), [])


def record(folder, states):
    writer = TakeWriter(folder, "/aprilcam", START, durable=False)
    for index, each in enumerate(states):
        writer.add_poses("table-1", "map", each, each.stamp)
        if index % 15 == 14:
            writer.flush(each.stamp)
    return writer


def steady(frames):
    return [at(frame / 30, frame / 3) for frame in frames]


def poses_in(folder):
    with Reader(folder) as bag:
        return sum(connection.topic.endswith("/pose") for connection, _, _ in bag.messages())


def test_a_gap_is_marked_and_neither_counted_nor_smoothed_across(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 40)
    backwards = [at(frame / 30, 100 - frame / 3, -10) for frame in range(90, 150)]
    (robot,) = record(tmp_path / "take", steady(range(60)) + backwards).finish(START + 5).robots
    assert (robot.poses, robot.gaps) == (120, 1)
    assert (robot.distance_cm, robot.mean_speed) == pytest.approx((2 * 59 / 3, 10))
    table = aprilcam.load_take(tmp_path / "take", smooth=True)
    assert table.gap_s.to_numpy() == pytest.approx([0] * 60 + [31 / 30] + [0] * 59, abs=1e-5)
    assert table.vx_cm_s.to_numpy() == pytest.approx([10] * 60 + [-10] * 60, abs=0.01)
    assert table.ax_cm_s2.abs().max() < 0.5


def test_a_free_body_keeps_its_height_and_tilt(tmp_path):
    spread, twist = np.zeros((1, 6, 6)), np.array([[0, 0, 4.0, 0, 0, 0]])
    free = FreeStates(
        ["rover"], np.array([[1, 2, 30.0]]), np.array([[0.1, -0.2, 0.5]]), twist, spread, spread
    )
    record(tmp_path / "take", [replace(at(0, 1.0), free=free)]).finish(START)
    row = aprilcam.load_take(tmp_path / "take").iloc[0]
    assert (row.z_cm, row.roll_rad, row.pitch_rad, row.vz_cm_s) == (30, 0.1, -0.2, 4)
    take, expected = Take(tmp_path / "take"), [0.01, 0.02, 0.3, *quaternion_of(0.1, -0.2, 0.5)]
    export(take, "tum", tmp_path)
    assert np.loadtxt(tmp_path / "rover.tum")[1:] == pytest.approx(expected, abs=1e-8)
    ((_, _, message),) = take.read("geometry_msgs/msg/PoseStamped")
    assert (message.pose.position.z, message.pose.orientation.x) == pytest.approx(expected[2:4])


@pytest.mark.parametrize("length", range(1, 9))
def test_poses_and_transforms_are_read_by_rclpy(length):
    one, frame = at(0.25, 1.0), "f" * length
    pair = {key: np.repeat(value, 2, 0) for key, value in vars(one).items() if isinstance(value, np.ndarray)}
    *poses, tf = pose_messages("/lab", replace(one, names=["r" * length, "a-b"], **pair), frame, 0)
    transforms = deserialize_message(tf.data, TFMessage).transforms
    assert [each.child_frame_id for each in transforms] == [f"lab/{'r' * length}", "lab/a_b"]
    for message, each in zip(poses, transforms, strict=True):
        pose = deserialize_message(message.data, PoseStamped)
        assert pose.header == each.header and pose.pose.orientation == each.transform.rotation
        assert (pose.header.frame_id, pose.header.stamp.nanosec) == (frame, 250_000_000)
        assert pose.pose.position.y == each.transform.translation.y == 0.02


def test_a_take_is_found_by_name_whichever_daemon_recorded_it(tmp_path, monkeypatch):
    monkeypatch.setenv("APRILCAM_STATE_DIR", str(tmp_path))
    record(tmp_path / "sim" / "takes" / "run", steady(range(3))).finish(START)
    assert len(aprilcam.load_take("run")) == 3
    record(tmp_path / "namespaces" / "lab" / "takes" / "run", []).finish(START)
    with pytest.raises(InvalidArgument, match="several takes are called 'run'"):
        aprilcam.load_take("run")


def test_an_empty_take_exports_its_columns(tmp_path):
    record(tmp_path / "take", []).finish(START)
    export(Take(tmp_path / "take"), "csv", tmp_path / "empty.csv", smooth=True)
    assert pandas.read_csv(tmp_path / "empty.csv").empty and aprilcam.load_take(tmp_path / "take").empty
    with pytest.raises(UnknownRobot, match="robots: none"):
        aprilcam.load_take(tmp_path / "take", robots=["rover"])
    with pytest.raises(InvalidArgument, match="no take 'absent'"):
        aprilcam.load_take("absent")


@pytest.mark.parametrize("cut", [0, 1, 60, 200, 700])
def test_a_write_cut_short_anywhere_leaves_a_take_that_opens(tmp_path, cut):
    writer = record(tmp_path / "live" / "take", steady(range(60)))
    assert read_summary(writer.folder).state == "recording" and not close_crashed(tmp_path / "live")
    take = shutil.copytree(writer.folder, tmp_path / "crashed" / "take")
    (take / "take_0.mcap").write_bytes((data := (take / "take_0.mcap").read_bytes())[: len(data) - cut])
    assert read_summary(take).problems == [CRASHED]
    assert len(aprilcam.load_take(take)) in (45, 60)
    assert [each.state for each in close_crashed(take.parent)] == ["interrupted"]
    assert poses_in(take) in (45, 60)
    with (take / "take_0.mcap").open("rb") as file:
        assert len(list(make_reader(file).iter_messages())) > 90


def test_damage_and_a_later_format_are_named(tmp_path):
    take = Path(record(tmp_path / "take", steady(range(30))).finish(START + 1).path)
    data = bytearray((take / "take_0.mcap").read_bytes())
    data[300] ^= 0xFF
    (take / "take_0.mcap").write_bytes(data)
    with pytest.raises(UnreadableSource, match="damaged at byte"):
        aprilcam.load_take(take)
    (take / "take.json").write_text('{"format": 2}')
    with pytest.raises(UnreadableSource, match="has format 2"):
        aprilcam.load_take(take)
    assert "has format 2" in list_takes(tmp_path)[0].problems[0]


@pytest.mark.parametrize(
    ("robots", "columns"), [([], COLUMNS), ("rover", COLUMNS), ([("a", "b")], ["x", *COLUMNS[1:]])]
)
def test_a_table_of_poses_that_passes_its_checksum_but_is_wrong_is_named(tmp_path, robots, columns):
    writer = record(tmp_path / "take", [])
    writer.add(table_message("/aprilcam/take/poses", 1, np.zeros((1, len(COLUMNS))), robots, columns))
    with pytest.raises(UnreadableSource, match="poses that cannot be read"):
        aprilcam.load_take(writer.finish(START).path)


def fill_a_disk(folder):
    """Runs where `folder` is a small disk."""
    writer = record(folder / "disk" / "take", [])
    frames = 0
    while writer.summary.state == "recording":
        for states in steady(range(frames, frames := frames + 15)):
            writer.add_poses("table-1", "map", states, states.stamp)
        writer.flush(states.stamp)
    (folder / "disk" / "state").write_bytes(bytes(30_000))
    shutil.move(writer.folder, folder / "copy")
    writer = record(folder / "disk" / "squeezed", steady(range(300)))
    with suppress(OSError):
        (folder / "disk" / "other").write_bytes(bytes(500_000))
    for states in steady(range(300, 600)):
        writer.add_poses("table-1", "map", states, states.stamp)
    writer.flush(states.stamp)
    shutil.move(writer.folder, folder / "squeezed")
    print(frames)


def test_a_full_disk_ends_the_take_and_keeps_every_pose_and_room_for_the_state(tmp_path):
    (tmp_path / "disk").mkdir()
    inside = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=500k tmpfs "$0" && exec "$@"',
        tmp_path / "disk",
    ]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted here")
    here = Path(__file__).parent
    code = f"import sys; sys.path += [{str(here)!r}, {str(here.parent)!r}]; import test_take_files as t"
    code += f"; t.fill_a_disk(t.Path({str(tmp_path)!r}))"
    frames = int(
        subprocess.run([*inside, sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout
    )
    summary = read_summary(tmp_path / "copy")
    assert summary.state == "interrupted" and "kept for the daemon's state" in summary.problems[0]
    assert 100 < frames == poses_in(tmp_path / "copy") == summary.robots[0].poses
    assert len(aprilcam.load_take(tmp_path / "copy")) == summary.robots[0].poses
    summary = read_summary(tmp_path / "squeezed")  # by another program, which leaves no room at all
    assert summary.state == "interrupted" and "No space left on device" in summary.problems[0]
    assert poses_in(tmp_path / "squeezed") == summary.robots[0].poses == 300


@pytest.mark.parametrize("scene", ["fast circle", "sharp corners"])
def test_smoothing_halves_the_error_of_velocity(tmp_path, scene):
    live, smooth = velocity_errors(tmp_path / "take", scene, seconds=6)
    assert smooth < live / 2


def test_a_checkpoint_makes_only_the_pipelines_own_classes():
    for name in ("subprocess:Popen", "aprilcam.field.store:Store", "aprilcam.poses.replay:replay"):
        with pytest.raises(ValueError, match="no part of the pipeline"):
            checkpoints.load(["object", 0, name, {}], None)


def test_a_take_of_format_1_opens_whole(tmp_path):
    take, table = Take(STORED), aprilcam.load_take(STORED)
    expected = json.loads((STORED / "take.json").read_text())["robots"]
    assert table.groupby("robot").size().to_dict() == {robot["name"]: robot["poses"] for robot in expected}
    rover = table[table.robot == "apriltag_10"]
    assert np.hypot(rover.x_cm + 42, rover.y_cm + 9).to_numpy() == pytest.approx(3, abs=0.05)
    assert rover.speed_cm_s.mean() == pytest.approx(3 * math.pi, rel=0.05)
    assert poses_in(STORED) == len(table)
    write_report(take, tmp_path / "report.html")
    assert "located by" in (tmp_path / "report.html").read_text()

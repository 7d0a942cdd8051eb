import json
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from aprilcam.errors import ConnectionFailed
from harness import eventually


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_one_line(run, cause):
    assert run.returncode != 0
    assert len(run.stderr.splitlines()) == 1
    assert cause in run.stderr


def test_any_process_may_be_killed_and_nothing_outlives_stop(daemon):
    running = daemon("--source", "sim")
    client = running.client
    client.register_tag("apriltag", 7, mount_z=11.8, name="ada")
    calibrated_at = eventually(lambda: client.get_calibration("field-cam"))["calibrated_at"]
    eventually(lambda: (running.state_dir / "sim" / "calibrations" / "field-cam.json").exists())
    pids = set()
    for name, pid in running.pids().items():
        pids.add(pid)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda name=name, pid=pid: running.pids()[name] not in (None, pid))
        restarted = psutil.Process(running.pids()[name]).create_time()
        tag = eventually(
            lambda at=restarted: (
                (t := client.get_tag("field-cam", "apriltag", 7)) and t.timestamp > at + 1 and t
            )
        )
        assert (tag.robot, tag.mount_z_applied) == ("ada", True)
    assert client.get_calibration("field-cam")["calibrated_at"] >= calibrated_at
    status = json.loads(running.cli("daemon", "status", "--json").stdout)
    assert set(status["daemons"][0]["restarts"].values()) == {1}

    client.close()
    pids |= set(running.pids().values())
    assert running.cli("daemon", "stop").returncode == 0
    assert not any(map(alive, pids))
    assert running.cli("daemon", "status").returncode == 1


def test_a_waiting_call_fails_when_the_field_is_replaced(daemon):
    running = daemon("--source", "sim", "--no-web")
    eventually(running.client.list_robots)
    assert running.client.wait_until("apriltag_7", "seen").met
    killer = threading.Timer(0.5, os.kill, (running.pids()["field"], signal.SIGKILL))
    killer.start()
    started = time.monotonic()
    with pytest.raises(ConnectionFailed):
        running.client.wait_until("apriltag_7", "lost", timeout_s=120)
    assert time.monotonic() - started < 60


@pytest.mark.case("A second daemon on the same host and domain")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_foreground_daemon_is_the_only_one_and_takes_its_processes_with_it(sandbox, ending):
    command = [
        sys.executable,
        "-m",
        "aprilcam",
        "daemon",
        "start",
        "--foreground",
        "--role",
        "field",
        "--no-web",
    ]
    with subprocess.Popen(command, env=sandbox.env, stderr=subprocess.PIPE, text=True) as first:
        try:
            eventually(lambda: sandbox.client.list_cameras() == [])
            assert_one_line(sandbox.cli("daemon", "start"), f"(pid {first.pid})")
            pids = sandbox.pids().values()
        finally:
            first.send_signal(ending)
        assert "Traceback" not in first.communicate(timeout=30)[1]
    assert first.returncode == (0 if ending == signal.SIGINT else -ending)
    eventually(lambda: not any(map(alive, pids)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--source", "/no/such/video.mp4"], "/no/such/video.mp4"),
        (["--playfield", __file__], "test_lifecycle.py"),
        (["--robots", "/no/robots.json"], "/no/robots.json: No such file"),
        (["--camera-height-cm", "-3"], "height_cm: should be greater than 0"),
        (["--camera", "my camera"], "'my camera' cannot be part of a ROS topic"),
        (
            ["--source", "sim", "--source", "sim", "--camera", "a-b", "--camera", "a_b"],
            "share the topic name",
        ),
        (["--network", "wan"], "'local' or 'lan'"),
    ],
)
def test_bad_arguments_get_one_line_and_start_nothing(sandbox, arguments, cause):
    assert_one_line(sandbox.cli("daemon", "start", *arguments), cause)
    assert not sandbox.pids()


def test_the_demo_shows_robots_and_leaves_nothing_behind(sandbox):
    demo = sandbox.cli("demo", "--headless", "--seconds", 2)
    assert demo.returncode == 0, demo.stderr
    assert "apriltag_7" in demo.stdout
    assert "http://127.0.0.1:" in demo.stdout
    assert not (sandbox.state_dir.exists() or sandbox.config_dir.exists() or sandbox.pids())


@pytest.mark.case("100,000 frames")
def test_idle_processes_use_under_3_percent_of_a_core(daemon):
    processes = [psutil.Process(pid) for pid in daemon("--source", "topic:/silent").pids().values()]

    def idle():
        before = [sum(process.cpu_times()[:2]) for process in processes]
        time.sleep(3)
        return all(
            sum(each.cpu_times()[:2]) - was < 0.09 for each, was in zip(processes, before, strict=True)
        )

    eventually(idle)

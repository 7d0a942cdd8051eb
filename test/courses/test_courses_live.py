"""A teacher's course and race, and an agent's routes, on one simulated daemon."""

import csv
import json
import math
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Path
from websockets.sync.client import connect

from aprilcam.ros.graph import LATCHED
from harness import eventually
from support.mcp_agent import Agent

POSE_LINE = r"apriltag_8 -?\d+\.\d\d -?\d+\.\d\d -?\d\.\d{3}\n"


@contextmanager
def running(daemon, *arguments):
    words = [sys.executable, "-m", "aprilcam", *arguments]
    with subprocess.Popen(words, env=daemon.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def command(daemon, name, /, **arguments):
    address = f"http://127.0.0.1:{daemon.web_port}/api/tools/{name}"
    request = Request(address, json.dumps(arguments).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=30) as answer:
        return json.load(answer)


def feed(daemon, path):
    return connect(f"ws://127.0.0.1:{daemon.web_port}/ws/{path}", open_timeout=30)


def park(daemon, *robots):
    """A simulated robot wanders until it is first commanded."""
    wheels = [daemon.node.create_publisher(Twist, f"robots/{robot}/cmd_vel", 1) for robot in robots]

    def all_at_rest():
        for publisher in wheels:
            publisher.publish(Twist())
        return all(publisher.get_subscription_count() for publisher in wheels) and not any(
            robot.speed for robot in daemon.client.list_robots() if robot.name in robots
        )

    eventually(all_at_rest, every=0.2)
    for publisher in wheels:
        daemon.node.destroy_publisher(publisher)


def test_the_page_gets_free_names_and_is_told_of_one_in_use(sim_daemon):
    def add(id, x, **more):
        gate = {"layer": "page", "id": id, "shape": {"type": "gate", "points": [[x, 9], [x, -9]]}}
        return command(sim_daemon, "add_annotation", playfield="table-1", annotation=gate, **more)

    assert [add("gate-1", x, if_exists="rename") for x in (1, 2, 3, 2)] == [
        "gate-1",
        "gate-2",
        "gate-3",
        "gate-2",
    ]
    with pytest.raises(HTTPError) as refused:
        add("gate-1", 4)
    assert refused.value.code == 409 and json.load(refused.value)["error"] == "NameTaken"
    assert add("gate-1", 4, if_exists="replace") == "gate-1"
    assert add("👩\u200d🔬\u00a0team", 5) == "👩\u200d🔬\u00a0team"
    sim_daemon.client.clear_layer("table-1")


def test_an_agent_races_a_robot_to_the_blue_dot_past_a_keep_out_zone(sim_daemon):
    paths = sim_daemon.collect(Path, "robots/apriltag_7/path", LATCHED)
    park(sim_daemon, "apriltag_7")
    with Agent("-d", sim_daemon.target) as agent:

        def nothing_drives():
            waited = agent.call("wait_until", robot="7", condition="moving", timeout_s=0.1)
            return "aprilcam follow apriltag_7" in (waited["reason"] or "")

        eventually(nothing_drives)
        table = {"playfield": "table-1"}
        agent.call(
            "draw_circle", **table, layer="plan", id="keep-out", center_x=30, center_y=-25, radius_cm=3
        )
        refused = agent.call("plan_route", robot="7", to="blue dot")
        assert not refused["found"] and "plan/keep-out" in refused["blocked_by"] and not paths
        agent.call("clear_layer", **table)

        with running(sim_daemon, "follow", "7"):

            def drive_to(goal):
                def arrived():  # the other robots wander, and may stand in the way for a while
                    agent.call("plan_route", robot="7", to=goal)
                    return agent.call("wait_until", robot="7", condition="arrived", target=goal, timeout_s=8)[
                        "met"
                    ]

                eventually(arrived, timeout=120)

            drive_to([0, -22])
            for name, x in (("start", 12), ("finish", 20)):
                agent.call("draw_gate", **table, layer="course", id=name, points=[[x, 40], [x, -40]])
            number = agent.call("start_race", robots=["7"], name="=sprint")["number"]
            drive_to("blue dot")
            end = paths[-1].poses[-1].pose.position
            assert math.dist((end.x, end.y), (0.30, -0.25)) < 1e-6 and paths[-1].header.frame_id == "map"
            race = eventually(lambda: (race := agent.call("get_race"))["outcome"] and race)
        (standing,) = race["standings"]
        assert standing["finished"] and standing["time_s"] >= 8 / 20 - 0.01
        agent.call("clear_layer", **table)
        eventually(lambda: not paths[-1].poses)
    assert re.search(rf"1 +apriltag_7 +1 +{standing['time_s']:.3f}", sim_daemon.cli("race", "show").stdout)
    with feed(sim_daemon, "race") as races:
        assert json.loads(races.recv(30))["race"] == race
    with urlopen(f"http://127.0.0.1:{sim_daemon.web_port}/api/races/{number}.csv") as answer:
        (row,) = csv.DictReader(answer.read().decode("utf-8-sig").splitlines())
    assert (row["race"], row["robot"], row["time_s"]) == (
        "'=sprint",
        "apriltag_7",
        f"{standing['time_s']:.3f}",
    )


def test_follow_stops_its_robot_when_the_poses_cease_and_at_ctrl_c(sim_daemon):
    commands = sim_daemon.collect(Twist, "robots/apriltag_7/cmd_vel")
    camera = sim_daemon.pids()["camera_field_cam"]

    def drives_or_is_sent_off():
        if commands and commands[-1] != Twist():
            return True
        for goal in ([-30, 0], [30, 25], [0, 20], [30, -20]):
            if sim_daemon.client.plan_route("7", goal).points:
                return False

    with running(sim_daemon, "follow", "--all", "--speed", "2") as follower:
        eventually(drives_or_is_sent_off, every=0.3)
        os.kill(camera, signal.SIGSTOP)
        try:
            eventually(lambda: commands[-3:] == [Twist()] * 3)
        finally:
            os.kill(camera, signal.SIGCONT)
        eventually(drives_or_is_sent_off, every=0.3)
        follower.send_signal(signal.SIGINT)
        assert follower.wait(30) == 0 and "no fresh pose" in follower.stdout.read()
        eventually(lambda: commands[-1] == Twist())
    sim_daemon.client.clear_layer("table-1")


def test_follow_can_send_stamped_commands(sim_daemon):
    commands = sim_daemon.collect(TwistStamped, "robots/apriltag_8/cmd_vel")
    sim_daemon.client.draw_path("table-1", "apriltag_8", "route", [[-30, 0], [30, 0]])
    with running(sim_daemon, "follow", "8", "--stamped"):
        sent = eventually(lambda: [each for each in commands if each.twist != Twist()])[0]
    assert abs(sent.header.stamp.sec - time.time()) < 60 and abs(sent.twist.linear.x) <= 0.2
    sim_daemon.client.clear_layer("table-1")


def test_poses_as_lines_by_udp_and_through_a_serial_port(sim_daemon):
    with socket.socket(type=socket.SOCK_DGRAM) as robot:
        robot.bind(("127.0.0.1", 0))
        robot.settimeout(30)
        with running(sim_daemon, "poses", "--robot", "8", "--udp", f"127.0.0.1:{robot.getsockname()[1]}"):
            assert re.fullmatch(POSE_LINE, robot.recv(100).decode())
    robot_end, port = pty.openpty()
    with running(sim_daemon, "poses", "--robot", "8", "--serial", os.ttyname(port)), open(robot_end) as lines:
        assert re.fullmatch(POSE_LINE, lines.readline())
    os.close(port)
    refused = sim_daemon.cli("poses", "--robot", "tema1")
    assert refused.returncode == 1 and "robots: apriltag_7, apriltag_8" in refused.stderr


def test_the_pose_feed_takes_a_rate_and_a_number_and_follows_a_rename(sim_daemon):
    for query, cause in (("robot=tema1", "robots: apriltag_7, apriltag_8"), ("rate=0", "above 0")):
        with feed(sim_daemon, f"poses?{query}") as poses:
            assert cause in json.loads(poses.recv(30))["message"]
    client = sim_daemon.client
    with feed(sim_daemon, "poses?robot=9&rate=4") as poses:
        frames = [json.loads(poses.recv(30)) for _ in range(5)]
        assert frames[-1]["timestamp"] - frames[0]["timestamp"] > 0.6
        since = client.get_health().seq
        client.register_tag("apriltag", 9, mount_z=14, size_cm=5, name="rover")
        eventually(lambda: [robot["name"] for robot in json.loads(poses.recv(30))["robots"]] == ["rover"])
        for _ in range(5):
            poses.recv(30)
    assert "apriltag_9" not in [
        robot.name for robot in (*client.list_robots(), *client.get_situation().robots)
    ]
    changes = client.get_events(since, "tag_lost,tag_appeared").events
    assert not [event for event in changes if event.payload.get("robot") in ("apriltag_9", "rover")]


def test_drawings_outlive_a_crash_and_kept_ones_a_restart(sim_daemon, tmp_path):
    client, file = sim_daemon.client, tmp_path / "course.json"
    client.draw_gate("table-1", "course", "finish", [[0, 10], [0, -10]], keep=True)
    client.draw_marker("table-1", "plan", "here", 1, 2)
    client.draw_text("table-1", "plan", "note", 0, 0, "soon gone", ttl_seconds=600)
    number = json.loads(sim_daemon.cli("race", "start", "--laps", 3, "--json").stdout)["number"]
    before = client.list_annotations("table-1")
    assert sim_daemon.cli("course", "save", file).returncode == 0

    os.kill(sim_daemon.pids()["field"], signal.SIGKILL)
    assert eventually(lambda: client.list_annotations("table-1")) == before

    sim_daemon.stop()
    sim_daemon.start()
    after = eventually(lambda: client.list_annotations("table-1"))
    assert (after.annotations, after.revision) == (before.annotations[:1], 0)
    assert eventually(lambda: client.get_race(number)).outcome == "the daemon stopped"
    assert sim_daemon.cli("course", "load", file).returncode == 0
    loaded = client.list_annotations("table-1").annotations
    assert [(each.id, each.keep) for each in loaded] == [("finish", True), ("here", True)]

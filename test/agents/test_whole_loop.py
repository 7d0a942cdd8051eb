"""An agent, a robot, ROS readers and an operator, on one simulated field."""

import base64
import json
import math
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from rviz_rules import shown_by_rviz
from sensor_msgs.msg import CompressedImage
from visualization_msgs.msg import MarkerArray

from aprilcam import msg, srv
from aprilcam.cli.main import root_command
from aprilcam.client.guides import read_guide
from aprilcam.errors import AprilCamError, InvalidArgument
from aprilcam.field.views.extent import extent_of
from aprilcam.ros.graph import LATCHED
from aprilcam.sim.documents import default_playfield
from harness import eventually
from support.mcp_agent import Agent

EXAMPLES = Path(__file__).parents[2] / "examples"
WEST, EAST, SOUTH, NORTH = extent_of(default_playfield())


@contextmanager
def example(daemon, script, *arguments):
    words = [sys.executable, EXAMPLES / script, *arguments]
    with subprocess.Popen(words, env=daemon.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def reading(daemon, message_type, topic, qos):
    messages = []
    cancel = daemon.client.subscribe(message_type, f"/aprilcam/{topic}", messages.append, qos)
    try:
        eventually(lambda: messages)
        yield messages
    finally:
        cancel()


def colour_at(picture, x, y):
    image = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    row, column = (NORTH - y) / (NORTH - SOUTH) * image.shape[0], (x - WEST) / (EAST - WEST) * image.shape[1]
    return image[int(row), int(column), ::-1].tolist()


def test_the_overlay_shows_drawings_and_where_robots_have_driven(sim_daemon):
    sim_daemon.client.draw_path("table-1", "plan", "route", [[10, -20], [30, -25]], "cyan", 5)
    with Agent("-d", sim_daemon.target) as agent:

        def shows_both():
            picture = base64.b64decode(
                agent.call("get_frame", deskewed=True, overlay=True, encoding="png").data
            )
            on_the_route = [colour_at(picture, x, -20 - (x - 10) / 4) for x in (11, 13, 15, 17, 19, 21)]
            pixels = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
            trail = cv2.inRange(pixels, (160, 0, 215), (240, 80, 255))
            return (
                sum(each == pytest.approx([0, 255, 255], abs=50) for each in on_the_route) >= 3
                and cv2.countNonZero(trail) > 100
            )

        eventually(shows_both, every=0.5)


def test_the_robot_guide_s_examples_and_the_listener_run(sim_daemon):
    guide = read_guide("robot")
    sim_daemon.client.draw_path("table-1", "guide", "route", [[0, 0], [40, 0]])
    (mounting,) = re.findall(r"```sh\naprilcam (.*)\n```", guide)
    assert sim_daemon.cli(*mounting.split()).returncode == 0
    codes = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    for code, printed in zip(
        codes, [r"x \S+ m, y", r"guide/route.*\(0\.4, 0\.0\)", r"x \S+ cm"], strict=True
    ):
        run = subprocess.run(
            [sys.executable, "-c", code], env=sim_daemon.env, capture_output=True, timeout=60
        )
        assert run.returncode == 0 and re.search(printed, run.stdout.decode()), run.stderr
    with example(sim_daemon, "pose_listener.py", "apriltag_8") as listener:
        assert re.match(r"x [-+]0\.\d+ m", listener.stdout.readline())


def test_late_subscribers_get_everything_and_expiry_reaches_them_unasked(sim_daemon):
    client = sim_daemon.client
    client.clear_layer("table-1")
    client.draw_circle("table-1", "zones", "goal", 30, -25, 6)
    client.draw_text("table-1", "notes", "hello", 0, 10, "hello there")
    with (
        reading(sim_daemon, msg.AnnotationArray, "playfields/table_1/annotations", LATCHED) as sets,
        reading(sim_daemon, MarkerArray, "markers", LATCHED) as arrays,
    ):
        assert [each.id for each in sets[0].annotations] == ["goal", "hello"]
        assert (sets[0].annotations[0].shape.radius_m, sets[0].header.frame_id) == (0.06, "map")
        frames = {"map", *(f"aprilcam/{robot.name}" for robot in client.list_robots())}

        def namespaces():
            return {marker.ns.removeprefix("aprilcam/") for marker in shown_by_rviz(arrays[-1], frames)}

        assert namespaces() == {"field", "features", "robots", "cameras", "zones", "notes"}
        client.draw_text("table-1", "notes", "hello", 0, 10, "going", ttl_seconds=0.2)
        eventually(lambda: sets[-1].revision == sets[0].revision + 2)
        assert [each.id for each in sets[-1].annotations] == ["goal"]
        eventually(lambda: "notes" not in namespaces())


def test_the_service_refuses_what_the_client_would_have(sim_daemon):
    draw = sim_daemon.node.create_client(srv.Draw, "/aprilcam/draw")
    assert draw.wait_for_service(30)
    before = sim_daemon.client.list_annotations("table-1")
    for shape, cause in [
        (msg.Shape(type="marker", x=math.nan), "finite"),
        (msg.Shape(type="path"), "at least 2"),
        (msg.Shape(type="star"), "star"),
    ]:
        answer = draw.call_async(srv.Draw.Request(annotation=msg.Annotation(layer="a", id="b", shape=shape)))
        eventually(answer.done)
        assert answer.result().failure.kind == "InvalidArgument" and cause in answer.result().failure.message
    assert sim_daemon.client.list_annotations("table-1") == before


def test_the_deskewed_topic_is_north_up_and_its_thread_ends_with_its_last_reader(sim_daemon):
    with reading(sim_daemon, CompressedImage, "cameras/field_cam/deskewed/compressed", 1) as pictures:
        assert pictures[0].format == "jpeg" and pictures[0].header.stamp.sec > 0
        eventually(lambda: colour_at(pictures[-1].data, 30, 25) == pytest.approx([255, 0, 0], abs=60))
        field = psutil.Process(sim_daemon.pids()["field"])
        while_read = field.num_threads()
    eventually(lambda: field.num_threads() < while_read)


@pytest.fixture
def operator(sim_daemon, capsys, monkeypatch):
    """Runs a command in this process, on the module's one connection."""
    for module in ("camera", "playfield", "mounts"):
        monkeypatch.setattr(f"aprilcam.cli.{module}.connect", lambda _: sim_daemon.client)

    def run(line, *more, status=0):
        group, name, *arguments = *line.split(), *map(str, more)
        with pytest.raises(SystemExit) as ending:
            root_command().main([group, name, *arguments])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_commands_that_look(operator, sim_daemon, tmp_path):
    sim_daemon.client.draw_marker("table-1", "[red]", "m", 1, 2, "here")
    for line, pattern in [
        ("camera list", r"1 +field-cam +ok +table-1 +yes"),
        ("camera probe", "field-cam"),
        ("camera tags 1", r"aruco +20 +aruco_20"),
        ("camera config", '"playfield": "table-1"'),
        ("playfield list", r"table-1 +120\.00 +80\.00 +9 .*field-cam"),
        ("playfield config table-1", "blue-dot"),
        ("playfield where the blue dot", r"blue-dot +dot +blue +30\.00 +-25\.00"),
        ("playfield where table-1 red", "red-dot"),
        ("playfield annotations --layer [red]", r"\[red\] +m +marker +\(1, 2\) +here"),
        ("tags mount", r"apriltag +8 .* 8\.00"),
    ]:
        assert re.search(pattern, operator(line)) and operator(line, "--json"), line
    assert "Nothing" in operator("playfield where unicorn", status=1)
    operator("camera image --deskewed --overlay --max-width 400 -o", tmp_path / "top.PNG")
    assert (tmp_path / "top.PNG").read_bytes().startswith(b"\x89PNG")
    assert operator("playfield annotations --clear --json")["annotations"] == []


def test_commands_that_change_things(operator, tmp_path):
    stored = operator("camera config --json")
    changed = operator("camera config --set exposure=25 --set settings.gain=3 --json")
    assert changed == stored | {"settings": {"exposure": 25, "gain": 3}}
    assert operator("camera config --reset --json") == stored
    file = tmp_path / "camera.json"
    file.write_text(json.dumps(changed))
    operator("camera config --set gain= --save --file", file)
    assert operator("camera config --reset --json")["settings"] == {"exposure": 25}

    desk = default_playfield().as_data() | {"name": "desk"}
    file.write_text(json.dumps(desk))
    operator("playfield config --file", file)
    assert operator("playfield config desk --json") == desk

    operator("tags mount 30 --aruco --mount-z 9")
    (mount,) = [
        each["params"]
        for each in operator("tags mount 30 --aruco --name bo --json")
        if each["params"]["name"]
    ]
    assert (mount["name"], mount["mount_z"]) == ("bo", 9)
    assert "bo" not in operator("tags mount 30 --aruco --remove").split()

    assert "Calibrated to" in eventually(lambda: operator("camera calibrate"))
    assert operator("camera locate --height-cm 127 --json")["located"]
    for line, cause in [
        ("camera config --set playfeild=desk", "keys start with"),
        ("camera locate", "--height-cm"),
        ("camera locate --reference apriltag:7,size_cm=5", "z: is missing"),
        ("camera image -o x.bmp", "jpg or .png"),
        ("tags mount --mount-z 3", "which tag"),
    ]:
        with pytest.raises(InvalidArgument, match=cause):
            operator(line)
    with pytest.raises(AprilCamError, match="iso"):
        operator("camera config --set settings.iso=100")

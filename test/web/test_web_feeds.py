import asyncio
import json
import math
import re
import socket
import struct
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import mcp
import psutil
import pytest
from mcp.client.streamable_http import streamable_http_client
from web_parts import OPERATOR, TOKENS, VIEWER, feed, fetch, receive, running, view_process

from aprilcam.bringup.registry import gateway_address
from harness import eventually

TOP_DOWN = "/aprilcam/cameras/field_cam/deskewed/compressed"


@pytest.fixture(scope="module")
def address(sim_daemon):
    return gateway_address(sim_daemon.domain, wait_s=30)


def is_fresh_picture(message):
    stamp, start = struct.unpack_from("<d2s", message)
    return start == b"\xff\xd8" and abs(time.time() - stamp) < 60


def next_poses(poses):
    return eventually(lambda: (message := receive(poses)).get("robots") and message, every=0)


def test_the_pose_feed_agrees_with_the_client(sim_daemon, address):
    with feed(address, "poses") as poses:
        message = next_poses(poses)
    frames = sim_daemon.client.get_tag_history("field-cam", "apriltag", 7)
    (tag,) = min(frames, key=lambda frame: abs(frame.timestamp - message["timestamp"])).tags
    (pose,) = [robot for robot in message["robots"] if robot["name"] == "apriltag_7"]
    assert message["playfield"] == "table-1" and len(message["robots"]) > 1
    assert math.dist((pose["x"], pose["y"]), (tag.world.x, tag.world.y)) < 0.01
    assert (pose["yaw_rad"], pose["speed"]) == pytest.approx((tag.yaw_rad, tag.speed), abs=0.02)


def test_an_unknown_playfield_is_named_with_those_that_exist(address):
    with feed(address, "poses?playfield=floor") as poses:
        refusal = receive(poses)
    assert refusal["error"] == "UnknownPlayfield" and "table-1" in refusal["message"]


def test_a_paced_reader_skips_to_the_newest(address):
    with feed(address, "poses") as quick:
        next_poses(quick)
        with feed(address, "poses?paced=1&robot=apriltag-7") as slow:
            first = receive(slow)
            newest = [next_poses(quick) for _ in range(20)][-1]
            slow.send("next")
            second = receive(slow)
    assert first["timestamp"] < newest["timestamp"] <= second["timestamp"]
    assert [robot["name"] for robot in second["robots"]] == ["apriltag_7"]


def test_a_viewer_that_never_reads_holds_up_nobody(address):
    stuck_link = socket.socket()
    stuck_link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    stuck_link.connect(("127.0.0.1", urlsplit(address).port))
    with feed(address, "picture?view=raw", sock=stuck_link, max_queue=1, close_timeout=0):
        with feed(address, "picture?view=raw") as pictures:
            received = 0
            while received < 6e6:  # more than the kernel will buffer for the other one
                picture = receive(pictures)
                assert is_fresh_picture(picture)
                received += len(picture)
        stuck_link.shutdown(socket.SHUT_RDWR)


def test_viewers_share_one_subscription_and_leave_none(sim_daemon, address):
    def readers():
        return sim_daemon.node.count_subscribers(TOP_DOWN)

    eventually(lambda: sim_daemon.node.count_publishers(TOP_DOWN) and readers() == 0)
    with ExitStack() as viewers:
        for _ in range(10):
            assert is_fresh_picture(receive(viewers.enter_context(feed(address, "picture?view=top&paced=1"))))
        eventually(lambda: readers() == 1)
    eventually(lambda: readers() == 0)

    def gateway_subscriptions():
        names = [name for name in sim_daemon.node.get_node_names() if name.startswith("_aprilcam_client")]
        assert names
        return [
            it
            for name in names
            for it in sim_daemon.node.get_subscriber_names_and_types_by_node(name, "/aprilcam")
        ]

    eventually(lambda: not gateway_subscriptions())


def test_only_clips_in_the_clip_folder_are_served(sim_daemon, address):
    clip = Path(eventually(lambda: sim_daemon.client.export_clip(1), every=1).path)
    assert fetch(address, f"/clips/{clip.name}").content == clip.read_bytes()
    assert [it["clip"] for it in json.loads(fetch(address, "/api/clips").content)] == [clip.name]
    outside = clip.parent.parent / "outside.mp4"
    outside.write_bytes(b"private")
    (clip.parent / "link.mp4").symlink_to(outside)
    for name in (
        "../outside.mp4", "..%2Foutside.mp4", "%2e%2e/outside.mp4", "..%5Coutside.mp4", str(outside),
        str(outside).replace("/", "%2F"), "link.mp4", "*.mp4", f"{clip.name}%00", f"{clip.stem}.poses.json",
    ):  # fmt: skip
        answer = fetch(address, f"/clips/{name}")
        assert answer.status == 404 and b"private" not in answer.content, name


def test_mcp_over_http_is_read_only_for_a_viewer(sim_daemon, sandbox):
    marker = {"playfield": "table-1", "layer": "http", "id": "a", "x": 1, "y": 2}

    async def call(address, token, *calls, mode="auto"):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
            mcp.Client(streamable_http_client(f"{address}mcp", http_client=http), mode=mode) as client,
        ):
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    with view_process(sim_daemon, **TOKENS) as view:
        cameras, refused, elsewhere = asyncio.run(
            call(
                view.first_line,
                VIEWER,
                ("list_cameras", {}),
                ("draw_marker", marker),
                ("list_cameras", {"daemon": sandbox.target}),
            )
        )
        assert "field-cam" in cameras.content[0].text and refused.is_error
        assert elsewhere.is_error and elsewhere.content[0].text.startswith("InvalidArgument")
        assert not sim_daemon.client.list_annotations("table-1", "http").annotations
        (drawn,) = asyncio.run(call(view.first_line, OPERATOR, ("draw_marker", marker), mode="legacy"))
        assert not drawn.is_error and sim_daemon.client.list_annotations("table-1", "http").annotations
        with feed(
            view.first_line, "field", additional_headers={"Authorization": f"Bearer {VIEWER}"}
        ) as field:
            assert receive(field)["calibrations"]["field-cam"]["mesh"]
        loaded = " ".join(region.path for region in psutil.Process(view.pid).memory_maps())
        assert "rclpy" in loaded and "cv2" not in loaded and "llvmlite" not in loaded
    assert view.returncode == 0 and "Traceback" not in view.rest and VIEWER not in view.rest


def test_the_example_prints_a_pose(sim_daemon, address, request):
    example = request.config.rootpath / "examples" / "pose_feed.py"
    gateway = f"ws://{urlsplit(address).netloc}"
    with running([example, "apriltag_7", "--gateway", gateway], sim_daemon.env) as robot:
        line, deadline = robot.first_line, time.monotonic() + 30
        while not re.match(r"x -?\d+\.\d cm, y -?\d+\.\d cm, facing -?\d+ degrees", line):
            assert robot.poll() is None and time.monotonic() < deadline, line
            line = robot.stdout.readline().decode()


def test_with_pictures_off_view_serves_poses_but_no_picture_and_no_old_clip(daemon):
    private = daemon("--source", "sim", "--no-allow-frame", "--no-web")
    folder = next(private.state_dir.rglob("journal.sqlite3")).parent / "clips"
    folder.mkdir(exist_ok=True)
    (folder / "old.mp4").write_bytes(b"private")
    with view_process(private) as view:
        with feed(view.first_line, "poses") as poses:
            assert next_poses(poses)["playfield"] == "table-1"
        with feed(view.first_line, "picture?view=raw") as pictures:
            assert receive(pictures)["error"] == "frame_disabled"
        for path in ("/clips/old.mp4", "/api/clips"):
            answer = fetch(view.first_line, path)
            assert answer.status == 403 and "clip_disabled" in answer.text

"""No daemon, a daemon with nothing working, a restart, and the server's own faults."""

import base64
import json
import re
import subprocess
import sys

import anyio
import cv2
import numpy as np
import psutil
import pytest
from mcp import Client as McpClient

from aprilcam.client import Client
from aprilcam.mcp.connections import MAX_IDLE_CLIENTS, Connections
from aprilcam.mcp.server import create_server
from aprilcam.sim.documents import default_playfield
from harness import eventually
from support.mcp_agent import Agent, ToolFailed

NOISY_SERVER = """
import os
from aprilcam.client import view_tools
from aprilcam.cli.main import main

def noisy(name):
    os.write(1, b"[INFO] from a native library\\n")
    print("from Python", flush=True)
    raise KeyError("/secret/path")

view_tools.read_guide = noisy
main()
"""


def refused(agent, pattern, tool, **arguments):
    with pytest.raises(ToolFailed, match=f"^{pattern}"):
        agent.call(tool, **arguments)


def test_from_no_daemon_through_a_broken_one_to_a_restart(sandbox, tmp_path):
    photo = tmp_path / "wall.jpg"
    cv2.imwrite(str(photo), np.tile(np.linspace(90, 160, 640).astype(np.uint8), (400, 1)))
    sources = ["--source", photo, "--camera", "wall", "--source", "topic:/silent", "--camera", "quiet"]
    with Agent("-d", sandbox.target) as agent:
        assert agent.call("get_guide", name="robot").text.startswith("# AprilCam")
        refused(agent, "MalformedDocument", "set_playfield", document={"name": "x"})
        refused(agent, "ConnectionFailed: .*aprilcam daemon start", "list_cameras")

        sandbox.start(*sources)
        eventually(lambda: not agent.result("get_tags", camera="wall").is_error)
        assert base64.b64decode(agent.call("get_frame", camera="wall").data) == photo.read_bytes()
        assert agent.call("get_frame", camera="wall", overlay=True).type == "image"
        assert agent.call("get_calibration", camera="wall") is None
        refused(agent, "NotCalibrated: .*wall", "get_frame", camera="wall", deskewed=True)
        refused(agent, "NoPlayfieldLinked", "calibrate", camera="wall")
        refused(agent, "CameraNotPresent: .*quiet", "get_tags", camera="quiet")
        refused(agent, "CameraNotPresent: .*quiet", "get_frame", camera="quiet")
        agent.call("set_playfield", document=default_playfield().as_data())
        refused(agent, "NoPlayfieldLinked: .*table-1.*wall", "list_robots")
        for camera, kind in (("quiet", "CameraNotPresent"), ("wall", "NotCalibrated")):
            agent.call("set_camera_config", document={"name": camera, "playfield": "table-1"})
            refused(agent, kind, "list_robots")
            refused(agent, kind, "wait_until", robot="apriltag_7", condition="seen", timeout_s=0)
        agent.call("register_tag", family="apriltag", number=7, name="scout")
        refused(agent, "NotCalibrated", "measure", **{"from": "scout", "to": "blue dot"})
        agent.call("draw_marker", playfield="table-1", layer="a", id="b", x=0, y=0)

        sandbox.stop()
        sandbox.start(*sources, "--no-allow-frame", "--no-allow-clip")
        agent.result("list_cameras")  # the one call that a restart may cost
        assert agent.call("list_annotations", playfield="table-1") == {"annotations": [], "revision": 0}
        assert agent.call("get_health")["running"]
        refused(agent, "frame_disabled", "get_frame", camera="wall")
        refused(agent, "clip_disabled", "export_clip", camera="wall")

        (server,) = [child for child in psutil.Process().children() if "mcp" in child.cmdline()]
        loaded = " ".join(region.path for region in server.memory_maps())
        assert "rclpy" in loaded and "cv2" not in loaded


@pytest.mark.case("Native libraries log; half a tag identity; a wrong `format`")
def test_stdout_stays_protocol_and_a_fault_shows_only_its_type():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "get_guide"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY_SERVER, "mcp"], text=True, **pipes) as server:
        replies = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                replies.append(json.loads(server.stdout.readline()))
        rest, log = server.communicate(timeout=60)
    assert replies[1]["result"]["isError"] and (rest, server.returncode) == ("", 0)
    assert replies[1]["result"]["content"] == [{"type": "text", "text": "internal error: KeyError"}]
    assert "from a native library" in log and "from Python" in log and "Traceback" in log


def in_process(server, use):
    async def run():
        async with McpClient(server) as client:
            return await use(client)

    return anyio.run(run)


def test_the_listing_is_complete_and_the_prompts_name_real_tools():
    async def use(client):
        prompts = (await client.list_prompts()).prompts
        texts = {each.name: (await client.get_prompt(each.name)).messages[0].content.text for each in prompts}
        templates = (await client.list_resource_templates()).resource_templates
        return {tool.name: tool for tool in (await client.list_tools()).tools}, texts, templates

    tools, prompts, templates = in_process(create_server("localhost"), use)
    for name, tool in tools.items():
        assert len(tool.description) > 30, name
        assert ("daemon" in tool.input_schema["properties"]) == (name != "get_guide")
        assert tool.output_schema["type"] == "object" if name != "get_frame" else tool.output_schema is None
    assert tools["measure"].input_schema["required"] == ["from", "to"]
    assert tools["clear_layer"].annotations.destructive_hint
    assert not tools["export_clip"].annotations.idempotent_hint
    assert [template.uri_template for template in templates] == ["aprilcam://events{?since,types,limit}"]
    assert prompts.keys() == {"coach_clutch", "debug_freeze"}
    for text in prompts.values():
        assert set() < set(re.findall(r"(\w+)\(", text)) <= tools.keys()


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("list_cameras", {"daemon": "localhost:19"}, "only its own daemon"),
        ("get_frame", {"format": "file"}, "base64"),
    ],
)
def test_a_server_for_remote_callers_stays_with_its_daemon_and_off_the_disk(sandbox, tool, arguments, cause):
    result = in_process(
        create_server(client=sandbox.client), lambda client: client.call_tool(tool, arguments)
    )
    assert result.is_error and cause in result.content[0].text


def test_connections_are_kept_by_target_and_only_idle_ones_are_closed(monkeypatch):
    closed = []
    monkeypatch.setattr(Client, "close", lambda client: closed.append(client.target.domain))
    monkeypatch.setenv("APRILCAM_DAEMON_HOST", "localhost:3")
    connections = Connections("localhost:4")
    with connections.use(None) as busy:
        for domain in range(20, 22 + MAX_IDLE_CLIENTS):
            with connections.use(f"localhost:{domain}"):
                pass
    with connections.use("127.0.0.1:4") as again:
        assert again is busy and closed == [20, 21]

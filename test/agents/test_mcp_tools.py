"""The server over stdio, through the SDK's own client, against a simulated daemon."""

import base64
import io
import json
import math
import re
import shutil
from pathlib import Path

import anyio
import pytest
from mcp import Client, MCPError
from PIL import Image

from aprilcam.client.guides import read_guide
from aprilcam.mcp.server import create_server
from harness import eventually
from support.mcp_agent import Agent, ToolFailed
from support.tool_calls import sample_calls

TABLE = {"playfield": "table-1"}
SPOT = {**TABLE, "layer": "plan", "id": "spot"}


@pytest.fixture(scope="module")
def agent(sim_daemon):
    with Agent("-d", sim_daemon.target) as connected:
        eventually(lambda: not connected.result("get_health").is_error)
        eventually(lambda: not connected.result("list_robots").is_error)
        yield connected


@pytest.fixture(scope="module")
def reader(sim_daemon):
    """A second agent: read-only, on the older handshake, and aimed by its environment."""
    with Agent("--read-only", env={"APRILCAM_DAEMON_HOST": sim_daemon.target}, mode="legacy") as connected:
        yield connected


def failure(agent, tool, **arguments):
    result = agent.result(tool, **arguments)
    assert result.is_error and result.structured_content is None
    (block,) = result.content
    assert "\n" not in block.text
    return block.text


def state_of(agent):
    lists = [agent.call(tool) for tool in ("list_playfields", "list_tag_parameters")]
    return lists, agent.call("get_camera_config", camera=1), agent.call("list_annotations", **TABLE)


def test_every_tool_answers_in_the_promised_form(agent):
    """The SDK's client also checks each structured result against the tool's output schema."""
    calls = sample_calls(agent)
    assert len(calls) >= 40
    for name, arguments in calls:
        before = state_of(agent) if agent.tools[name].annotations.read_only_hint else None
        result = agent.result(name, **arguments)
        (block,) = result.content
        assert not result.is_error, f"{name}: {block.text}"
        assert before in (None, state_of(agent)), f"{name} is not read-only"
        if name == "get_frame":
            assert (block.type, block.mime_type, result.structured_content) == ("image", "image/jpeg", None)
        elif name != "get_guide":
            value = json.loads(block.text)
            assert result.structured_content in (value, {"result": value}), name
            assert not re.search(r"\s", re.sub(r'"(\\.|[^"\\])*"', "", block.text)), f"{name} is not compact"
            assert len(block.text) <= 50_000


def test_a_model_reads_under_24_kb_of_tools_and_the_first_40_can_close_a_loop(agent):
    read = [
        tool.model_dump(by_alias=True, include={"name", "description", "input_schema"})
        for tool in agent.tools.values()
    ]
    assert all(tool["description"] for tool in read) and len(json.dumps(read, separators=(",", ":"))) < 24_000
    loop = {
        "get_guide",
        "list_robots",
        "where",
        "plan_route",
        "wait_until",
        "get_frame",
        "get_events",
        "doctor",
    }
    assert loop <= set(list(agent.tools)[:40])


def test_the_only_camera_and_playfield_need_not_be_named(agent):
    for name, tool in agent.tools.items():
        assert not {"camera", "playfield"} & set(tool.input_schema.get("required", ())), name
    assert agent.call("get_playfield")["name"] == agent.call("get_camera_config")["playfield"]
    assert agent.call("where", query="blue dot") and agent.call("get_tags")["tags"]


def test_the_history_of_a_still_tag_is_short_unless_frames_are_asked_for(agent):
    marker = {"family": "aruco", "number": 1}
    eventually(lambda: len(agent.call("get_tag_history", **marker, frames=30)) == 30)
    first, *_, last = short = agent.call("get_tag_history", **marker)
    assert len(json.dumps(short)) < 4000 and last["frame_index"] - first["frame_index"] >= 29 and first["cut"]


def test_a_long_wait_sends_progress_and_returns_before_a_client_would_cancel(sim_daemon, monkeypatch):
    monkeypatch.setattr("aprilcam.mcp.bridge.LONGEST_WAIT_S", 0.5)
    monkeypatch.setattr("aprilcam.mcp.server.PROGRESS_EVERY_S", 0.1)
    progress = []

    async def note(seconds, _total, _message):
        progress.append(seconds)

    async def wait():
        never = {"robot": "7", "condition": "arrived", "target": [500, 500], "timeout_s": 120}
        async with Client(create_server(client=sim_daemon.client)) as client:
            return (await client.call_tool("wait_until", never, progress_callback=note)).structured_content

    waited = anyio.run(wait)
    assert (waited["met"], waited["timed_out"]) == (False, False) and "timeout_s=119.5" in waited["reason"]
    assert progress and progress == sorted(set(progress))


def test_absence_is_null_or_an_empty_list(agent):
    for tool, arguments, text in [
        ("get_tag", {"camera": 1, "family": "apriltag", "number": 300}, "null"),
        ("where", {**TABLE, "query": "unicorn"}, "[]"),
        ("remove_annotation", SPOT, "null"),
        ("unregister_tag", {"family": "aruco", "number": 44}, "null"),
    ]:
        assert [block.text for block in agent.result(tool, **arguments).content] == [text]


def test_the_agent_guide_s_examples_run_and_it_names_only_real_tools(agent):
    guide = agent.call("get_guide").text
    assert guide == read_guide("agent")
    tools = {name: lambda name=name, /, **arguments: agent.call(name, **arguments) for name in agent.tools}
    examples = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(examples) >= 5
    for example in examples:
        exec(example, tools)
    assert set(re.findall(r"`((?:get|list|set|draw|export|subscribe)_\w+)", guide)) <= agent.tools.keys()


@pytest.mark.case("Native libraries log; half a tag identity; a wrong `format`")
@pytest.mark.parametrize(
    ("tool", "arguments", "pattern"),
    [
        ("get_tags", {"camera": "top"}, "UnknownCamera: .*top.*field-cam"),
        ("get_frame", {"camera": 9}, "UnknownCamera: .*9.*field-cam"),
        ("where", {"playfield": "desk", "query": "dot"}, "UnknownPlayfield: .*desk.*table-1"),
        ("draw_marker", {**SPOT, "playfield": "../x", "x": 0, "y": 0}, "UnknownPlayfield"),
        ("measure", {"from": "moon", "to": [0, 0]}, "UnknownPlace: .*moon.*blue-dot"),
        ("wait_until", {"robot": "bob", "condition": "seen"}, "UnknownRobot: .*bob.*apriltag_7"),
        ("set_playfield", {"document": {"name": "x"}}, "MalformedDocument: .*playfield: is missing"),
        ("set_playfield", {"document": [1]}, "MalformedDocument: document"),
        ("set_camera_config", {"document": {"name": "field-cam", "settings": {"iso": 1}}}, "Malformed.*iso"),
        ("get_tag_history", {"camera": 1, "family": "aruco"}, "InvalidArgument: .*family and number"),
        ("get_tag", {"camera": 1, "number": 7}, "InvalidArgument: family: is missing"),
        ("get_tag", {"camera": 1, "family": "qr", "number": 7}, "InvalidArgument: .*'apriltag' or 'aruco'"),
        ("get_tag", {"camera": 1, "family": "aruco", "number": True}, "InvalidArgument: number"),
        ("get_frame", {"format": "png"}, "InvalidArgument: format: .*'base64' or 'file'"),
        ("get_frame", {"encoding": "gif"}, "InvalidArgument: encoding: .*'jpeg' or 'png'"),
        ("get_frame", {"deskew": True}, "InvalidArgument: .*'deskew'; it takes camera, deskewed"),
        ("get_guide", {"name": "../../etc"}, "InvalidArgument: .*'agent' or 'robot'"),
        ("get_tagz", {}, "InvalidArgument: no tool .*get_tags"),
        ("list_cameras", {"daemon": "localhost:999"}, "InvalidArgument: .*HOST:DOMAIN_ID"),
        ("measure", {"from": [1, 2, 3], "to": [0, 0]}, r"InvalidArgument: from: a point is \[x, y\]"),
        ("measure", {"from": ["NaN", 2], "to": [0, 0]}, "InvalidArgument: from: .*finite"),
        ("wait_until", {"robot": 7, "condition": "seen", "timeout_s": 1e9}, "InvalidArgument: timeout_s"),
        ("draw_marker", {**SPOT, "x": "NaN", "y": 0}, "InvalidArgument: x: .*finite"),
        ("draw_marker", {**SPOT, "x": 0, "y": "Infinity"}, "InvalidArgument: y: .*finite"),
        ("draw_marker", {**SPOT, "x": 0, "y": 0, "color": "reddish"}, "InvalidArgument: color: .*reddish"),
        ("draw_marker", {**SPOT, "layer": " ", "x": 0, "y": 0}, "InvalidArgument: layer: is blank"),
        ("draw_path", {**SPOT, "points": []}, "InvalidArgument: points: .*at least 2"),
        ("draw_polygon", {**SPOT, "points": [[0, 0], [1, 1], [2, 2]]}, "InvalidArgument: .*no area"),
        ("draw_circle", {**SPOT, "center_x": 0, "center_y": 0, "radius_cm": 0}, "InvalidArgument: radius_cm"),
        ("draw_circle", {**SPOT, "center_x": 0, "center_y": 0, "radius_cm": 9e3}, "InvalidArgument: .*9000"),
        ("draw_text", {**SPOT, "x": 0, "y": 0, "text": ""}, "InvalidArgument: text: is blank"),
        ("clear_layer", {**TABLE, "layer": ""}, "InvalidArgument: layer: is blank"),
        ("clear_layer", {**TABLE, "layer": "plan\0x"}, "InvalidArgument: layer"),
        ("remove_annotation", {**SPOT, "id": None}, "InvalidArgument: id"),
        ("register_tag", {"family": "aruco", "number": 30, "name": "a/b"}, "InvalidArgument: .*a/b"),
        ("register_tag", {"family": "aruco", "number": 30, "mount_z": "NaN"}, "InvalidArgument: mount_z"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(agent, tool, arguments, pattern):
    agent.call("draw_marker", **SPOT, x=1, y=2)
    before = state_of(agent)
    assert re.match(pattern, failure(agent, tool, **arguments))
    assert state_of(agent) == before


def test_pictures_inline_and_as_files(agent):
    block = agent.call("get_frame", encoding="png", max_width=320)
    picture = Image.open(io.BytesIO(base64.b64decode(block.data)))
    assert (block.mime_type, picture.format, picture.size) == ("image/png", "PNG", (320, 200))
    path = Path(agent.call("get_frame", camera="field-cam", format="file").text)
    assert path.parent.name.startswith("aprilcam-mcp-") and path.parent.stat().st_mode & 0o077 == 0
    assert Image.open(path).size == (1280, 800)
    shutil.rmtree(path.parent)


@pytest.mark.parametrize(("tool", "kind"), [("get_frame", "frame_throttled"), ("get_events", "rate_limited")])
def test_a_burst_is_throttled_for_that_agent_alone(agent, reader, tool, kind):
    def refusals():
        burst = [agent.begin(tool) for _ in range(45)]
        return [call.result().content[0].text for call in burst if call.result().is_error]

    assert re.match(f"{kind}: .*retry in", eventually(refusals)[0])
    assert not reader.result(tool).is_error
    eventually(lambda: not agent.result(tool).is_error)


def test_a_second_clip_must_wait(agent):
    outcomes = [agent.result("export_clip", seconds=1) for _ in range(2)]
    assert any(result.content[0].text.startswith("clip_rate_limited: ") for result in outcomes)


def test_two_agents_share_drawings_and_their_expiry(agent, reader):
    agent.call("clear_layer", **TABLE)
    agent.call(
        "draw_path", **TABLE, layer="Zoë's <plan>", id=1, points="[[0.1, 0], [30.7, -25]]", color="teal"
    )
    seen = reader.call("list_annotations", **TABLE)
    assert seen["annotations"] == [
        {
            "layer": "Zoë's <plan>",
            "id": "1",
            "shape": {"type": "path", "points": [[0.1, 0], [30.7, -25]]},
            "style": {"color": "teal", "line_width": None},
            "ttl_seconds": None,
            "keep": False,
        }
    ]
    measured = reader.call("measure", **{"from": {"x": 0.7, "y": -25}, "to": "Zoë's <plan>/1"})
    assert (measured["distance_cm"], measured["bearing_rad"]) == (30, 0)
    agent.call("draw_marker", **SPOT, x=math.pi, y=0, ttl_seconds=0.2)
    expired = {**seen, "revision": seen["revision"] + 2}
    eventually(lambda: reader.call("list_annotations", **TABLE) == expired)
    assert agent.call("list_annotations", **TABLE) == expired


def test_read_only_is_enforced(agent, reader):
    before = state_of(agent)
    for name, arguments in sample_calls(agent):
        assert (name in reader.tools) == agent.tools[name].annotations.read_only_hint
        if name not in reader.tools:
            assert failure(reader, name, **arguments).startswith("read_only: ")
    assert state_of(agent) == before


def test_the_daemon_argument_comes_first(agent, sandbox):
    with pytest.raises(ToolFailed, match=f"ConnectionFailed: .*{sandbox.target}"):
        agent.call("list_cameras", daemon=sandbox.target)
    assert agent.call("list_cameras", daemon=None)


def test_resources(reader):
    def read(uri):
        return json.loads(reader.portal.call(reader.client.read_resource, uri).contents[0].text)

    assert read("aprilcam://snapshot")["health"]["running"]
    (event,) = read("aprilcam://events?since=1&types=annotation_changed,stall&limit=1")["events"]
    assert event["type"] == "annotation_changed" and event["payload"]["action"] == "drawn"
    for wrong, cause in [("aprilcam://events?limit=0", "limit"), ("aprilcam://x", "aprilcam://snapshot")]:
        with pytest.raises(MCPError, match=cause):
            read(wrong)


def test_waiting_calls_block_no_other(agent):
    never = {"robot": "apriltag_7", "condition": "arrived", "target": [500, 500]}
    waits = [agent.begin("wait_until", **never, timeout_s=120) for _ in range(45)]
    waited = agent.call("wait_until", **never, timeout_s=0.2)
    assert (waited["met"], waited["timed_out"]) == (False, True) and waited["distance_cm"] > 500
    assert agent.call("list_cameras")[0]["name"] == "field-cam"
    assert all(wait.cancel() for wait in waits)

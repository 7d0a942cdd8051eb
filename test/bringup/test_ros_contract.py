"""What any ROS 2 package does: namespaces, remapping, parameters, QoS overrides, /rosout and /clock."""

import asyncio
import signal
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_package_prefix
from geometry_msgs.msg import PoseStamped
from mcp import ClientSession, StdioServerParameters, stdio_client
from rcl_interfaces.msg import Log
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from aprilcam import msg
from aprilcam.bringup.parameters import PARAMETERS
from aprilcam.bringup.registry import gateway_address
from aprilcam.client import Client
from aprilcam.ros.convert import to_seconds, to_time
from harness import Daemon, eventually

PROGRAMS = Path(get_package_prefix("aprilcam"), "lib", "aprilcam")
PARAMETER_FILE = Path(__file__).parents[2] / "config" / "parameters.yaml"
ROSOUT = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SIM = ("-p", "source:=sim")


@contextmanager
def ros_run(sandbox, executable, *ros_arguments):
    command = [PROGRAMS / executable, "--ros-args", *ros_arguments]
    with subprocess.Popen(command, env=sandbox.env) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def answer(future):
    eventually(future.done)
    return future.result()


def parameters_of(sandbox, node):
    client = AsyncParameterClient(sandbox.node, node)
    assert client.wait_for_services(60)
    return client


@pytest.fixture(scope="module")
def two_fields(tmp_path_factory):
    """A daemon in the default namespace, and on its domain a second field, run node by node."""
    common = ("-r", "__ns:=/table2", "--params-file", PARAMETER_FILE, *SIM)
    (folder := tmp_path_factory.mktemp("two")).joinpath("field.yaml").write_text(
        yaml.dump({"/**/field": {"ros__parameters": {
            "world_frame": "table2_map",
            "camera_height_cm": 127,
            "qos_overrides./table2/robots/apriltag_8/pose.publisher.reliability": "best_effort",
        }}})
    )  # fmt: skip
    own = ("--params-file", folder / "field.yaml", "-r", "robots/apriltag_7/pose:=/rover/pose")
    with closing(Daemon(folder)) as daemon, ExitStack() as nodes:
        daemon.start("--source", "sim", "--no-web")
        nodes.enter_context(ros_run(daemon, "field_node", *common, *own))
        for executable in ("camera_node", "journal_node"):
            nodes.enter_context(ros_run(daemon, executable, *common))
        nodes.enter_context(ros_run(daemon, "web_node", "-r", "__ns:=/table2", *SIM, "-p", "web_port:=0"))
        daemon.second = nodes.enter_context(Client(f"{daemon.target}/table2"))
        eventually(lambda: any(robot.seen for robot in daemon.second.list_robots()), timeout=90)
        yield daemon


def test_two_fields_on_one_domain_share_no_topic_frame_or_state(two_fields):
    first = two_fields.collect(PoseStamped, "/aprilcam/robots/apriltag_9/pose")
    second = two_fields.collect(PoseStamped, "/table2/robots/apriltag_9/pose")
    transforms = two_fields.collect(TFMessage, "/tf")

    def links():
        return {(t.header.frame_id, t.child_frame_id) for each in transforms[:] for t in each.transforms}

    eventually(lambda: first and second)
    assert (first[0].header.frame_id, second[0].header.frame_id) == ("map", "table2_map")
    eventually(lambda: links() >= {("map", "aprilcam/apriltag_9"), ("table2_map", "table2/apriltag_9")})
    assert len({child for _, child in links()}) == len(links())

    two_fields.second.register_tag("apriltag", 30, name="only-here")
    assert all(mount.params.name != "only-here" for mount in two_fields.client.list_tag_parameters())
    assert "only-here" in (two_fields.state_dir / "namespaces/table2/sim/mounts/robots.json").read_text()
    eventually(lambda: two_fields.second.get_events(types="mount_changed").events)
    assert not two_fields.client.get_events(types="mount_changed").events


def test_commands_take_a_namespace(two_fields):
    two_fields.second.draw_marker("table-1", "notes", "second-only", 0, 0)
    assert "second-only" in two_fields.cli("playfield", "annotations", "--namespace", "table2").stdout
    assert "second-only" not in two_fields.cli("playfield", "annotations").stdout
    address = gateway_address(two_fields.domain, "/table2", wait_s=30)
    assert two_fields.cli("view", "--namespace", "/table2").stdout == f"{address}\n"
    assert "already running as /table2" in two_fields.cli("daemon", "start", "--namespace", "table2").stderr


def test_a_topic_is_remapped_and_its_qos_overridden(two_fields):
    remapped = two_fields.collect(PoseStamped, "/rover/pose")
    eventually(lambda: remapped)
    assert not two_fields.node.count_publishers("/table2/robots/apriltag_7/pose")

    def reliability(robot):
        topic = f"/table2/robots/{robot}/pose"
        (offer,) = eventually(lambda: two_fields.node.get_publishers_info_by_topic(topic))
        return offer.qos_profile.reliability

    assert reliability("apriltag_8") == ReliabilityPolicy.BEST_EFFORT
    assert reliability("apriltag_9") == ReliabilityPolicy.RELIABLE


@pytest.mark.parametrize("name", ["camera", "field", "journal", "web"])
def test_each_parameter_is_listed_described_and_in_the_example_file(two_fields, name):
    client = parameters_of(two_fields, f"/table2/{name}")
    expected = {*PARAMETERS[f"{name}_node"], "use_sim_time"}
    assert expected <= set(answer(client.list_parameters()).result.names)
    assert all(one.description for one in answer(client.describe_parameters(list(expected))).descriptors)
    blocks = yaml.safe_load(PARAMETER_FILE.read_text())
    shown = blocks["/**"]["ros__parameters"] | blocks.get(f"/**/{name}", {}).get("ros__parameters", {})
    assert shown.keys() == expected


def test_a_parameter_holds_what_is_in_force_and_refuses_a_change_that_would_do_nothing(two_fields):
    client = parameters_of(two_fields, "/table2/field")
    values = answer(client.get_parameters(["world_frame", "camera_height_cm"])).values
    assert list(map(parameter_value_to_python, values)) == ["table2_map", 127.0]
    (result,) = answer(client.set_parameters([Parameter("world_frame", value="other")])).results
    assert not result.successful


def test_mcp_node_serves_its_own_namespace(two_fields):
    two_fields.second.draw_marker("table-1", "agents", "seen-by-mcp", 0, 0)
    arguments = ["--ros-args", "-r", "__ns:=/table2", "-p", "read_only:=true"]
    server = StdioServerParameters(command=str(PROGRAMS / "mcp_node"), args=arguments, env=two_fields.env)

    async def ask():
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = [tool.name for tool in (await session.list_tools()).tools]
            return tools, await session.call_tool("list_annotations", {"playfield": "table-1"})

    tools, drawn = asyncio.run(ask())
    assert "draw_marker" not in tools and "seen-by-mcp" in drawn.content[0].text


def test_malformed_messages_are_dropped_with_one_warning_on_rosout(two_fields):
    logs = two_fields.collect(Log, "/rosout", ROSOUT)
    whole = {"camera": "field-cam", "width": 1280, "height": 800, "numbers": [7], "sigmas": [0.1]}
    corners = [100.0, 100.0, 130.0, 100.0, 130.0, 130.0, 100.0, 130.0]
    not_utf8 = serialize_message(msg.CameraStatus(name="zzzz")).replace(b"zzzz", b"\xff\xfe\xfd\xfc")
    bad = {
        "packed_detections": [
            msg.PackedDetections(**whole, families=[0], corners=[1.0, 2.0, 3.0]),
            msg.PackedDetections(**whole, families=[9], corners=corners),
            msg.PackedDetections(**whole, families=[0], corners=[float("nan")] * 8),
        ],
        "camera_status": [msg.CameraStatus(name="x", state="odd", lens_json="{"), not_utf8],
        "robot_states": [msg.RobotStates(playfield="table-1", names=["a"], positions=[1.0])],
    }
    pids = two_fields.pids()
    for topic, messages in bad.items():
        publisher = two_fields.node.create_publisher(type(messages[0]), f"/aprilcam/{topic}", 10)

        eventually(
            lambda p=publisher: (
                p.get_subscription_count() == two_fields.node.count_subscribers(p.topic_name) > 0
            )
        )
        for message in messages:
            publisher.publish(message)

    def warned(node, topic):
        return [one for one in logs[:] if one.name == f"aprilcam.{node}" and f"on {topic}" in one.msg]

    eventually(lambda: warned("field", "camera_status") and warned("journal", "robot_states"))
    assert [one.level for one in eventually(lambda: warned("field", "packed_detections"))] == [Log.WARN]
    seen_at = two_fields.client.get_tags("field-cam").timestamp
    eventually(lambda: two_fields.client.get_tags("field-cam").timestamp > seen_at + 0.5)
    assert two_fields.pids() == pids


def test_a_password_stays_out_of_the_parameters(sandbox):
    source = "rtsp://me:secret@127.0.0.1:1/live"
    with ros_run(sandbox, "camera_node", "-p", f"source:={source}"):
        client = parameters_of(sandbox, "/aprilcam/camera")
        (shown,) = answer(client.get_parameters(["source"])).values
    assert parameter_value_to_python(shown) == ["rtsp://***@127.0.0.1:1/live"]


def test_a_bad_parameter_gets_one_line(sandbox):
    command = [PROGRAMS / "field_node", "--ros-args", "-p", "camera_height_cm:=-3"]
    refused = subprocess.run(command, env=sandbox.env, capture_output=True, text=True, timeout=60)
    assert (refused.returncode, refused.stderr) == (
        1,
        "aprilcam: height_cm: should be greater than 0, not -3.0\n",
    )


def test_ages_expiry_and_the_journal_follow_the_clock_topic(sandbox):
    now, ended = [1000.0], threading.Event()
    publisher = sandbox.node.create_publisher(Clock, "/clock", 1)

    def tick():
        while not ended.wait(0.02):
            publisher.publish(Clock(clock=to_time(now[0])))

    with ExitStack() as stack:
        threading.Thread(target=tick, daemon=True).start()
        stack.callback(ended.set)
        sim_time = (*SIM, "-p", "use_sim_time:=true")
        stack.enter_context(ros_run(sandbox, "field_node", *sim_time))
        stack.enter_context(ros_run(sandbox, "journal_node", *sim_time))
        camera = stack.enter_context(ros_run(sandbox, "camera_node", *sim_time))
        client, poses = sandbox.client, sandbox.collect(PoseStamped, "/aprilcam/robots/apriltag_7/pose")

        def advance_until(condition):
            def step():
                now[0] += 0.05
                return condition()

            return eventually(step, timeout=90)

        advance_until(lambda: poses and poses[-1].header.stamp.sec)  # 0 until /clock is heard
        assert 1000 <= to_seconds(poses[-1].header.stamp) <= now[0]

        # While the clock stands, nothing expires, however long that takes.
        eventually(lambda: client.get_tags("field-cam").timestamp == pytest.approx(now[0], abs=1e-4))
        client.draw_marker("table-1", "notes", "brief", 0, 0, ttl_seconds=0.01)
        (drawn,) = eventually(lambda: client.get_events(types="annotation_changed").events)
        assert drawn.timestamp == pytest.approx(now[0], abs=1e-4)
        assert client.list_annotations("table-1").annotations

        camera.send_signal(signal.SIGSTOP)
        stack.callback(camera.send_signal, signal.SIGCONT)
        now[0] += 500
        eventually(lambda: client.get_tag("field-cam", "apriltag", 7).age_s == pytest.approx(500, abs=0.2))
        assert client.list_robots()[0].age_s == pytest.approx(500, abs=0.2)
        eventually(lambda: not client.list_annotations("table-1").annotations)
        assert not [event for event in client.get_events(limit=500).events if event.timestamp > now[0] + 1e-6]

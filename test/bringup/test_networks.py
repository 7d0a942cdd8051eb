import asyncio
import json
import sys
import time

import pytest
from mcp import Client, StdioServerParameters

from aprilcam.bringup.network import PROFILE_VARIABLES, ros_environment
from aprilcam.errors import DaemonFailed
from support.hosts import Network, Reader, picture_of, table_in

POSE_7, POSE_8 = "robots/apriltag_7/pose", "robots/apriltag_8/pose"
NO_SERVER = "127.0.0.1:11811"  # in a host's own namespace, where nothing listens

SOCKET_CHECK = """
import rclpy
from aprilcam.bringup.network import refuse_open_sockets
rclpy.init()
node = rclpy.create_node("checked")
refuse_open_sockets()
"""

# As a command of ours does: this machine first, then another host.
ROAMING_CLIENT = """
import os, queue, sys, psutil, aprilcam
from aprilcam.bringup.network import client_environment
from geometry_msgs.msg import PoseStamped
os.environ.update(client_environment())
def addresses():
    return {socket.laddr.ip for socket in psutil.Process().net_connections()}
with aprilcam.connect() as here:
    here.subscribe(PoseStamped, "/unused", print, 1)
    assert addresses() == {"127.0.0.1"}, addresses()
    with aprilcam.connect(sys.argv[1]) as there:
        poses = queue.Queue()
        there.subscribe(PoseStamped, sys.argv[2], poses.put, 1)
        poses.get(timeout=60)
with aprilcam.connect() as again:
    again.subscribe(PoseStamped, "/unused", print, 1)
    assert addresses() == {"127.0.0.1"}, addresses()
"""


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as made:
        yield made


@pytest.mark.parametrize(
    "inherited",
    [
        {},
        {"ROS_LOCALHOST_ONLY": "1"},
        {"ROS_DISCOVERY_SERVER": NO_SERVER, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
    ],
    ids=["no settings", "localhost only", "no discovery server"],
)
def test_only_this_machine_sees_the_poses(network, tmp_path, inherited):
    field, stranger = network.add("field"), network.add("stranger")
    remote = Reader(stranger, POSE_7, ROS_STATIC_PEERS=field.address)
    field.start_daemon("--source", picture_of(7, tmp_path), "--playfield", table_in(tmp_path), **inherited)
    assert field.listening_addresses() == {"127.0.0.1"}
    field.run(sys.executable, "-c", "import aprilcam; assert aprilcam.connect().list_cameras()", **inherited)
    Reader(field, POSE_7).await_more(POSE_7, 60)
    assert not remote.heard


def test_a_client_names_the_discovery_server_through_which_it_finds_nothing(network):
    field = network.add("field")
    with pytest.raises(AssertionError, match=f"through ROS_DISCOVERY_SERVER={NO_SERVER}"):
        field.aprilcam("camera", "list", "-d", field.address, ROS_DISCOVERY_SERVER=NO_SERVER)


def test_a_profile_that_does_not_load_stops_a_local_process(network, tmp_path):
    (tmp_path / "broken.xml").write_text("<dds>")
    environment = ros_environment() | dict.fromkeys(PROFILE_VARIABLES, str(tmp_path / "broken.xml"))
    with pytest.raises(AssertionError, match="would be open to the network"):
        network.add("field").run(sys.executable, "-c", SOCKET_CHECK, **environment)


@pytest.mark.parametrize("middleware", ["rmw_cyclonedds_cpp", "rmw_zenoh_cpp"])
def test_other_middleware_is_refused_unless_the_network_is_asked_for(monkeypatch, middleware):
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    with pytest.raises(DaemonFailed, match=f"{middleware} cannot keep the poses on this machine"):
        ros_environment("local")
    assert ros_environment("lan")["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "SUBNET"


def test_humble_is_refused(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    with pytest.raises(DaemonFailed, match="Jazzy or later"):
        ros_environment("lan")


def test_four_hosts_and_one_of_them_cut_off(network, tmp_path):
    field, north, robot = network.add("field"), network.add("north"), network.add("robot")
    south = network.add("south", multicast=False)
    table, camera = table_in(tmp_path), ("--network", "lan", "--role", "camera", "--camera")
    field.start_daemon(
        "--network", "lan", "--role", "field", "--playfield", table, "--no-web", "--no-allow-clip"
    )
    north.start_daemon(*camera, "north", "--source", picture_of(7, tmp_path))
    south.start_daemon(*camera, "south", "--source", picture_of(8, tmp_path), "--peer", field.address)
    reader = Reader(robot, POSE_7, POSE_8)
    reader.await_more(POSE_7)
    reader.await_more(POSE_8)
    robot.run(sys.executable, "-c", ROAMING_CLIENT, field.address, f"/aprilcam/{POSE_7}")

    async def an_agent_sees_north_lost():
        command, *arguments = robot.command(sys.executable, "-m", "aprilcam", "mcp")
        async with Client(StdioServerParameters(command=command, args=arguments, env=robot.env)) as agent:
            assert "ConnectionFailed" in (await agent.call_tool("list_cameras", {})).content[0].text
            usable = None
            while usable != {"north": False, "south": True}:
                answer = await agent.call_tool("list_cameras", {"daemon": field.address})
                if not answer.is_error:
                    usable = {one["name"]: one["usable"] for one in json.loads(answer.content[0].text)}
                await asyncio.sleep(0.1)

    network.cut(north)
    cut_at = time.time()
    asyncio.run(asyncio.wait_for(an_agent_sees_north_lost(), 60))
    reader.await_more(POSE_8, 150)  # frames enough for the field to forget north's participant
    assert reader.heard[POSE_7][-1][0] < cut_at
    network.connect(north)
    reader.await_more(POSE_7)

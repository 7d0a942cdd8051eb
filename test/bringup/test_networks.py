import asyncio
import json
import sys
import threading
import time
from collections import defaultdict

import pytest
from hosts import Network
from mcp import Client, StdioServerParameters

from aprilcam.bringup.network import PROFILE_VARIABLES
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.world import World
from harness import eventually

ROBOT = """
import sys, rclpy
from geometry_msgs.msg import PoseStamped
rclpy.init()
node = rclpy.create_node("robot")
for name in sys.argv[1:]:
    topic = f"/aprilcam/robots/{name}/pose"
    node.create_subscription(PoseStamped, topic, lambda _, n=name: print(n, flush=True), 5)
print("listening", flush=True)
rclpy.spin(node)
"""


def listen(host, *robots, **environment):
    """When each robot's poses reach a plain ROS node on that host."""
    process, arrivals = host.spawn(sys.executable, "-c", ROBOT, *robots, **environment), defaultdict(list)
    assert process.stdout.readline() == "listening\n"

    def read():
        for line in process.stdout:
            arrivals[line.strip()].append(time.monotonic())

    threading.Thread(target=read, daemon=True).start()
    return arrivals


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as made:
        yield made


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.json"
    path.write_text(json.dumps(default_playfield().as_data()))
    return path


def picture_of(number, folder):
    world = World(default_playfield(), [tagged_robot(number, height_cm=0, script=parked(number, 15))])
    path = folder / f"{number}.jpg"
    path.write_bytes(Renderer(world, DEFAULT_CAMERA).jpeg())
    return path


def test_by_default_only_this_machine_sees_the_poses(network, table, tmp_path):
    field, stranger = network.add("field"), network.add("stranger")
    field.start_daemon("--source", picture_of(7, tmp_path), "--playfield", table)
    addresses = [line.split()[4] for line in field.run("ss", "-Hlntu").splitlines()]
    assert len(addresses) > 4
    assert all(address.startswith("127.0.0.1:") for address in addresses), addresses
    remote = listen(stranger, "apriltag_7", ROS_STATIC_PEERS=field.address)
    local = listen(field, "apriltag_7")
    eventually(lambda: len(local["apriltag_7"]) > 120)
    assert not remote


def test_a_profile_that_does_not_load_stops_a_local_process(network, tmp_path):
    (tmp_path / "broken.xml").write_text("<dds>")
    host = network.add("field")
    environment = dict.fromkeys(PROFILE_VARIABLES, str(tmp_path / "broken.xml"))
    with pytest.raises(AssertionError, match="would be open to the network"):
        host.run(
            sys.executable, "-m", "aprilcam.ros.nodes.field.process",
            ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT", **environment,
        )  # fmt: skip


def test_four_hosts_and_one_of_them_cut_off(network, table, tmp_path):
    field, north, robot = network.add("field"), network.add("north"), network.add("robot")
    south = network.add("south", multicast=False)
    lan = ("--network", "lan")
    field.start_daemon(*lan, "--role", "field", "--playfield", table, "--no-web", "--no-allow-clip")
    north.start_daemon(*lan, "--role", "camera", "--camera", "north", "--source", picture_of(7, tmp_path))
    south.start_daemon(
        *lan,
        "--role",
        "camera",
        "--camera",
        "south",
        "--source",
        picture_of(8, tmp_path),
        "--peer",
        field.address,
    )
    arrivals = listen(robot, "apriltag_7", "apriltag_8")
    eventually(lambda: arrivals["apriltag_7"] and arrivals["apriltag_8"], timeout=90)

    async def cameras_as_an_agent_sees_them():
        command, *arguments = robot.command(sys.executable, "-m", "aprilcam", "mcp", "-d", field.address)
        async with Client(StdioServerParameters(command=command, args=arguments, env=robot.env)) as agent:
            # Having looked on its own machine first must not keep it from reaching another.
            assert (
                "ConnectionFailed"
                in (await agent.call_tool("list_cameras", {"daemon": "localhost"})).content[0].text
            )
            for _ in range(5):
                if not (answer := await agent.call_tool("list_cameras", {})).is_error:
                    break
            return {camera["name"]: camera["usable"] for camera in json.loads(answer.content[0].text)}

    network.cut(north)
    cut_at = time.monotonic()
    eventually(lambda: time.monotonic() > cut_at + 3)
    assert asyncio.run(cameras_as_an_agent_sees_them()) == {"north": False, "south": True}
    eventually(lambda: time.monotonic() > cut_at + 10)
    network.connect(north)
    joined_at = time.monotonic()
    eventually(lambda: arrivals["apriltag_7"][-1] > joined_at)
    print(f"back after {min(at for at in arrivals['apriltag_7'] if at > joined_at) - joined_at:.2f} s")
    assert not [at for at in arrivals["apriltag_7"] if cut_at + 2 < at < joined_at - 1]
    assert {int(at - cut_at) for at in list(arrivals["apriltag_8"])} >= set(range(10))

"""A real daemon, fed through a topic so that one fault after another can be put in front of it."""

import asyncio
import json
import threading
from array import array
from itertools import cycle

import mcp
import pytest
from aprilcam.msg import CameraStatus
from sensor_msgs.msg import CompressedImage

from aprilcam.cameras.v4l2.discovery import Discovery
from aprilcam.client import Client
from aprilcam.errors import UnknownCamera
from aprilcam.mcp.server import create_server
from aprilcam.ros.graph import STATUS, topic
from aprilcam.sim.camera import camera_over
from aprilcam.sim.documents import plain_playfield
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import Occluder, tagged_robot
from aprilcam.sim.world import World
from harness import eventually, reserve_domain

PLAYFIELD = plain_playfield(60, 40)
CAMERA = camera_over(60, 40, camera_height_cm=80, size=(640, 400))


def shot(camera=CAMERA, robot_cm=5, occluders=(), **imaging):
    world = World(PLAYFIELD, [tagged_robot(7, size_cm=robot_cm, script=parked(14, 8))], occluders)
    return Renderer(world, camera, Imaging(colour=False, **imaging)).jpeg()


@pytest.fixture
def show(sandbox):
    publisher = sandbox.node.create_publisher(CompressedImage, "/stage/image/compressed", 1)
    playing, done = [], threading.Event()

    def play():
        while not done.wait(0.05):
            if playing:
                publisher.publish(CompressedImage(format="jpeg", data=array("B", next(playing[-1]))))

    player = threading.Thread(target=play)
    player.start()
    yield lambda *jpegs: playing.append(cycle(jpegs))
    done.set()
    player.join()


def diagnosed(client, *codes):
    latest = []

    def matches():
        latest[:] = client.doctor().findings
        return sorted(finding.code for finding in latest) == list(codes)

    try:
        eventually(matches, every=0.2)
    except AssertionError as error:
        raise AssertionError(f"expected {codes}, found {latest}") from error
    return latest


def through_mcp(client):
    async def call():
        async with mcp.Client(create_server(client=client)) as agent:
            return await agent.call_tool("doctor", {})

    result = asyncio.run(call())
    assert not result.is_error, result.content
    return result.structured_content


def test_each_staged_fault_gets_its_own_diagnosis_and_a_healthy_field_none(sandbox, show):
    client = sandbox.start("--source", "topic:/stage/image/compressed", "--no-web").client
    (silent,) = diagnosed(client, "silent_topic")
    assert "/stage/image/compressed" in silent.cause
    printed = sandbox.cli("doctor")
    assert printed.returncode == 1 and "FAULT silent_topic (field-cam)" in printed.stdout

    healthy = shot()
    show(healthy)
    diagnosed(client, "no_playfield")
    client.set_playfield(PLAYFIELD.as_data())
    client.set_camera_config({"name": "field-cam", "playfield": PLAYFIELD.name})
    (unknown,) = diagnosed(client, "unknown_height")
    assert "apriltag 7" in unknown.cause and "Nothing is wrong" not in sandbox.cli("doctor").stdout
    client.register_tag("apriltag", 7, mount_z=10)
    (unlocated,) = diagnosed(client, "unlocated_calibration")
    advised = unlocated.fix.split("`")[1].replace(" H", " 80").split()
    assert sandbox.cli(*advised[1:]).returncode == 0
    diagnosed(client)
    assert through_mcp(client)["healthy"]

    client.register_tag("apriltag", 7, size_cm=1.2, mount_z=10)
    show(shot(robot_cm=1.2))
    diagnosed(client, "tags_too_small")
    client.register_tag("apriltag", 7, mount_z=10)
    for code, jpegs in {
        "hidden_marker": [shot(occluders=[Occluder(parked(-30, 20), 10, 10, 1)])],
        "glare": [shot(light=3)],
        "blur": [shot(blur_px=2.2)],
        "stale_calibration": [shot(CAMERA.bumped((shift / 2, 0, 0))) for shift in (1, 2, 3, 4, 3, 2)],
    }.items():
        show(*jpegs)
        diagnosed(client, code)
    show(healthy)
    diagnosed(client)

    with pytest.raises(UnknownCamera, match="field-cam"):
        client.doctor("other-cam")
    domain, reservation = reserve_domain()
    with reservation, Client(f"localhost:{domain}") as astray:
        (elsewhere,) = astray.doctor().findings
    assert elsewhere.code == "other_domain" and str(sandbox.domain) in elsewhere.cause


def test_a_daemon_with_no_camera_and_with_cameras_that_its_hosts_cannot_open(daemon):
    if Discovery().scan().cameras:
        pytest.skip("this machine has a camera")
    running = daemon("--no-web")
    printed = running.cli("doctor", "--json")
    assert printed.returncode == 1
    assert [finding["code"] for finding in json.loads(printed.stdout)["findings"]] == ["no_camera"]

    statuses = running.node.create_publisher(CameraStatus, topic("camera_status"), STATUS)
    states = {"cam-1": "busy", "cam-2": "frozen", "cam-3": "no_permission"}
    running.node.create_timer(
        0.2, lambda: [statuses.publish(CameraStatus(name=name, state=it)) for name, it in states.items()]
    )
    diagnosed(running.client, "busy_device", "frozen_camera", "no_permission")

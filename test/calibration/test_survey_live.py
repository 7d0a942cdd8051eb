"""From an empty state to correct poses, through a real daemon and the command line."""

import json
import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from PIL import Image

from aprilcam.errors import InvalidArgument, NotCalibrated, UnknownRobot
from aprilcam.model.documents import Playfield
from aprilcam.model.measurements import Surveyed
from aprilcam.sim.camera import camera_over
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from harness import eventually
from support.survey_scenes import onto_truth, playfield_at, world_of

RING = [-30 + 20j, 20j, 30 + 20j, 30, 30 - 20j, -20j, -30 - 20j, -30]
TRUTH = playfield_at(RING, 60, 40)
DISTANCE = "aruco:1,aruco:3=60"


def photo(path, dictionary=None):
    world = world_of(TRUTH, [tagged_robot(7, height_cm=9, script=parked(17, 8))])
    world.markers = [replace(tag, dictionary=dictionary) for tag in world.markers]
    camera = camera_over(60, 40, camera_height_cm=80, size=(800, 560), k1=-0.1)
    Image.fromarray(Renderer(world, camera, Imaging(colour=False)).gray()).save(path)
    return path


def succeeds(running, *arguments, **options):
    done = running.cli(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def miss_cm(tags):
    (world,) = (tag["world"] for tag in tags if tag["robot"])
    return math.dist((world["x"], world["y"]), (17, 8))


def test_a_picture_is_surveyed_and_tracked_with_no_height_typed(sandbox, tmp_path):
    picture = photo(tmp_path / "table.png", "6x6_50")
    succeeds(sandbox, "playfield", "survey", picture, "--name", "lab", "--distance", DISTANCE, cwd=tmp_path)
    written = tmp_path / "lab.json"
    data = json.loads(written.read_text())
    assert data["dictionaries"] == {"aruco": "6x6_50"}
    del data["aruco_tags"][1]["x"], data["aruco_tags"][1]["y"]
    written.write_text(json.dumps(data))

    unknown = succeeds(sandbox, "track", picture, "--playfield", written, "--json")
    assert "aruco 2 lies at" in unknown.stderr and "height of apriltag 7 is not known" in unknown.stderr
    stated_cm = float(unknown.stderr.partition("it may be ")[2].split()[0])
    assert 1 < miss_cm(json.loads(unknown.stdout)["tags"]) < stated_cm
    succeeds(sandbox, "tags", "generate", "7", "-o", tmp_path / "robots.pdf")
    printed = succeeds(sandbox, "track", picture, "--playfield", written, "--json")
    assert miss_cm(json.loads(printed.stdout)["tags"]) < 0.15 and "not known" not in printed.stderr


def test_a_running_camera_surveys_its_field_and_mends_it(sandbox, tmp_path):
    client = sandbox.start("--source", photo(tmp_path / "table.png", "5x5_50"), "--no-web").client
    eventually(lambda: client.get_tags("field-cam").tags)
    with pytest.raises(NotCalibrated, match="needs 3 markers"):
        client.survey_playfield("lab", marker_size_cm=4.6, duration_s=0.5)
    done = succeeds(sandbox, "playfield", "survey", "--name", "lab", "--distance", DISTANCE, "--json")
    assert onto_truth(Surveyed.model_validate_json(done.stdout), TRUTH)[2] < 0.1

    def robot_is_right():
        tags = client.get_tags("field-cam").model_dump()["tags"]
        return (
            all(tag["world"] for tag in tags)
            and sum(bool(tag["robot"]) for tag in tags) == 1
            and miss_cm(tags) < 0.15
        )

    eventually(
        lambda: [finding.code for finding in client.doctor().findings] == ["unknown_height"], every=0.5
    )
    succeeds(sandbox, "tags", "generate", "7", "-o", tmp_path / "robots.pdf")
    eventually(robot_is_right)
    eventually(lambda: client.doctor().healthy, every=0.5)

    report = succeeds(sandbox, "accuracy", "--seconds", 1, "--map", tmp_path / "map.png")
    assert "one overhead camera (800 x 560 pixels" in report.stdout and "consistency only" in report.stdout
    assert Image.open(tmp_path / "map.png").width > 600

    data = client.get_playfield("lab")
    data["aruco_tags"][3]["y"] += 3
    client.set_playfield(data)
    eventually(lambda: "playfield adopt" in (client.list_cameras()[0].calibration_detail or ""))
    (adopted,) = client.adopt_markers().markers
    assert (adopted.tag, adopted.moved_cm) == (("aruco", 4), pytest.approx(3, abs=0.1))
    eventually(robot_is_right)

    data = client.get_playfield("lab")
    data["aruco_tags"][2:] = [{"id": entry["id"]} for entry in data["aruco_tags"][2:]]
    client.set_playfield(data)
    eventually(lambda: not Playfield.parse(client.get_playfield("lab")).unplaced)
    eventually(robot_is_right)

    sandbox.stop()
    sandbox.start()
    eventually(robot_is_right)


def test_a_driven_robot_s_mount_is_found_and_the_rig_is_measured(sim_daemon):
    client = sim_daemon.client
    with pytest.raises(UnknownRobot):
        client.calibrate_mount("nobody")
    with pytest.raises(InvalidArgument, match="field marker"):
        client.calibrate_mount("aruco:1")
    succeeds(sim_daemon, "tags", "mount", "7-8", "--mount-x", 3, "--mount-yaw-rad", 0.35)
    publisher = sim_daemon.node.create_publisher(Twist, "robots/apriltag_7/cmd_vel", 1)
    done = threading.Event()

    def drive():
        """Spins until the robot faces the centre, after a whole turn at least; then drives, and so on."""
        turned, yaw, twist, legs = 0.0, None, Twist(), 0
        while not done.wait(0.05):
            if not (tag := client.get_tag("field-cam", "apriltag", 7)) or not tag.world:
                continue
            corners = np.array([complex(corner.x, corner.y) for corner in tag.world_corners])
            facing = corners[0] - corners[3]
            turned, yaw = turned + abs(np.angle(facing / (yaw or facing))), facing
            if not legs and turned > 7 and abs(np.angle(-corners.mean() / facing)) < 0.4:
                turned, legs = 0.0, 40
            legs = max(legs - 1, 0)
            twist.linear.x, twist.angular.z = (0.2, 0.0) if legs else (0.0, 3.0)
            publisher.publish(twist)

    driver = threading.Thread(target=drive)
    driver.start()
    try:
        succeeds(sim_daemon, "tags", "calibrate", "7", "--seconds", 90)
    finally:
        done.set()
        driver.join()
    mounts = {each.tag.number: each.params for each in client.list_tag_parameters()}
    assert math.hypot(mounts[7].mount_x, mounts[7].mount_y) < 0.05
    assert abs(mounts[7].mount_yaw_rad) < math.radians(0.3)
    assert (mounts[7].mount_z, mounts[8].mount_x) == (11.8, 3)

    measured = client.measure_accuracy(duration_s=2)
    (camera,) = measured.cameras
    assert 0 < camera.jitter_cm < 0.02 and 0 < camera.latency_s < 1 and 3 < camera.rate_hz < 33
    assert 0 < np.max(measured.error_map.errors_cm) < 0.2

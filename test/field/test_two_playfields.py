"""Two tables under one field: each robot topic has one source, and each playfield keeps its frame."""

import json

import numpy as np
import pytest
from aprilcam.msg import TagArray
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from PIL import Image
from tf2_msgs.msg import TFMessage

from aprilcam.field.camera import CameraReport
from aprilcam.field.configs import Configs
from aprilcam.field.field import Field
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.robot_sources import RobotSources, TagConflict
from aprilcam.model.options import CameraOption, FieldOptions
from aprilcam.model.robot_states import RobotStates
from aprilcam.poses import FusedFrame
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.world import World
from harness import eventually

FRAMES = {"west": "map", "east": "map_east"}
SHARED_TAG_X_CM = {"west": -20, "east": 25}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))
    return path


def test_a_shared_tag_has_one_source_and_relinking_moves_no_frame(sandbox, tmp_path):
    arguments = []
    for own_tag, (name, x) in enumerate(SHARED_TAG_X_CM.items(), 8):
        table = plain_playfield(name=name)
        robots = [tagged_robot(7, script=parked(x, 15)), tagged_robot(own_tag, script=parked(x, -15))]
        Image.fromarray(Renderer(World(table, robots), DEFAULT_CAMERA).gray()).save(tmp_path / f"{name}.png")
        write(sandbox.config_dir / "playfields" / f"{name}.json", table.as_data())
        write(sandbox.config_dir / "cameras" / f"{name}.json", {"name": f"{name}-cam", "playfield": name})
        arguments += ["--source", tmp_path / f"{name}.png", "--camera", f"{name}-cam"]
    client = sandbox.start(*arguments).client
    poses = sandbox.collect(PoseStamped, "/aprilcam/robots/apriltag_7/pose")
    odometry = sandbox.collect(Odometry, "/aprilcam/robots/apriltag_7/odom")
    transforms = sandbox.collect(TFMessage, "/tf")
    diagnostics = sandbox.collect(DiagnosticArray, "/diagnostics")

    (conflict,) = eventually(lambda: client.get_events(types="tag_conflict").events, timeout=90)
    assert conflict.payload["robot"] == "apriltag_7"
    source, seen = conflict.payload["playfield"], len(poses)
    eventually(lambda: len(poses) > seen + 30 and len(odometry) > 30 and len(transforms) > 60)
    assert {message.header.frame_id for message in poses + odometry} == {FRAMES[source]}
    assert {pose.pose.position.x > 0 for pose in poses} == {SHARED_TAG_X_CM[source] > 0}
    assert {(each.header.frame_id, each.child_frame_id) for tf in transforms for each in tf.transforms} == {
        (FRAMES[source], "aprilcam/apriltag_7"),
        ("map", "aprilcam/apriltag_8"),
        ("map_east", "aprilcam/apriltag_9"),
    }
    diagnostics.clear()
    statuses = {status.name: status for status in eventually(lambda: diagnostics)[-1].status}
    for name in FRAMES:
        assert statuses[f"aprilcam: playfield {name}"].level == DiagnosticStatus.WARN
        assert "apriltag_7 is on both" in statuses[f"aprilcam: playfield {name}"].message
    (finding,) = [finding for finding in client.doctor().findings if finding.code == "duplicate_tag"]
    assert "apriltag_7 is on east and west" in finding.cause

    east = sandbox.collect(TagArray, "/aprilcam/playfields/east/tags")
    assert client.list_cameras()[0].name == "west-cam"
    client.set_camera_config({"name": "west-cam", "playfield": "east"})
    client.save_camera_config("west-cam")
    for restart in (False, True):
        if restart:
            sandbox.stop()
            sandbox.start()
        east.clear()
        eventually(lambda: len(east) > 5, timeout=60)
        assert {message.header.frame_id for message in east} == {"map_east"}


def world_playfield_after_start(folder, playfield, *cameras, link=None):
    path = write(folder / "table.json", plain_playfield(name=playfield).as_data())
    options = FieldOptions(cameras=[CameraOption(source="auto")], playfield=path)
    field = Field(options, folder / "state", folder / "config")
    for camera in cameras:
        field.hear(CameraReport(name=camera, state="ok"))
    if link:
        Configs(field).set_playfield(plain_playfield(name=link).as_data())
        Configs(field).set_camera_config({"name": cameras[0], "playfield": link})
        Configs(field).save_camera_config(cameras[0])
    return field.snapshot().world_playfield


def test_map_passes_on_only_when_arguments_replace_the_table_of_every_camera(tmp_path):
    assert world_playfield_after_start(tmp_path, "old", "one", "two") == "old"
    assert world_playfield_after_start(tmp_path, "new", "one", "two") == "new"
    assert world_playfield_after_start(tmp_path, "annex", "one") == "new"


def test_relinking_the_only_camera_leaves_map_where_it_was(tmp_path):
    assert world_playfield_after_start(tmp_path, "first", "one", link="annex") == "first"
    assert world_playfield_after_start(tmp_path, "first", "one") == "first"


def states_of(robot):
    pair, one = np.zeros((1, 2)), np.zeros(1)
    return RobotStates(0.0, [robot], pair, one, pair, one, np.zeros((1, 3, 3)), pair, [])


class Tables:
    def __init__(self):
        self.now, self.conflicts = 0.0, []
        self.sources = RobotSources(lambda: self.now, self.conflicts.append)

    def show(self, seconds, *playfields, robot="ada"):
        """Shows the robot on each playfield at 10 Hz. Returns the playfields that published it."""
        states, published = states_of(robot), set()
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            for playfield in playfields:
                (kept,) = self.sources.select(playfield, FusedFrame(states, [states], 0, [])).captured
                assert len(kept.names) == len(kept.positions) == len(kept.covariances)
                published |= {playfield} if kept.names else set()
        return published


@pytest.fixture
def tables():
    return Tables()


def test_a_robot_carried_to_another_table_is_no_conflict(tables):
    assert tables.show(1, "west") == {"west"}
    assert tables.show(1.8, "east") == set()
    assert tables.show(1, "east") == {"east"}
    assert not tables.conflicts


def test_covering_one_of_two_copies_does_not_switch_to_the_other(tables):
    assert tables.show(30, "west", "east") == {"west"}
    assert tables.show(9, "east") == set()
    assert tables.conflicts == tables.sources.conflicts() == [TagConflict("ada", "west", "east")]
    assert tables.show(2, "east") == {"east"}
    assert not tables.sources.conflicts()


def test_of_ids_that_come_and_go_only_the_latest_are_kept(tables):
    sightings, names = Sightings(lambda: tables.now), [f"apriltag_{number}" for number in range(500)]
    for robot in ["ada", *names, "ada"]:
        tables.show(0.1, "west", robot=robot)
        sightings.add("west", states_of(robot))
    tables.show(25, "west")
    sightings.add("west", states_of("ada"))
    assert sightings.names("west") == {"ada", *names[-200:]}
    assert [name for name in names if tables.sources.playfield_of(name)] == names[-200:]
    assert sightings.robot("west", names[-200]).world and sightings.robot("west", "ada").seen

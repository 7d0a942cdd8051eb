import json
import math
import os
import signal

import numpy as np
import pytest
from ament_index_python import get_package_prefix
from apriltag_node import Library, install
from camera_table import CAMERA, PLAYFIELD, ROBOT, Watcher, error_mm, pictures, playfield_file

from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.planning import make_plan
from aprilcam.cameras import jpeg
from aprilcam.cameras.apriltag_ros import our_corners
from aprilcam.cameras.apriltag_ros_files import read_parameters
from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.model.options import CameraOption
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.truth import true_tags
from aprilcam.sim.world import World
from harness import eventually

PARAMETERS = "/**:\n  ros__parameters:\n    size: 0.05\n    tag:\n      ids: [7]\n      frames: [rover]\n"


def test_the_librarys_corners_become_ours_at_every_yaw():
    places = [(x, y) for x in (-30, -20, -10, 10, 20, 30) for y in (-12, 12)]
    robots = [
        tagged_robot(2 + n, script=parked(*at, n * math.tau / 12), height_cm=0) for n, at in enumerate(places)
    ]
    world = World(PLAYFIELD, robots)
    truth = {tag.id.number: tag.corners for tag in true_tags(world, CAMERA) if tag.id.family == "apriltag"}
    found = Library().detect(Renderer(world, CAMERA).gray())
    errors = our_corners(np.array([tag.corners for tag in found])) - [truth[tag.tag_id] for tag in found]
    assert len(found) == 13
    assert np.abs(errors).max() < 0.6 and np.abs(errors.mean(axis=(0, 1))).max() < 0.05


def test_a_daemon_launches_it_takes_its_detections_and_imports_its_tags(sandbox, tmp_path):
    (tmp_path / "frame.jpg").write_bytes(jpeg.encode(pictures()[0]))
    # Last, so that the real package is used where there is one.
    sandbox.env["AMENT_PREFIX_PATH"] += f":{install(tmp_path)}"
    table = ("--playfield", playfield_file(tmp_path), "--no-web")
    sandbox.start("--source", tmp_path / "frame.jpg", "--detector", "apriltag_ros", *table)
    watcher, client = Watcher(sandbox), sandbox.client
    assert max(map(error_mm, watcher.fresh_poses())) < 1
    assert abs(client.get_tag("field-cam", "apriltag", 7).yaw_rad - ROBOT[2]) < math.radians(0.5)

    client.register_tag("apriltag", 7, mount_x=3)
    (tmp_path / "tags.yaml").write_text(PARAMETERS)
    imported = sandbox.cli("tags", "import", tmp_path / "tags.yaml", "--json")
    assert json.loads(imported.stdout)["robots"][0]["name"] == "rover"
    (mount,) = client.list_tag_parameters()
    assert (mount.params.name, mount.params.size_cm, mount.params.mount_x) == ("rover", 5, 3)

    detector = sandbox.pids()["apriltag_ros_field_cam"]
    os.kill(detector, signal.SIGSTOP)
    assert "apriltag_ros publishes nothing" in watcher.status(lambda status: status.state == "silent").detail
    os.kill(detector, signal.SIGCONT)
    eventually(lambda: client.get_tag("field-cam", "apriltag", 7))


def test_it_is_refused_where_it_cannot_run(monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", get_package_prefix("aprilcam"))
    options = DaemonOptions(cameras=[CameraOption(source="auto")], detector="apriltag_ros")
    with pytest.raises(InvalidArgument, match="apt install"):
        make_plan(options)
    with pytest.raises(InvalidArgument, match="allow_frame"):
        make_plan(options.model_copy(update={"allow_frame": False}))


def mounts_in(path):
    return [(mount.number, mount.name, mount.size_cm) for mount in read_parameters(path, 100)[1].robots]


def test_upstreams_parameter_file(samples):
    path = samples / "documents/apriltag_ros2_tags_36h11.yaml"
    assert mounts_in(path) == [(9, "base", 16.2), (14, "object", 16.2)]


def test_dotted_keys_namespaces_and_frames_that_are_no_topic_names(tmp_path):
    block = "{tag.ids: ['3', 4], tag.frames: ['tag36h11:3', 2/café]}"
    text = f"\ufefflab:\r\n apriltag:\r\n  ros__parameters: {block}"
    (tmp_path / "tags.yaml").write_text(text, encoding="utf-8")
    assert mounts_in(tmp_path / "tags.yaml") == [(3, "tag36h11_3", None), (4, "tag_2_cafe", None)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("[7]", "[7, 8]", "2 ids and 1 frames"), ("0.05", "-1", "size"), ("ros__", "", "not an apriltag_ros"),
     ("tag:", "other:", "tag.ids"), ("[7]", "[seven]", "tag.ids")],
)  # fmt: skip
def test_a_bad_parameter_file_is_refused_with_the_cause(tmp_path, old, new, cause):
    (tmp_path / "tags.yaml").write_text(PARAMETERS.replace(old, new))
    with pytest.raises(MalformedDocument, match=cause):
        mounts_in(tmp_path / "tags.yaml")

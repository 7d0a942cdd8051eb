"""Re-processing with other calibrations, with sizes that nobody typed, and with unusable checkpoints."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import aprilcam
from aprilcam.cli.reprocess import reprocess
from aprilcam.errors import InvalidArgument
from aprilcam.field import checkpoints
from aprilcam.field.store import Store
from aprilcam.geometry.lens_files import lens_from_camera_info, save_lens
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.tags import TagId
from aprilcam.poses.replay import Seen
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.truth import true_detections
from aprilcam.takes.detections import CameraFrame, frames_of
from aprilcam.takes.reprocessing import reprocessed
from aprilcam.takes.rewriting import write_take
from aprilcam.takes.settings import FieldSettings
from aprilcam.takes.take import Take
from support.take_rig import CENTRES, RADIUS_CM, circling_world

STORED = Path(__file__).with_name("stored_format_1")
ROBOT = "apriltag_10"


def off_the_circle_cm(folder):
    rows = aprilcam.load_take(folder, robots=[ROBOT])
    return np.abs(np.hypot(rows.x_cm - CENTRES[0][0], rows.y_cm - CENTRES[0][1]) - RADIUS_CM).to_numpy()


@pytest.mark.parametrize(
    ("shifts_cm", "printed", "right"),
    [((0,), {}, False), ((0,), {TagId("apriltag", 10): 5.0}, True), ((-20, 20), {}, True)],
    ids=["unknown", "printed", "measured by two cameras"],
)
def test_a_tag_of_no_given_height_is_placed_by_its_size(tmp_path, shifts_cm, printed, right):
    world, rng, frames = circling_world(1), np.random.default_rng(0), []
    cameras = {
        f"cam-{number}": DEFAULT_CAMERA.bumped((shift, 0, 60)) for number, shift in enumerate(shifts_cm)
    }
    for index in range(60):
        world.advance_to(stamp := index / 30)
        for name, camera in cameras.items():
            seen = Seen(true_detections(world, camera, 0.005, rng), stamp, (1280, 800))
            frames.append(CameraFrame(name, seen, stamp))
    settings = FieldSettings({name: CameraDocument(name=name) for name in cameras}, printed=printed)
    settings.use_playfield(world.playfield)
    for name in cameras:
        settings.set_height(name, cameras[name].position[2])
        settings.calibrate(name, (frame.seen for frame in frames if frame.camera == name))
    write_take(tmp_path / "take", reprocessed(frames, settings, False, print), settings)
    assert (off_the_circle_cm(tmp_path / "take").max() < 0.2) == right
    assert FieldSettings.of(Take(tmp_path / "take").field).printed == printed


def test_a_stored_calibration_is_used_as_it_is(tmp_path):
    take = Take(STORED)
    settings = FieldSettings.of(take.field)
    cameras = [camera.name for camera in take.field.cameras]
    for name in cameras:
        settings.set_height(name, 127.5)
        settings.calibrate(name, (frame.seen for frame in frames_of(take) if frame.camera == name))
    settings.put_in(Store(tmp_path, print))
    files = [tmp_path / "calibrations" / f"{name}.json" for name in cameras]
    reprocess([str(STORED)], str(tmp_path / "take"), calibration=files)
    assert off_the_circle_cm(tmp_path / "take").max() < 0.1
    given, used, first = (
        [each.calibrations[name].position for name in cameras]
        for each in (settings, FieldSettings.of(Take(tmp_path / "take").field), FieldSettings.of(take.field))
    )
    assert given == used != first
    other = tmp_path / "other.json"
    data = next(iter(take.field.playfields.values())).as_data()
    data["aruco_tags"][0]["x"] += 1
    other.write_text(json.dumps(Playfield.parse(data).as_data()))
    with pytest.raises(InvalidArgument, match="another survey"):
        reprocess([str(STORED)], str(tmp_path / "no"), playfield=other, calibration=files)


def test_a_lens_file_is_used(tmp_path):
    matrix = [DEFAULT_CAMERA.focal_px, 0, 639.5, 0, DEFAULT_CAMERA.focal_px, 399.5, 0, 0, 1]
    lens = lens_from_camera_info(1280, 800, matrix, [DEFAULT_CAMERA.k1, 0, 0, 0, 0], "plumb_bob")
    save_lens(lens, tmp_path / "lens.yaml", "any")
    reprocess([str(STORED)], str(tmp_path / "take"), lens=[tmp_path / "lens.yaml"])
    assert off_the_circle_cm(tmp_path / "take").max() < 0.1
    assert list(FieldSettings.of(Take(tmp_path / "take").field).lenses.values()) == [lens, lens]


def test_a_take_of_format_1_gives_its_poses_again(tmp_path):
    reprocess([str(STORED)], str(tmp_path / "take"))
    live, again = (aprilcam.load_take(each, robots=[ROBOT]).iloc[-1] for each in (STORED, tmp_path / "take"))
    assert (again.x_cm, again.y_cm) == pytest.approx((live.x_cm, live.y_cm), abs=0.02)


def test_placing_in_another_process_gives_the_same_take_and_the_same_errors(tmp_path):
    script = f"""
import sys, pandas, pytest, aprilcam
from aprilcam.cli.reprocess import reprocess
from aprilcam.errors import UnreadableSource
from aprilcam.takes import rewriting, working_ahead
reprocess([{str(STORED)!r}], "./one")
rewriting.WORTH_A_PROCESS_S = 0
reprocess([{str(STORED)!r}], "./two")
pandas.testing.assert_frame_equal(aprilcam.load_take("one"), aprilcam.load_take("two"))
def failing():
    yield from range(100)
    raise UnreadableSource("damaged")
with pytest.raises(UnreadableSource, match="damaged"):
    list(working_ahead.ahead(failing()))
assert next(working_ahead.ahead(n for n in range(10**9))) == 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)  # this one has ROS's threads


@pytest.mark.parametrize("fault", ["other code", "a class that is gone", "another format"])
def test_a_take_whose_checkpoints_cannot_be_used_starts_from_its_calibrations(tmp_path, fault):
    take, told = Take(STORED), []
    frames = list(frames_of(take))
    first = json.loads(frames[0].checkpoint) | {"code": "other"}
    if fault == "a class that is gone":
        first |= {
            "code": checkpoints.code_fingerprint(),
            "pipeline": ["object", 0, "aprilcam.poses:Gone", {}],
        }
    frames[0] = frames[0]._replace(checkpoint="?" if fault == "another format" else json.dumps(first))
    # Half way, the operator said that the tag sits 2 cm ahead of the robot's origin.
    moved = first | {"robots": {"robots": [mount | {"mount_x": 2.0} for mount in first["robots"]["robots"]]}}
    frames[len(frames) // 2] = frames[len(frames) // 2]._replace(checkpoint=json.dumps(moved))
    settings = FieldSettings.of(take.field)
    write_take(tmp_path / "take", reprocessed(frames, settings, True, told.append), settings, take)
    off = off_the_circle_cm(tmp_path / "take")
    assert len(off) == pytest.approx(len(off_the_circle_cm(STORED)), abs=2)
    assert off[: len(off) // 2 - 2].max() < 0.1 and off[-1] == pytest.approx(13**0.5 - 3, abs=0.1)
    assert sum("cannot use the take's checkpoints" in each for each in told) == 1


def test_corrections_keep_the_rest_of_the_stored_documents():
    camera = CameraDocument.parse({"name": "cam", "exposure": 25}, stored=True)
    settings = FieldSettings({"cam": camera}, robots=Robots(tag_size_cm=4), printed={})
    settings.correct_mounts(Robots.parse({"robots": [{"family": "apriltag", "number": 7}]}))
    assert settings.robots.tag_size_cm == 4
    settings.correct_mounts(Robots(tag_size_cm=5))
    assert settings.robots.tag_size_cm == 5 and list(settings.robots.by_robot) == ["apriltag_7"]
    settings.set_height("cam", 120)
    assert settings.cameras["cam"].as_data() == camera.as_data() | {"camera_position": {"height_cm": 120}}

import gc
import json
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from aprilcam.errors import (
    CameraNotPresent,
    InvalidArgument,
    MalformedDocument,
    NoPlayfieldLinked,
    UnknownCamera,
    UnknownPlayfield,
)
from aprilcam.field.calibrating import Calibrating
from aprilcam.field.camera import CameraReport
from aprilcam.field.configs import Configs
from aprilcam.field.field import Field
from aprilcam.field.mounts import Mounts
from aprilcam.field.store import Store
from aprilcam.field.tag_queries import TagQueries
from aprilcam.model.options import CameraOption, FieldOptions
from aprilcam.model.records import TagFrame
from aprilcam.sim.documents import default_playfield, plain_playfield
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World


class Rig:
    """A field on a clock that the test moves, fed with the simulator's true detections."""

    def __init__(self, folder):
        self.state, self.config, self.now = folder / "state", folder / "config", 100.0
        self.table = self.write("table.json", default_playfield().as_data())
        self.world = default_world()

    def write(self, name, data):
        path = self.config / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data))
        return path

    def start(self, **options):
        options = FieldOptions(cameras=[CameraOption(source="/frames", name="cam")], **options)
        self.field = Field(options, self.state, self.config, lambda: self.now, lambda: self.now)
        self.configs, self.mounts = Configs(self.field), Mounts(self.field)
        self.tags, self.calibrating = TagQueries(self.field), Calibrating(self.field)
        return self

    def play(self, frames=10, camera="cam"):
        self.field.hear(CameraReport(name=camera, host="here", state="ok"))
        for _ in range(frames):
            self.now += 1 / 30
            self.world.advance_to(self.now - 100)
            detections = true_detections(self.world, DEFAULT_CAMERA)
            self.field.share(self.field.observe(camera, detections, self.now, (1280, 800)))
        return self


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def calibrated(rig):
    rig.start(playfield=rig.table, camera_height_cm=127).play()
    assert rig.calibrating.calibrate("cam", None).succeeded
    return rig.play(1)


def test_what_lasts_survives_a_restart_with_no_arguments(calibrated):
    rig = calibrated
    assert rig.mounts.register_tag("apriltag", 7, mount_z=11.8, name="ada") is None
    rig.configs.set_playfield(plain_playfield(name="other").as_data())
    rig.configs.set_camera_config(rig.configs.get_camera_config("cam") | {"settings": {"gain": 3}})
    rig.play(1, camera="second")

    rig.start().play(1)
    assert [(camera.name, camera.number, camera.present) for camera in rig.configs.list_cameras()] == [
        ("cam", 1, True), ("second", 2, False)
    ]  # fmt: skip
    assert {table["name"] for table in rig.configs.list_playfields()} == {"table-1", "other"}
    assert "settings" not in rig.configs.get_camera_config("1")
    tag, truth = rig.tags.get_tag("cam", "apriltag", 7), rig.world.states()["apriltag_7"]
    assert tag.robot == "ada"
    assert (tag.world.x, tag.world.y) == pytest.approx((truth.x, truth.y), abs=0.1)


def test_a_file_applies_when_it_changes_and_not_again(rig):
    def heights():
        return {each.tag.number: each.params.mount_z for each in rig.mounts.list_tag_parameters()}

    def robots(**heights):
        mounts = [{"family": "aruco", "number": int(key[1:]), "mount_z": z} for key, z in heights.items()]
        return rig.write("fleet.json", {"robots": mounts})

    rig.start(robots=robots(n1=5, n2=5, n3=5))
    rig.mounts.register_tag("aruco", 1, mount_z=6)
    rig.mounts.register_tag("aruco", 4, mount_z=6)
    rig.start(robots=robots(n1=5, n2=5, n3=5))
    assert heights() == {1: 6, 2: 5, 3: 5, 4: 6}
    rig.start(robots=robots(n1=5, n2=7))
    assert heights() == {1: 6, 2: 7, 4: 6}


def test_a_push_is_live_until_it_is_reset_or_saved(rig):
    stored = {"name": "cam", "source": "rtsp://ada:secret@camera/1", "notes": "by the window"}
    rig.write("cameras/cam.json", stored)
    before = rig.start().configs.get_camera_config("cam")
    assert before["notes"] == "by the window"
    pushed = before | {"settings": {"exposure": 25}}
    assert rig.configs.set_camera_config(pushed) == pushed
    assert rig.configs.reset_camera_config("cam") == before
    rig.configs.set_camera_config(pushed)
    rig.configs.save_camera_config("cam")
    assert rig.start().configs.get_camera_config("cam") == pushed
    assert not [path for path in rig.state.rglob("*.json") if "secret" in path.read_text()]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"source": "/etc/passwd"}, MalformedDocument),
        ({"lens": "/etc/passwd"}, MalformedDocument),
        ({"settings": {"shutter": 1}}, MalformedDocument),
        ({"playfield": "nowhere"}, UnknownPlayfield),
        ({"name": "nobody"}, UnknownCamera),
    ],
)
def test_a_rejected_push_changes_nothing(rig, change, error):
    before = rig.start(playfield=rig.table).field.snapshot()
    with pytest.raises(error):
        rig.configs.set_camera_config({"name": "cam", "settings": {"gain": 1}} | change)
    assert rig.field.snapshot() == before


def test_colliding_names_are_refused(rig):
    rig.start(playfield=rig.table)
    with pytest.raises(InvalidArgument, match="share the topic name table_1"):
        rig.configs.set_playfield(plain_playfield(name="table_1").as_data())


def test_an_unlinked_camera_gives_pixels_only(rig):
    frame = rig.start().play().tags.get_tags("cam")
    assert frame.tags
    assert {tag.world for tag in frame.tags} == {None}
    with pytest.raises(NoPlayfieldLinked):
        rig.calibrating.calibrate("cam", None)


def test_a_dead_camera_is_an_error_and_its_old_frame_is_never_served(calibrated):
    rig = calibrated
    rig.now += 3
    rig.field.notice_silence()
    with pytest.raises(CameraNotPresent, match="stopped reporting"):
        rig.tags.get_tags("cam")
    with pytest.raises(CameraNotPresent, match="no frame has come"):
        rig.play(0).tags.get_tags("cam")
    assert rig.play(1).tags.get_tags("cam").timestamp == rig.now


def test_one_name_on_two_hosts_is_refused_and_a_restart_is_not(calibrated):
    def hear(*instances):
        for instance in instances:
            calibrated.field.hear(CameraReport(name="cam", host="pi", instance=instance, state="ok"))
        return calibrated.configs.list_cameras()[0]

    assert hear("first", "second", "second").usable
    assert "two hosts" in hear("first").detail
    detections = true_detections(calibrated.world, DEFAULT_CAMERA)
    assert calibrated.field.observe("cam", detections, calibrated.now, (1280, 800)) is None


def test_a_camera_cannot_name_a_path(rig):
    rig.start().field.hear(CameraReport(name="../../escaped", state="ok"))
    assert [camera.name for camera in rig.configs.list_cameras()] == ["cam"]
    assert not list(rig.state.parent.rglob("escaped*"))


def test_a_config_pushed_to_an_absent_camera_holds_when_it_arrives(rig):
    rig.start().play(1, camera="second").start()
    pushed = rig.configs.set_camera_config({"name": "second", "settings": {"gain": 3}})
    assert rig.play(1, camera="second").configs.get_camera_config("second") == pushed


def test_history_keeps_gaps_and_says_when_it_is_cut(calibrated):
    tags = calibrated.play(330).tags
    unseen = tags.get_tag_history("cam", "apriltag", 99, None)
    assert len(unseen.frames) == pytest.approx(300, abs=1)
    assert not any(frame.tags for frame in unseen.frames)
    whole = tags.get_tag_history("cam", None, None, None)
    assert len(whole.frames) + whole.earlier_frames_cut == len(unseen.frames) > len(whole.frames)
    assert whole.frames[-1].timestamp == calibrated.now
    with pytest.raises(InvalidArgument, match="together"):
        tags.get_tag_history("cam", "apriltag", None, None)


def test_tags_as_json_are_the_same_records(calibrated):
    tags = calibrated.play(40).tags
    assert TagFrame.model_validate_json(tags.get_tags_json("cam")) == tags.get_tags("cam")
    whole = tags.get_tag_history("cam", None, None, None)
    frames = json.loads(tags.get_tag_history_json("cam", None, None, None, False))
    assert [TagFrame.model_validate(frame) for frame in frames] == whole.frames
    assert frames[0]["earlier_frames_cut"] == whole.earlier_frames_cut > 0


def test_a_compact_history_spans_the_whole_time_and_keeps_a_gap(calibrated):
    rig = calibrated.play(160)
    rig.world, world = World(default_playfield(), []), rig.world
    gap = rig.play(1).now
    rig.play(1).world = world
    back = rig.play(1).now
    text = rig.play(150).tags.get_tag_history_json("cam", "apriltag", 7, None, True)
    stamps = [frame["timestamp"] for frame in json.loads(text)]
    assert {gap, back, rig.now} < set(stamps) and stamps == sorted(stamps)
    assert stamps[0] == pytest.approx(rig.now - 10, abs=0.04) and len(stamps) <= 9


def test_a_corrupt_file_is_named_and_kept_and_the_rest_loads(calibrated):
    rig = calibrated
    rig.mounts.register_tag("apriltag", 7, mount_z=11.8)
    (rig.state / "calibrations" / "cam.json").write_text('{"format": 1, "da')
    snapshot = rig.start().field.snapshot()
    assert "calibrations/cam.json" in snapshot.problems[0]
    assert [path.read_text() for path in rig.state.rglob("cam.json.unreadable-*")] == ['{"format": 1, "da']
    assert (len(snapshot.robots.robots), list(snapshot.playfields)) == (1, ["table-1"])


WRITER = """
import os, pathlib, sys
from aprilcam.field.store import Store
store = Store(pathlib.Path(sys.argv[1]), sys.exit)
while sys.stdin.readline():
    if child := os.fork():
        print(child, flush=True)
        os.waitpid(child, 0)
        print("ended", flush=True)
        continue
    while True:
        for shelf in (store.calibrations, store.playfields, store.mounts):
            for name, value in shelf.items():
                shelf.put(name, value)
"""


def test_stored_state_is_whole_after_a_kill_at_any_moment(calibrated):
    calibrated.mounts.register_tag("apriltag", 7, mount_z=11.8)
    calibrated.field.calibration_writer.flush()
    before, moments = Store(calibrated.state, pytest.fail), random.Random(1)
    command = [sys.executable, "-c", WRITER, calibrated.state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as writers:
        for _ in range(60):
            writers.stdin.write(b"\n")
            writer = int(writers.stdout.readline())
            time.sleep(moments.uniform(0.005, 0.03))
            os.kill(writer, signal.SIGKILL)
            writers.stdout.readline()
            after = Store(calibrated.state, pytest.fail)
            assert after.calibrations == before.calibrations != {}
            assert (after.playfields, after.robots) == (before.playfields, before.robots)


@pytest.mark.case("100,000 frames")
def test_the_field_holds_no_more_as_frames_go_by(calibrated):
    rig = calibrated
    views = [
        true_detections(rig.world, DEFAULT_CAMERA, 0.02, np.random.default_rng(seed)) for seed in range(50)
    ]
    blocks = []
    for frames in (5_000, 20_000):
        for index in range(frames):
            rig.now += 1 / 30
            rig.field.share(rig.field.observe("cam", views[index % 50], rig.now, (1280, 800)))
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert rig.tags.get_tag("cam", "apriltag", 7).world
    assert blocks[1] - blocks[0] < 2_000


def test_playfields_run_side_by_side(calibrated):
    rig = calibrated
    rig.configs.set_playfield(default_playfield().as_data() | {"name": "annex"})
    rig.play(1, camera="second").configs.set_camera_config({"name": "second", "playfield": "annex"})
    rig.play(10, camera="second")
    assert rig.calibrating.calibrate("second", None).succeeded
    latest = {}
    rig.field.on_states(latest.__setitem__)
    first_stamp = rig.play(1).now
    rig.play(1, camera="second")
    states = [latest[name] for name in ("table-1", "annex")]
    assert [each.stamp for each in states] == [first_stamp, rig.now]
    assert all("apriltag_7" in each.names for each in states)
    assert [rig.field.snapshot().frame_of(name) for name in ("table-1", "annex")] == ["map", "map_annex"]


def test_a_timer_between_a_frame_and_its_sharing_loses_no_calibration(calibrated):
    field, poses = calibrated.field, calibrated.field.camera("cam").poses
    observed = field.observe(
        "cam", true_detections(calibrated.world, DEFAULT_CAMERA), calibrated.now, (1280, 800)
    )
    field.share(observed)
    # As when a frame refines the calibration, which changes no camera's record.
    poses.restore(poses.calibration.model_copy(update={"error_mm": 0.25}))
    field._pipeline.changed = True
    field.notice_changes()
    field.share(observed)
    assert field.snapshot().calibrations["cam"]["error_mm"] == 0.25

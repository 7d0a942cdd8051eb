from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import NoPlayfieldLinked
from aprilcam.sim.camera import camera_over
from poses.pose_rig import FOUR, NINE, OVERHEAD, Rig, Tag, detect, marker_tags, mounts, survey

ROBOT = Tag(30, -20, 10)
RAISED = mounts({"mount_z": 10})


class Later(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, job):
        self.waiting.append((Future(), job))
        return self.waiting[-1][0]

    def finish(self):
        future, job = self.waiting.pop()
        future.set_result(job())


def assert_stale_at_once_then_right(rig, cause):
    first = rig.frame(ROBOT).to_record(0)
    assert first.calibration_stale and all(tag.world is None for tag in first.tags)
    for _ in range(12):
        record = rig.see(ROBOT)
        assert record.world is None or np.hypot(record.world.x - 30, record.world.y + 20) < 0.1
    assert record.world and not rig.poses.stale
    assert rig.kinds == ["calibrated", "stale", "calibrated"]
    assert cause in rig.changes[-1].reason


@pytest.mark.case("The camera or table is bumped")
@pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])
@pytest.mark.parametrize(
    "bump", [{"shift_cm": (0.25, 0, 0)}, {"shift_cm": (6, 3, 0)}, {"tilt_rad": 0.01}, {"roll_rad": 0.005}]
)
def test_a_bump(bump, places):
    rig = Rig(places=places, robots=RAISED).settle(ROBOT)
    rig.camera = rig.camera.bumped(**bump)
    assert_stale_at_once_then_right(rig, "moved")


@pytest.mark.case("The camera or table is bumped")
def test_a_new_resolution():
    rig = Rig(robots=RAISED).settle()
    rig.camera = camera_over(120, 80, size=(960, 720))
    assert_stale_at_once_then_right(rig, "1280x800 to 960x720")


@pytest.mark.case("The camera or table is bumped")
def test_a_new_playfield():
    rig = Rig(robots=RAISED).settle()
    rig.configure(playfield=survey(FOUR))
    assert rig.poses.stale
    assert_stale_at_once_then_right(rig, "replaced")


def test_a_new_dot_or_mount_leaves_the_calibration_alone():
    rig = Rig().settle(ROBOT)
    dotted = type(rig.playfield).parse(rig.playfield.as_data() | {"dots": [{"x": 1, "y": 2}]})
    rig.configure(playfield=dotted, robots=RAISED)
    assert rig.miss_cm(ROBOT) < 0.05
    assert rig.settle(ROBOT, frames=100).kinds == ["calibrated"]


def test_it_stays_stale_while_the_camera_swings_and_after_if_the_gates_fail():
    rig = Rig().settle()
    for step in range(30):
        rig.camera = OVERHEAD.bumped((1 + step % 2, 0, 0))
        assert rig.see(ROBOT).world is None
    rig.markers = marker_tags(NINE | {5: (56, -40)})
    assert rig.settle(frames=20).poses.stale
    assert "aruco 5 is misplaced" in rig.poses.detail()
    rig.markers = marker_tags()
    assert not rig.settle(frames=20).poses.stale


def test_a_jolt_that_passes_needs_no_new_calibration():
    rig = Rig().settle()
    rig.camera = OVERHEAD.bumped((1, 0, 0))
    rig.frame()
    rig.camera = OVERHEAD
    assert rig.settle(frames=4).kinds == ["calibrated", "stale", "fresh"]


def test_a_marker_hidden_since_the_bump_is_not_taken_from_before_it():
    rig = Rig(playfield=survey(policy="helpful")).settle()
    rig.camera, rig.markers = OVERHEAD.bumped((0.6, 0, 0)), rig.markers[1:]
    assert len(rig.settle().poses.calibration.markers) == 8


def test_slow_drift_is_followed_with_no_gap():
    rig = Rig(robots=RAISED).settle()
    for step in range(400):
        rig.camera = OVERHEAD.bumped((step * 0.0006, 0, 0))
        assert rig.miss_cm(ROBOT) < 0.15
    assert set(rig.kinds) == {"calibrated", "refined"}


def test_a_stored_calibration_holds_from_the_first_frame_unless_the_camera_moved_meanwhile():
    stored = Rig(robots=RAISED).settle(ROBOT).poses.calibration.model_dump(mode="json")
    rig = Rig(robots=RAISED)
    rig.poses.restore(Calibration.model_validate(stored))
    assert rig.miss_cm(ROBOT) < 0.05
    assert rig.settle(frames=40).kinds == []
    moved = Rig(OVERHEAD.bumped((1, 0, 0)))
    moved.poses.restore(Calibration.model_validate(stored))
    assert moved.see(ROBOT).world is None


def test_unlinking_keeps_the_calibration_for_when_the_link_is_back():
    rig = Rig().settle()
    playfield, calibration = rig.playfield, rig.poses.calibration
    rig.configure(playfield=None)
    assert rig.see(ROBOT).world is None
    with pytest.raises(NoPlayfieldLinked):
        rig.calibrate()
    rig.configure(playfield=playfield)
    assert rig.settle(frames=3).see(ROBOT).world and rig.poses.calibration is calibration


def test_solves_run_on_the_executor_and_one_overtaken_by_a_bump_gives_no_pose():
    later = Later()
    rig = Rig(executor=later).settle(frames=30)
    assert rig.poses.calibration is None and len(later.waiting) == 1
    rig.camera = OVERHEAD.bumped((2, 0, 0))
    later.finish()
    assert rig.see(ROBOT).world is None
    rig.settle()
    later.finish()
    assert rig.miss_cm(Tag(30, -20)) < 0.05


def test_a_failing_calibration_is_not_tried_again_on_the_same_evidence():
    later = Later()
    rig = Rig(places=NINE | {1: (-55, 40)}, playfield=survey(), executor=later).settle()
    later.finish()
    rig.settle(ROBOT, frames=100)
    assert not later.waiting


def test_a_listed_tag_with_a_mount_is_a_robot():
    robots = mounts({"family": "aruco", "number": 9, "name": "rover"})
    rig = Rig(places={n: at for n, at in NINE.items() if n != 9}, playfield=survey(), robots=robots)
    rover = Tag(20, 10, number=9, family="aruco")
    assert rig.settle(rover).see(rover).robot == "rover"
    assert rig.miss_cm(rover) < 0.05


@pytest.mark.case("`camera_info` all zeros")
def test_no_nan_comes_out_whatever_goes_in():
    rig = Rig(camera_over(120, 80, tilt_rad=0.9), robots=mounts({"size_cm": 5})).settle()
    for spoilt in (np.nan, np.inf, 0.0, -9000.0, 1e30):
        seen = detect(rig.camera, [*rig.markers, ROBOT], 0.03, rig.rng)
        seen.corners[-1] = seen.corners[-1] + spoilt if spoilt else 5
        rig.stamp += 0.03
        placed = rig.poses.update(replace(seen, sigmas=seen.sigmas * np.nan), rig.stamp, (1280, 800))
        assert placed.robots()[1] == []
        assert "nan" not in repr(placed.to_record(0))
    assert rig.settle(ROBOT).see(ROBOT).speed == 0


def test_calibrating_on_request_works_straight_after_a_bump():
    rig = Rig().settle()
    rig.camera = OVERHEAD.bumped((3, 0, 0))
    assert rig.settle(frames=2).calibrate().succeeded
    assert rig.miss_cm(Tag(30, -20)) < 0.05

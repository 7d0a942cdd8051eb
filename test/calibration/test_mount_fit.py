"""Robots that measure themselves: where the tag sits, and how high."""

from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.mount_fit import TagPath, fit_mount
from aprilcam.errors import NotCalibrated
from aprilcam.field.mount_calibrating import tag_path
from aprilcam.model.documents import Robots
from aprilcam.model.tags import TagId
from aprilcam.poses.tag_sizes import Triangulator, of_unknown_height
from aprilcam.sim.camera import camera_over
from aprilcam.sim.scripts import parked, straight
from aprilcam.sim.things import Pose, SimRobot, SimTag, tagged_robot
from support.survey_scenes import filmed, playfield_at, spin_and_drive, tracked, world_of

FIELD = playfield_at([-60 + 40j, 40j, 60 + 40j, 60, 60 - 40j, -40j, -60 - 40j, -60])
CAMERA = camera_over(120, 80, k1=-0.15, k2=0.02, tilt_rad=0.03, border_cm=10)
TAG = TagId("apriltag", 7)


def path_of(script, offset=2.4 - 1.8j, yaw=0.35, seconds=6, seed=0):
    rng, stamps = np.random.default_rng(seed), np.arange(0, seconds, 1 / 30)
    x, y, yaws = np.array([script(at).carrying(offset.real, offset.imag, yaw) for at in stamps]).T
    noise = rng.normal(0, 1, (3, len(stamps)))
    return TagPath(stamps, x + 1j * y + 0.02 * (noise[0] + 1j * noise[1]), yaws + 0.002 * noise[2])


@pytest.mark.parametrize("seed", range(8))
def test_any_offset_and_turn_is_found(seed):
    rng = np.random.default_rng(seed)
    offset, yaw = complex(*rng.uniform(-8, 8, 2)), rng.uniform(-3.1, 3.1)
    script = spin_and_drive(Pose(0, 0, seed), spin_rad_s=rng.uniform(2, 12) * (-1) ** seed)
    found = fit_mount([path_of(script, offset, yaw, seed=seed)])
    assert abs(found.offset - offset) < 0.05
    assert abs(found.yaw_rad - yaw) < np.radians(0.3)


@pytest.mark.parametrize(
    ("speed", "turn", "lacking"),
    [(10, 0, "spin it"), (0, 2, "drive it straight"), (40, 1.2, "spin it"), (0, 0, "spin it")],
)
def test_the_move_that_is_lacking_is_named(speed, turn, lacking):
    with pytest.raises(NotCalibrated, match=lacking):
        fit_mount([path_of(straight(Pose(0, 0), speed, turn))])


def test_a_wrong_earlier_mount_does_not_matter():
    robot = SimRobot((SimTag(*TAG, 5.0, 2.4, -1.8, 10, 0.35),), script=spin_and_drive(Pose(-20, 5, -0.3)))
    (footage,) = filmed(world_of(FIELD, [robot]), [CAMERA], frames=150)
    earlier = Robots.parse({"robots": [{**TAG._asdict(), "size_cm": 5, "mount_x": -4, "mount_yaw_rad": 2}]})
    found = fit_mount([tag_path(tracked(footage, FIELD, earlier), TAG)])
    assert abs(found.offset - (2.4 - 1.8j)) < 0.05
    assert abs(found.yaw_rad - 0.35) < np.radians(0.3)


def miss_cm(frame, place):
    world = next(tag.world for tag in frame.to_record(0).tags if tag.tag == TAG)
    return abs(complex(world.x, world.y) - place)


@pytest.mark.parametrize("printer_scale", [1.0, 0.99, 0.94])
def test_a_printed_size_gives_the_height_at_any_scale_of_the_printer(printer_scale):
    world = world_of(FIELD, [tagged_robot(7, size_cm=5 * printer_scale, height_cm=12, script=parked(42, 22))])
    world.markers = [replace(tag, size_cm=4.6 * printer_scale) for tag in world.markers]
    (footage,) = filmed(world, [CAMERA], frames=20)
    *_, last = tracked(footage, FIELD, printed=dict.fromkeys(FIELD.markers, 4.6) | {TAG: 5.0})
    assert miss_cm(last, 42 + 22j) < 0.15
    assert of_unknown_height(last) == []


def test_printed_sizes_that_the_markers_contradict_are_not_used():
    (footage,) = filmed(world_of(FIELD, [tagged_robot(7, script=parked(42, 22))]), [CAMERA], frames=12)
    *_, last = tracked(footage, FIELD, printed=dict.fromkeys(FIELD.markers, 8.0) | {TAG: 4.0})
    assert of_unknown_height(last) == ["apriltag_7"]


def test_two_cameras_find_a_tag_s_size():
    cameras = [camera_over(170, 80, centre=(x, 0), k1=-0.1, camera_height_cm=160 + x) for x in (-25, 25)]
    robot = tagged_robot(7, size_cm=6.3, height_cm=15, script=straight(Pose(0, 10), 15))
    triangulator = Triangulator()
    footage = filmed(world_of(FIELD, [robot]), cameras, frames=20)
    for frames in zip(*(tracked(each, FIELD) for each in footage), strict=True):
        triangulator.observe(frames)
    assert triangulator.sizes() == {TAG: pytest.approx(6.3, rel=0.002)}

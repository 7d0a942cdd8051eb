from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import InvalidArgument
from aprilcam.geometry.plane import rms
from aprilcam.model.records import ReferenceTag
from aprilcam.sim.camera import camera_over, random_camera
from poses.pose_rig import FOUR, NINE, OVERHEAD, TILTED, Rig, Tag, mounts, spread, survey

RAISED = mounts({"mount_z": 12})


@pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])
@pytest.mark.parametrize("given", ["height", "size"])
@pytest.mark.parametrize("seed", range(3))
def test_random_cameras_place_raised_tags_to_a_millimetre(seed, given, places):
    rng = np.random.default_rng(seed)
    camera, z = random_camera(rng), rng.uniform(5, 15)
    height = camera.position[2] + rng.uniform(-1, 1) if given == "height" else None
    robots = mounts({"mount_z": z, "size_cm": 5 if given == "size" else None})
    rig = Rig(camera, places, survey(places, size_mm=None if seed else 46), robots, height)
    for tag in spread(rng, 50, z):
        rig.frame(tag)
    tags = spread(rng, 20, z)
    records = [rig.see(tag) for tag in tags]
    assert all(record.mount_z_applied for record in records)
    assert rms([complex(r.world.x - t.x, r.world.y - t.y) for r, t in zip(records, tags, strict=True)]) < 0.1
    assert np.degrees(rms([r.yaw_rad - t.yaw for r, t in zip(records, tags, strict=True)])) < 0.2


@pytest.mark.parametrize("roll", [0, 1.6, 3.1, -2])
def test_a_steep_camera_turned_any_way_is_found_where_it_hangs(roll):
    camera = camera_over(120, 80, tilt_rad=0.9, tilt_toward_rad=roll + 1, roll_rad=roll, k1=-0.2, k2=0.04)
    calibration = Rig(camera, height=None).settle().poses.calibration
    assert calibration.located_by == "tilt"
    assert calibration.position == pytest.approx(camera.position, abs=2)
    *axis, w = calibration.quaternion
    turned_axes = np.eye(3) + 2 * np.cross(axis, np.cross(axis, np.eye(3)) + w * np.eye(3))
    assert turned_axes == pytest.approx(camera.rotation, abs=0.01)


def test_a_calibration_survives_json_and_projects_both_ways():
    made = Rig(TILTED).settle(Tag(10, 10)).poses.calibration
    calibration = Calibration.model_validate(made.model_dump(mode="json"))
    assert calibration == made
    points = np.array([[50, -30, 0], [-20, 10, 15.0]])
    pixels = calibration.to_pixels(points)
    assert pixels == pytest.approx(TILTED.project(points), abs=0.3)
    assert calibration.to_world(pixels, points[:, 2]) == pytest.approx(points[:, :2], abs=1e-3)
    assert np.isnan(calibration.to_pixels([0, 0, 500])).all()


def test_leave_one_out_error_shows_a_small_slip_in_the_survey():
    rig = Rig(playfield=survey(NINE | {3: (60.6, 40)})).settle()
    errors = {marker.number: marker.leave_one_out_error_mm for marker in rig.poses.calibration.markers}
    assert errors.pop(3) == pytest.approx(6, abs=1)
    assert max(errors.values()) < 3


def test_markers_of_mixed_undeclared_sizes_are_each_measured():
    rig = Rig(TILTED, playfield=survey(size_mm=None))
    rig.markers = [replace(tag, size=7.0) if tag.number % 3 == 0 else tag for tag in rig.markers]
    sizes = [marker.measured_size_mm for marker in rig.settle().poses.calibration.markers]
    assert sizes == pytest.approx([46, 46, 70] * 3, abs=0.2)


def test_with_nothing_to_settle_the_height_the_covariance_covers_the_parallax():
    rig = Rig(robots=RAISED, height=None).settle()
    tag = Tag(50, 30, 12)
    record = rig.see(tag)
    assert not record.mount_z_applied
    assert 4 < rig.miss_cm(tag) < 2.5 * record.sigma_cm
    assert "height_cm" in rig.poses.mount_warning(RAISED.robots[0])
    rig.configure(height=127)
    assert rig.miss_cm(tag) < 0.1
    assert rig.poses.mount_warning(RAISED.robots[0]) is None
    assert rig.kinds == ["calibrated", "calibrated"]


@pytest.mark.parametrize("camera", [OVERHEAD, TILTED])
def test_a_tag_with_only_a_size_has_its_height_estimated(camera):
    rig = Rig(camera, robots=mounts({"size_cm": 5}), height=None).settle()
    for z in (13, 0):
        tag = Tag(45, -28, z)
        assert rig.settle(tag).miss_cm(tag) < 0.15
        assert rig.see(tag).mount_z_applied


def test_a_sized_tag_that_arrives_later_locates_the_camera():
    rig = Rig(robots=mounts({"mount_z": 12, "size_cm": 5}), height=None).settle()
    assert not rig.poses.located
    rig.settle(Tag(30, 20, 12), frames=25)
    assert rig.poses.calibration.located_by == "raised tags"
    assert rig.poses.calibration.position[2] == pytest.approx(127, abs=4)


@pytest.mark.case("A configured size 10/8")
def test_a_size_that_includes_the_margin_is_reported_and_not_believed():
    tag = Tag(40, 20, 12)
    robots = mounts({"mount_z": 12, "size_cm": 6.25})
    rig = Rig(playfield=survey(size_mm=57.5), robots=robots).settle(tag)
    assert "declared as 57.5 mm measure 46.0 mm" in rig.poses.detail()
    assert "measures 5.0" in rig.poses.detail()
    assert rig.see(tag).measured_size_cm == pytest.approx(5, abs=0.03)
    assert rig.miss_cm(tag) < 0.1
    unlocated = Rig(robots=robots, height=None).settle(tag)
    assert not unlocated.see(tag).mount_z_applied
    assert "size_cm 6.25" in unlocated.poses.detail()


@pytest.mark.case("A tag 51 cm up")
def test_a_tall_robot_at_the_edge_and_a_mount_above_the_camera():
    camera = camera_over(120, 80, tilt_rad=0.1, k1=-0.1, k2=0.01, border_cm=45)
    rig = Rig(camera, robots=mounts({"mount_z": 51}), height=127.4).settle()
    assert max(rig.miss_cm(Tag(x, y, 51)) for x, y in ((58, 0), (-58, 36), (0, -38))) < 0.5
    too_high = mounts({"mount_z": 130})
    with pytest.raises(InvalidArgument, match="not below the camera"):
        rig.poses.check_mount(too_high.robots[0])
    rig.configure(robots=too_high)
    assert not rig.see(Tag(20, 0, 13)).mount_z_applied
    assert "not below the camera" in rig.poses.detail()


def test_part_of_a_large_field_is_enough_when_its_markers_are_helpful():
    places = dict(enumerate((x, y) for x in range(-240, 241, 40) for y in range(-120, 121, 40)))
    camera = camera_over(120, 80, centre=(180, 80), tilt_rad=0.2, k1=-0.2, k2=0.04)
    rig = Rig(camera, places, survey(places, policy="helpful"), RAISED).settle()
    assert rig.miss_cm(Tag(200, 60, 12)) < 0.1


def test_three_markers_in_a_row_and_one_beside_them_are_enough():
    places = {number: NINE[number] for number in (1, 2, 3, 6)}
    assert Rig(TILTED, places, robots=RAISED).settle().miss_cm(Tag(10, 10, 12)) < 0.2


def test_locating_by_height_lasts_through_a_bump_and_follows_a_lift():
    rig = Rig(robots=RAISED, height=None).settle()
    assert rig.locate(height_cm=127).located
    rig.camera = rig.camera.bumped((2, 0, 0))
    assert rig.settle().miss_cm(Tag(40, 20, 12)) < 0.1
    rig.camera = rig.camera.bumped((0, 0, 15))
    assert rig.settle().poses.located and rig.miss_cm(Tag(40, 20, 12)) < 0.1


def test_a_height_that_the_tilt_contradicts_is_refused_or_set_aside():
    rig = Rig(TILTED, height=None).settle()
    before = rig.poses.calibration
    assert "127 cm up" in rig.locate(height_cm=180).reason
    assert rig.poses.calibration is before
    configured = Rig(TILTED, robots=RAISED, height=180).settle()
    assert "180 cm is not used" in configured.poses.detail()
    assert configured.miss_cm(Tag(40, 20, 12)) < 0.2


def references(*tags, **changed):
    known = [ReferenceTag(family="apriltag", number=tag.number, x=tag.x, y=tag.y, z=tag.z) for tag in tags]
    return [*known[:-1], known[-1].model_copy(update=changed)]


POSTS = Tag(40, 25, 20, number=11), Tag(-40, 20, 20, number=12), Tag(10, -28, 20, number=13)


def test_raised_reference_tags_locate_the_camera():
    rig = Rig(robots=RAISED, height=None).settle(*POSTS)
    assert rig.locate(references=references(*POSTS)).located
    assert rig.poses.calibration.position == pytest.approx(OVERHEAD.position, abs=1)
    assert rig.miss_cm(Tag(-45, -30, 12)) < 0.1


@pytest.mark.parametrize("wrong", [{"z": 30}, {"x": 13}, {"size_cm": 5.5}, {"z": 200}])
def test_inconsistent_reference_tags_are_refused(wrong):
    rig = Rig(height=None).settle(*POSTS)
    result = rig.locate(references=references(*POSTS, **wrong))
    assert not result.succeeded
    assert "inconsistent" in result.reason and "apriltag 13" in result.reason
    assert not rig.poses.located


def test_reference_tags_must_be_in_view_and_say_something():
    rig = Rig(height=None).settle(*POSTS)
    for wrong, cause in (
        ({"number": 99}, "not in view"),
        ({"x": None, "y": None}, "size_cm"),
        ({"z": 0}, "z"),
    ):
        with pytest.raises(InvalidArgument, match=cause):
            rig.locate(references=references(*POSTS, **wrong))


def test_estimate_intrinsics_false_fits_no_distortion():
    rig = Rig(camera_over(120, 80, tilt_rad=0.2)).settle()
    assert not rig.calibrate(estimate_intrinsics=False).intrinsics_estimated
    assert rig.poses.calibration.lens.coefficients == pytest.approx([0] * 5, abs=1e-6)
    assert rig.calibrate().intrinsics_estimated


def test_tags_that_are_not_level_do_not_bend_the_lens():
    class Leaning(Tag):
        def corners(self):
            corners = super().corners()
            corners[:, 2] += 0.06 * (corners[:, 0] - self.x)
            return corners

    rig = Rig(TILTED, FOUR, robots=RAISED)
    rng = np.random.default_rng(1)
    for tag in spread(rng, 60, 12):
        rig.frame(Leaning(**vars(tag)))
    assert rms([rig.miss_cm(tag) for tag in spread(rng, 10, 12)]) < 0.15

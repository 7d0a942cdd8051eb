"""Ordinary mishaps that must not give a confident wrong pose."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from aprilcam.cameras.background import BackgroundWatch
from aprilcam.model.documents import CameraPosition
from aprilcam.poses import PlayfieldPoses
from aprilcam.sim.camera import camera_over
from poses.pose_rig import FOUR, NINE, OVERHEAD, TILTED, Rig, Tag, detect, mounts

WIDE = camera_over(120, 80, k1=-0.1, k2=0.008, border_cm=25)
RAISED, SIZED = {"mount_z": 12}, {"mount_z": 12, "size_cm": 5}
ROBOT = Tag(40, 20, 12)


def posed(frame):
    rows, _ = frame.robots()
    return frame.placed.poses[0, rows].tolist() if len(rows) else []


def at(tag, within=0.1):
    return [pytest.approx(complex(tag.x, tag.y), abs=within)]


@pytest.mark.case("Two copies of one id")
@pytest.mark.parametrize(
    ("mount", "spare"),
    [
        ({"mount_z": 0}, Tag(-72, 0)),
        (RAISED, Tag(-72, 0, 12)),
        (RAISED, Tag(-20, 10)),
        (SIZED, Tag(-20, 10)),
        (SIZED, Tag(-20, 10, 12, size=7)),
    ],
    ids=["off the field", "on a box beside it", "lower", "lower than its size says", "larger"],
)
@pytest.mark.parametrize("first", ["both", "spare", "robot"])
def test_the_copy_that_fits_is_the_robot_whichever_came_first(mount, spare, first):
    robot = replace(ROBOT, z=mount["mount_z"])
    rig = Rig(WIDE, robots=mounts(mount))
    rig.settle(*{"both": [spare, robot], "spare": [spare], "robot": [robot]}[first], frames=20)
    for _ in range(2):
        for _ in range(20):
            assert posed(rig.frame(spare, robot)) == at(robot)
        for _ in range(80):
            assert posed(rig.frame(spare, stamp=rig.stamp + 1)) == []
        robot = replace(robot, x=-robot.x, y=-robot.y)
    assert not rig.poses.lifted


def test_a_spare_beside_the_table_is_no_robot_even_alone():
    rig = Rig(WIDE, robots=mounts(SIZED)).settle(Tag(-72, 0))
    assert posed(rig.frame(Tag(-72, 0))) == []
    parked = Tag(-68, 0, 12)
    assert posed(Rig(WIDE, robots=mounts(SIZED)).settle(parked).frame(parked)) == at(parked)


def test_a_lone_tag_of_unknown_size_beside_the_table_is_a_raised_robot_only_once_it_moves():
    rig = Rig(WIDE, robots=mounts(RAISED)).settle(Tag(-72, 0), frames=20)
    assert posed(rig.frame(Tag(-72, 0))) == []
    assert "spare copy until it moves or fits a size_cm: apriltag 7" in rig.poses.detail()
    assert posed(rig.frame(Tag(-72, 0), ROBOT)) == at(ROBOT)

    rig = Rig(WIDE, robots=mounts(RAISED)).settle(Tag(-68, 0, 12))
    for y in range(5):
        frame = rig.frame(parked := Tag(-68, y, 12))
    assert posed(frame) == at(parked) and not rig.poses.detail()
    assert posed(rig.settle().frame(parked)) == at(parked), "after it was hidden"


def test_a_spare_that_shows_only_after_the_robot_has_gone_is_told_by_its_size():
    rig = Rig(WIDE, robots=mounts(RAISED)).settle(ROBOT, frames=20).settle()
    assert posed(rig.settle(Tag(-72, 0)).frame(Tag(-72, 0))) == []
    assert posed(rig.frame(Tag(-72, 0), ROBOT)) == at(ROBOT)


def test_equal_copies_give_no_pose_until_one_moves():
    spare = Tag(-20, 10, 12)
    rig = Rig(robots=mounts(SIZED)).settle(spare, ROBOT, frames=30)
    assert posed(rig.frame(spare, ROBOT)) == []
    for step in range(1, 30):
        robot = replace(ROBOT, x=40 - step)
        assert posed(rig.frame(spare, robot)) == (at(robot) if step > 2 else []) or step == 2


def test_a_spare_that_is_put_on_the_robot_is_taken_up():
    rig = Rig(WIDE, robots=mounts(RAISED)).settle(ROBOT).settle(ROBOT, Tag(-72, 0))
    rig.frame(Tag(-72, 0), stamp=20)
    for step in range(40):
        frame = rig.frame(robot := Tag(step - 72, 0, 12))
    assert posed(frame) == at(robot)


def test_a_spare_under_another_camera_gives_way_to_the_robot():
    rigs, fusion = (
        [Rig(camera, robots=mounts(RAISED)).settle() for camera in (WIDE, TILTED)],
        PlayfieldPoses(),
    )
    for index in range(30):
        fused = fusion.update("left", rigs[0].frame(Tag(-72, 0)))
        fused += fusion.update("right", rigs[1].frame(*[ROBOT][: 5 < index < 20]))
        if index > 7:
            assert fused[-1].states.positions.tolist() == [pytest.approx([40, 20], abs=0.1)][: index < 20]


@pytest.mark.parametrize("camera", [OVERHEAD, TILTED], ids=["overhead", "tilted"])
@pytest.mark.parametrize("mount", [RAISED, SIZED, {"size_cm": 5}, {"mount_z": 0}], ids=str)
def test_a_lifted_robot_is_placed_by_its_size(camera, mount):
    robot = Tag(25, 12, mount.get("mount_z", 12))
    rig = Rig(camera, robots=mounts(mount)).settle(robot, frames=40)
    for rise in [*np.linspace(0, 30, 40), *[30] * 100, *np.linspace(30, 0, 40), 0]:
        record = rig.see(replace(robot, z=robot.z + rise))
        miss = np.hypot(record.world.x - 25, record.world.y - 12)
        assert miss < 0.6 + 4 * record.sigma_cm and (rise < 8 or miss < 2.5)
        assert rise < 20 or rig.poses.lifted == {"apriltag_7"}
    assert rig.settle(robot, frames=60).miss_cm(robot) < 0.15
    assert not rig.poses.lifted and not rig.poses.calibration.leans


@pytest.mark.parametrize("mount", [RAISED, SIZED], ids=str)
def test_a_robot_first_seen_in_a_hand(mount):
    held = Tag(25, 12, 42)
    rig = Rig(robots=mounts(mount)).settle(held, frames=20)
    assert mount is RAISED or rig.miss_cm(held) < 4 * rig.see(held).sigma_cm
    assert rig.settle(replace(held, z=12), frames=30).miss_cm(replace(held, z=12)) < 0.05
    assert rig.miss_cm(held) < 0.5


def test_a_size_given_with_the_margin_is_named_with_the_measured_one():
    rig = Rig(robots=mounts({"size_cm": 6.25})).settle(ROBOT, frames=30)
    on_floor = 5 / (1 - 12 / OVERHEAD.position[2])
    record = rig.see(ROBOT)
    assert record.measured_size_cm == pytest.approx(on_floor, abs=0.03)
    assert rig.miss_cm(ROBOT) < 3 * record.sigma_cm
    (note,) = (change.reason for change in rig.changes if "size_cm" in change.reason)
    assert f"size_cm 6.25, but measures {on_floor:.1f} cm" in note and note in rig.poses.detail()
    rig.configure(robots=mounts({"size_cm": 5}))
    assert rig.settle(ROBOT).poses.detail() is None


@pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])
@pytest.mark.parametrize("stated", ["config", "nadir", "locate"])
def test_the_stated_place_follows_the_camera(stated, places):
    x, y, height = OVERHEAD.position
    rig = Rig(places=places, robots=mounts(RAISED), height=height if stated == "config" else None).settle()
    if stated == "locate":
        assert rig.locate(height_cm=height).succeeded
    elif stated == "nadir":
        position = CameraPosition(height_cm=height, nadir_x_cm=x, nadir_y_cm=y)
        rig.poses.configure(rig.playfield, rig.robots, position, None)
    rig.settle(frames=20)
    for shift in ((0, 0, 3), (6, -4, 25), (0, 0, 0)):
        rig.camera = OVERHEAD.bumped(shift)
        assert rig.settle(frames=130).poses.calibration.position[2] == pytest.approx(
            height + shift[2], abs=0.6
        )
        assert rig.miss_cm(ROBOT) < (0.15 if places is NINE else 0.5)
        assert (f"to {height + shift[2]:.0f} cm up" in (rig.poses.detail() or "")) == bool(shift[2])
    rig.configure(height=height + 5)
    assert rig.settle(frames=20).poses.calibration.position[2] == pytest.approx(height + 5, abs=0.6)


@pytest.mark.parametrize("late", [0, 1])
def test_locating_a_second_camera_moves_no_parked_robot(late):
    rigs, fusion = (
        [Rig(TILTED, robots=mounts(RAISED)), Rig(robots=mounts(RAISED), height=None)],
        PlayfieldPoses(),
    )
    for rig in rigs:
        rig.settle(ROBOT)
    for index in range(80):
        if index == 30:
            rigs[1].configure(height=OVERHEAD.position[2])
        for number in (1 - late, late):
            frame = rigs[number].frame(ROBOT, stamp=1 + index / 30 + 0.01 * (number == late))
            for fused in fusion.update(str(number), frame):
                assert index < 3 or fused.states.positions.tolist() == [pytest.approx([40, 20], abs=0.15)]
    assert rigs[1].poses.located


def wood(seed):
    noise = np.random.default_rng(seed).normal(0, 1, (1000, 1480)).astype(np.float32)
    grain = cv2.GaussianBlur(noise, (0, 0), sigmaX=9, sigmaY=3)
    return 150 + 6 * grain / grain.std()


TABLE = wood(0)


def picture(rng, shift=(0, 0), degrees=0.0, light=1.0, table=TABLE):
    warp = cv2.getRotationMatrix2D((740, 500), degrees, 1)
    warp[:, 2] += np.subtract(shift, 100)
    return cv2.convertScaleAbs(
        cv2.warpAffine(table, warp, (1280, 800)) * light + rng.integers(-3, 4, (800, 1280))
    )


def with_markers_hidden(before, after):
    rig, watch = Rig(robots=mounts(RAISED)).settle(ROBOT), BackgroundWatch()
    for tags, gray in [
        ([*rig.markers, ROBOT], before),
        ([ROBOT], before),
        *(([ROBOT], each) for each in after),
    ]:
        found = watch.checked(gray, detect(rig.camera, tags, 0.03, rig.rng), rig.playfield.markers)
        rig.stamp += 1 / 30
        frame = rig.poses.update(found, rig.stamp, (1280, 800))
    return rig, frame


@pytest.mark.case("The camera or table is bumped")
@pytest.mark.parametrize(
    "bump", [{"shift": (3, 0)}, {"shift": (40, -15)}, {"shift": (-95, 90)}, {"degrees": 2}]
)
def test_a_bump_while_the_markers_are_hidden_is_noticed(bump):
    rng = np.random.default_rng(0)
    rig, frame = with_markers_hidden(picture(rng), [picture(rng, **bump)])
    assert frame.calibration_stale and posed(frame) == []
    assert rig.settle(ROBOT, frames=20).miss_cm(ROBOT) < 0.1


@pytest.mark.parametrize("change", ["light", "sheet", "cloth", "blank"])
def test_other_changes_while_the_markers_are_hidden_are_no_bump(change):
    rng = np.random.default_rng(0)
    table = np.full_like(TABLE, 150) if change == "blank" else TABLE
    before, after = picture(rng, table=table), [picture(rng, table=table) for _ in range(3)]
    if change == "light":
        after = [picture(rng, light=light) for light in (0.4, 1.4)]
    elif change == "cloth":
        after = [picture(rng, table=wood(1))] * 2
    elif change == "sheet":
        for step, gray in enumerate([before, *after]):
            gray[100:600, 100 + 20 * step : 700 + 20 * step] = (5 * TABLE[:500, :600] - 600).clip(0, 255)
    assert posed(with_markers_hidden(before, after)[1]) == at(ROBOT)

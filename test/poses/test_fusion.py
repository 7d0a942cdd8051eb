from dataclasses import replace

import numpy as np
import pytest

from aprilcam.poses import PlayfieldPoses
from aprilcam.sim.camera import camera_over, random_camera
from poses.pose_rig import NINE, OVERHEAD, TILTED, Rig, Tag, marker_tags, mounts, spread, survey

RAISED = mounts({"mount_z": 12})
GRID = dict(enumerate((x, y) for x in range(-120, 121, 40) for y in range(-80, 81, 32)))
COPIES = pytest.mark.case("Two copies of one id")


@pytest.fixture(scope="module")
def quarters():
    rng = np.random.default_rng(5)
    centres = (-60, -40), (60, -40), (60, 40), (-60, 40)
    cameras = [random_camera(rng, 130, 90, centre=centre, max_tilt_rad=0.25) for centre in centres]
    return [(camera, quarter(camera).settle().poses.calibration) for camera in cameras]


def quarter(camera, calibration=None):
    rig = Rig(camera, GRID, survey(GRID, policy="helpful"), RAISED, camera.position[2] + 0.5)
    rig.poses.restore(calibration)
    rig.markers = [tag for tag in rig.markers if camera.holds(camera.project(tag.corners())).all()]
    return rig


def lap(time):
    angle = 0.9 * time
    return Tag(
        70 * np.cos(angle), 45 * np.sin(angle), 12, np.arctan2(45 * np.cos(angle), -70 * np.sin(angle))
    )


def tour(quarters, phases, alive=lambda index, time: True):
    rigs, fusion, states, seen = [quarter(*each) for each in quarters], PlayfieldPoses(), [], []
    for time, index in sorted(
        (frame / 30 + phases[index], index) for frame in range(215) for index in range(4)
    ):
        if alive(index, time):
            placed = rigs[index].frame(lap(time), stamp=time)
            seen += [time] * len(placed.robots()[1])
            states += [fused.states for fused in fusion.update(str(index), placed)]
    return [it for it in states if it.stamp > 0.15], np.array(seen), fusion


def miss(states):
    return complex(*states.positions[0]) - complex(lap(states.stamp).x, lap(states.stamp).y)


@pytest.mark.parametrize("phases", [(0, 0, 0, 0), (0, 0.021, 0.009, 0.027)], ids=["in step", "free"])
def test_a_robot_crosses_four_cameras_with_no_gap_or_step(quarters, phases):
    states, _, fusion = tour(quarters, phases)
    assert all(it.names == ["apriltag_7"] for it in states)
    assert np.diff([it.stamp for it in states]) == pytest.approx(1 / 30)
    assert np.abs(np.diff([miss(it) for it in states])).max() < 0.2
    assert states[-1].stamp > 7.1
    assert 0 < max(fusion.disagreements().values()) < 0.2


def zigzag(time):
    """Through the middle, where all four cameras overlap, with an instant quarter turn every 0.29 s."""
    legs, part = divmod(time / 0.29, 1)
    headings = [np.exp(1j * (0.6 + np.pi / 4 * (-1) ** leg)) for leg in range(int(legs) + 1)]
    at = -45 - 35j + 40 * 0.29 * (sum(headings[:-1]) + part * headings[-1])
    return Tag(at.real, at.imag, 12, np.angle(headings[-1]))


@pytest.mark.parametrize("delays", [(0, 0, 0, 0), (0.07, 0, 0.07, 0)], ids=["prompt", "two delayed"])
def test_sudden_turns_make_no_step_and_stamps_only_rise(quarters, delays):
    rigs, fusion, poses = [quarter(*each) for each in quarters], PlayfieldPoses(), []
    phases = (0, 0.021, 0.009, 0.027)
    for time, index in sorted((frame / 30 + phases[i], i) for frame in range(120) for i in range(4)):
        stamp = time - delays[index]
        for fused in fusion.update(
            str(index), rigs[index].frame(zigzag(stamp + 0.1), stamp=stamp, received=time)
        ):
            poses += fused.captured if time > 0.15 else []
    assert len(poses) > 110 and np.diff([it.stamp for it in poses]).min() > 0
    if not any(delays):
        truths = [zigzag(it.stamp + 0.1) for it in poses]
        misses = [
            complex(*it.positions[0]) - complex(at.x, at.y) for it, at in zip(poses, truths, strict=True)
        ]
        assert np.abs(np.diff(misses)).max() < 0.2


def test_losing_a_camera_loses_only_what_it_alone_saw(quarters):
    phases = (0, 0.021, 0.009, 0.027)
    states, seen, _ = tour(quarters, phases, lambda index, time: index != 3 or not 0.5 < time < 6)
    posed = np.array([it.stamp for it in states if it.names])
    assert np.diff([it.stamp for it in states]).max() < 2 / 30
    assert 0.6 * len(states) < len(posed) < len(states)
    assert all(np.abs(posed - time).min() < 1 / 30 for time in seen[(seen > 0.15) & (seen < 7)])
    assert max(abs(miss(it)) for it in states if it.names) < 0.3


def test_one_camera_adds_no_delay():
    rig, fusion = Rig(robots=RAISED), PlayfieldPoses()
    for index in range(15):
        placed = rig.frame(Tag(index, 0, 12))
        (fused,) = fusion.update("only", placed)
        assert fused.to_record(1) == placed.to_record(1)
        assert fused.states.names == ([] if placed.placed is None else ["apriltag_7"])
    assert fused.states.stamp == rig.stamp and len(fused.states.markers_seen) == 9


def both(rigs, fusion, *views, **timing):
    fused = []
    for index, (rig, tags) in enumerate(zip(rigs, views, strict=True)):
        fused += fusion.update(str(index), rig.frame(*tags, **timing))
    return fused[-1] if fused else None


@pytest.mark.case("One camera located and another not")
def test_a_located_camera_outweighs_one_that_is_not():
    rigs = [Rig(robots=RAISED, height=None).settle(), Rig(TILTED, robots=RAISED).settle()]
    fusion, tag = PlayfieldPoses(), Tag(40, 20, 12)
    assert [rig.see(tag).mount_z_applied for rig in rigs] == [False, True]
    for _ in range(20):
        fused = both(rigs, fusion, [tag], [tag])
    (record,) = [it for it in fused.to_record(0).tags if it.robot]
    assert record.mount_z_applied and (record.world.x, record.world.y) == pytest.approx((40, 20), abs=0.05)
    assert len(fused.to_record(0).tags) == 10
    assert fusion.disagreements()["0", "1"] > 1
    alone = both(rigs, fusion, [tag], []).to_record(0)
    assert [it.mount_z_applied for it in alone.tags if it.robot] == [False]


@pytest.mark.case("Stamps repeat")
def test_a_camera_with_a_wrong_clock_does_not_drag_the_pose():
    rigs, fusion = [Rig(robots=RAISED).settle(), Rig(TILTED, robots=RAISED).settle()], PlayfieldPoses()
    for time in 5 + np.arange(20) / 30:
        tag = Tag(30 * (time - 5), 0, 12)
        fused = fusion.update("right", rigs[0].frame(tag, stamp=time, received=time))
        fused += fusion.update("wrong", rigs[1].frame(tag, stamp=time + 0.9, received=time))
    assert [it.states.stamp for it in fused] == [time]
    assert fused[0].states.positions[0] == pytest.approx([tag.x, 0], abs=0.05)


def test_a_slow_camera_does_not_hold_up_a_fast_one():
    rigs, fusion = [Rig(robots=RAISED).settle(), Rig(TILTED, robots=RAISED).settle()], PlayfieldPoses()
    for index in range(60):
        time = 1 + index / 30
        if index % 4 == 0:
            fusion.update("slow", rigs[1].frame(stamp=time - 0.01))
        stamps = [it.states.stamp for it in fusion.update("fast", rigs[0].frame(stamp=time))]
        assert index < 30 or stamps == [time]


def test_tags_on_one_body_give_one_pose():
    front = {"name": "rover", "mount_x": 5, "mount_z": 12}
    back = {"name": "rover", "number": 8, "mount_x": -5, "mount_z": 6, "mount_yaw_rad": np.pi}
    rig, fusion = Rig(robots=mounts(front, back)).settle(), PlayfieldPoses()
    tags = Tag(20, 15, 12, np.pi / 2), Tag(20, 5, 6, -np.pi / 2, number=8)
    for shown in (tags, tags[:1], tags[1:]):
        (fused,) = fusion.update("camera", rig.frame(*shown))
        assert fused.states.names == ["rover"]
        assert [*fused.states.positions[0], *fused.states.yaws] == pytest.approx(
            [20, 10, np.pi / 2], abs=0.04
        )
        assert len([it for it in fused.to_record(0).tags if it.robot == "rover"]) == len(shown)


@COPIES
def test_a_robot_is_never_mistaken_for_a_copy_of_its_tag():
    rig, fusion, spare = Rig(robots=RAISED).settle(), PlayfieldPoses(), Tag(0, 12)
    for index in range(70):
        robot = Tag(index - 35, 0, 12)
        hidden = 40 < index < 50
        tags = [robot] if index < 3 else [spare] if hidden else [spare, robot][:: 1 if index % 2 else -1]
        (fused,) = fusion.update("camera", rig.frame(*tags))
        assert fused.states.positions.tolist() == ([] if hidden else [pytest.approx([robot.x, 0], abs=0.05)])
        records = [it for it in fused.to_record(0).tags if it.tag.family == "apriltag"]
        assert [it.duplicate for it in records] == [index >= 3] * len(tags)
        assert [it.world.y for it in records if it.robot] == ([] if hidden else [pytest.approx(0, abs=0.05)])
    assert "in view twice: apriltag 7" in rig.poses.detail()


@COPIES
def test_copies_under_different_cameras_are_not_averaged():
    rigs, fusion = [Rig(robots=RAISED).settle(), Rig(TILTED, robots=RAISED).settle()], PlayfieldPoses()
    robot, spare = Tag(-30, 0, 12), Tag(30, 10, 12)
    for index in range(20):
        hidden = 10 < index < 15
        fused = both(rigs, fusion, [] if hidden else [robot], [spare] if index > 4 else [])
        assert fused.states.positions.tolist() == ([] if hidden else [pytest.approx([-30, 0], abs=0.05)])


@COPIES
def test_a_spare_marker_on_the_table_is_no_bump_and_is_not_calibrated_from():
    spare = replace(marker_tags()[0], x=10, y=10)
    rig = Rig(OVERHEAD).settle().settle(spare)
    assert rig.kinds == ["calibrated"] and rig.calibrate().succeeded
    fresh = Rig(OVERHEAD).settle(spare)
    assert fresh.poses.calibration is None and "in view twice: aruco 1" in fresh.poses.detail()


def test_the_ellipse_follows_the_care_that_the_markers_show():
    class Tipped(Tag):
        def corners(self):
            corners = super().corners()
            corners[:2, 2] += 0.03 * (self.number % 4)
            return corners

    tag, robots = Tag(40, 25, 12), mounts({"mount_z": 12, "size_cm": 5})
    exact, tipped = (Rig(TILTED, robots=robots, height=None, noise_px=0.01) for _ in range(2))
    tipped.markers = [Tipped(**vars(marker)) for marker in tipped.markers]
    sigmas = [rig.settle(tag).see(tag).sigma_cm for rig in (exact, tipped)]
    assert sigmas[0] < 0.005 and sigmas[1] > 3 * sigmas[0]
    assert exact.miss_cm(tag) < 3.5 * sigmas[0] and tipped.miss_cm(tag) < 3.5 * sigmas[1]


def test_errors_fall_inside_the_95_percent_ellipse_about_that_often():
    inside = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        camera = camera_over(120, 80, tilt_rad=rng.uniform(0, 0.5), k1=-0.15, k2=0.02, border_cm=10)
        places = {n: (x + rng.normal(0, 0.1), y + rng.normal(0, 0.1)) for n, (x, y) in NINE.items()}
        rig = Rig(camera, places, survey(), RAISED, 127 + rng.uniform(-1, 1), seed=seed)
        rig.settle()
        for tag in spread(rng, 12, 12):
            states = PlayfieldPoses().update("camera", rig.frame(tag))[0].states
            error = states.positions[0] - (tag.x, tag.y)
            inside.append(error @ np.linalg.solve(states.covariances[0, :2, :2], error) < 5.991)
    assert 0.88 < np.mean(inside) < 0.995

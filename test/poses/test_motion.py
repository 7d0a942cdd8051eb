import numpy as np
import pytest

from aprilcam.geometry.plane import rms
from aprilcam.model.tags import TagId
from poses.pose_rig import Rig, Tag, mounts

SLOW = pytest.mark.case("2 cm/s")
STAMPS = pytest.mark.case("Stamps repeat")


@pytest.fixture(scope="module")
def calibration():
    return Rig().settle().poses.calibration


@pytest.fixture
def rig(calibration):
    rig = Rig(robots=mounts({"mount_z": 10}), noise_px=0.05)
    rig.poses.restore(calibration)
    return rig


def follow(rig, path, times, stamps=None):
    stamps = times if stamps is None else stamps
    return [rig.see(path(time), stamp=stamp) for time, stamp in zip(times, stamps, strict=True)]


def driving(speed, yaw=0.0):
    return lambda time: Tag(-40 + speed * time, 5, 10, yaw)


def turned(angle):
    return np.angle(np.exp(1j * np.asarray(angle)))


@pytest.mark.case("A still tag straight under the camera")
@pytest.mark.parametrize("noise_px", [0.01, 0.06])
def test_a_still_tag_is_still(rig, noise_px):
    rig.noise_px = noise_px
    records = follow(rig, lambda _: Tag(0, 8, 10, np.pi), np.arange(1001) / 30)
    assert records[0].speed is None
    assert {(it.speed, it.heading_rad, it.turn_rate_rad_s) for it in records[1:]} == {(0, None, 0)}
    assert np.degrees(np.std(turned([it.yaw_rad - np.pi for it in records]))) < 0.1


@SLOW
@pytest.mark.parametrize("speed", [0.5, 2, 40])
@pytest.mark.parametrize("dropped", [0, 0.3])
def test_speed_is_within_3_percent(rig, speed, dropped):
    times = (np.arange(60) / 30)[rig.rng.random(60) >= dropped]
    speeds = np.array([it.speed for it in follow(rig, driving(speed), times)[1:]])
    assert speeds[times[1:] > 0.7] == pytest.approx(speed, rel=0.03 if speed >= 2 else 0.1)


@SLOW
def test_turning_on_the_spot_about_an_offset_mount(rig):
    rig.configure(robots=mounts({"mount_z": 10, "mount_x": 4, "mount_y": -2, "mount_yaw_rad": 1}))

    def spinning(time):
        at = 20 + 10j + (4 - 2j) * np.exp(3j * time)
        return Tag(at.real, at.imag, 10, 3 * time + 1)

    times = np.arange(90) / 30
    for time, record in list(zip(times, follow(rig, spinning, times), strict=True))[10:]:
        assert (record.world.x, record.world.y) == pytest.approx((20, 10), abs=0.06)
        assert abs(turned(record.yaw_rad - 3 * time)) < 0.01
        assert (record.speed, record.heading_rad) == (0, None)
        assert record.turn_rate_rad_s == pytest.approx(3, rel=0.03)


@SLOW
def test_reversing_has_heading_opposite_to_yaw(rig):
    record = follow(rig, driving(10, yaw=np.pi), np.arange(20) / 30)[-1]
    assert abs(turned(record.heading_rad - record.yaw_rad)) == pytest.approx(np.pi, abs=0.02)


def test_starts_and_stops_show_within_frames_and_poses_do_not_lag(rig):
    times = np.arange(90) / 30
    records = follow(rig, lambda time: driving(20)(np.clip(time - 1, 0, 1)), times)
    assert records[30].speed == 0 and records[33].speed == pytest.approx(20, rel=0.05)
    assert records[63].speed < 0.5 and all(it.speed == 0 for it in records[68:])
    assert [it.world.x for it in records] == pytest.approx(-40 + 20 * np.clip(times - 1, 0, 1), abs=0.04)


def test_heading_keeps_up_round_a_bend(rig):
    def circling(time):
        return Tag(20 * np.cos(2 * time), 20 * np.sin(2 * time), 10, 2 * time + np.pi / 2)

    records = follow(rig, circling, np.arange(90) / 30)[10:]
    assert np.degrees(rms(turned([it.heading_rad - it.yaw_rad for it in records]))) < 0.5
    assert [it.speed for it in records] == pytest.approx([40] * 80, rel=0.01)


def test_jitter_in_the_stamps_is_filtered_out(rig):
    times = np.arange(90) / 30
    records = follow(rig, driving(25), times, times + rig.rng.normal(0, 0.003, 90))
    assert rms([it.speed / 25 - 1 for it in records[30:]]) < 0.04


@STAMPS
@pytest.mark.parametrize(
    "spoil",
    [
        lambda times: np.where(np.arange(60) % 7 == 6, times - 1 / 30, times),
        lambda times: np.where(np.arange(60) % 7 == 6, times - 1 / 30 + 1e-5, times),
        lambda times: times - (np.arange(60) > 20) / 30,
        lambda times: times - (np.arange(60) == 20) * 0.1,
        lambda times: times - (np.arange(60) > 20) * 0.9,
        lambda times: times + (np.arange(60) > 20) * 0.9,
    ],
    ids=["repeats", "near repeats", "a repeat that stays", "one out of order", "back", "forward"],
)
def test_bad_stamps_make_no_spike_and_lose_no_pose(rig, spoil):
    times = np.arange(60) / 30
    records = follow(rig, driving(20), times, spoil(times))
    assert all(it.world for it in records)
    assert max(it.speed or 0 for it in records) < 22
    assert records[-1].speed == pytest.approx(20, rel=0.03)


@STAMPS
@pytest.mark.parametrize("stamps_loop", [True, False])
def test_a_looping_recording_makes_no_spike(rig, stamps_loop):
    times = np.tile(np.arange(20) / 30, 3)
    records = follow(rig, driving(20), times, None if stamps_loop else np.arange(60) / 30)
    assert all(it.world for it in records) and max(it.speed or 0 for it in records) < 22


@STAMPS
@pytest.mark.parametrize(("skew", "word"), [(0.9, "behind"), (-0.9, "ahead")])
def test_skew_is_reported(rig, skew, word):
    for time in np.arange(40) / 30:
        record = rig.see(driving(20)(time), stamp=time, received=time + skew)
    assert record.speed == pytest.approx(20, rel=0.03)
    assert rig.poses.skew_s == pytest.approx(skew) and word in rig.poses.detail()


def test_one_frame_a_second_still_gives_a_speed(rig):
    assert follow(rig, driving(5), np.arange(6.0))[-1].speed == pytest.approx(5, rel=0.01)


def test_one_tag_can_be_asked_for(rig):
    placed = rig.frame(Tag(5, 5, 10))
    assert placed.to_record(9, only=TagId("apriltag", 7)).tags == placed.to_record(9).tags[-1:]
    assert placed.to_record(9, only=TagId("aruco", 40)).tags == []


def test_stamps_that_never_advance_give_poses_and_no_speed(rig):
    records = follow(rig, driving(20), np.arange(10) / 30, [0.0] * 10)
    assert all(it.world and it.speed is None for it in records)


def test_a_new_mount_does_not_interrupt_a_speed(rig):
    times = np.arange(30) / 30
    follow(rig, driving(20), times[:20])
    rig.configure(robots=mounts({"mount_z": 10, "mount_x": 1}))
    assert [it.speed for it in follow(rig, driving(20), times[20:])] == pytest.approx([20] * 10, rel=0.03)

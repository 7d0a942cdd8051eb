from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.model.documents import CameraPosition
from aprilcam.poses.replay import Seen, Setup, replay
from poses.pose_rig import TILTED, survey
from poses.webcam_rig import HEIGHT, Leaning, Webcam, circling, fleet, robots_for, score


def parked(time):
    return Leaning(40, 25, HEIGHT, size=4.2)


@pytest.fixture(scope="module")
def learned():
    rig = Webcam(fleet(lean_rad=0.14))
    rig.run(2)
    return rig.poses.calibration


@pytest.mark.parametrize(
    ("readout", "direction"), [(0.028j, "down"), (-0.015j, "up"), (0.03, "right"), (-0.02, "left")]
)
def test_the_readout_and_its_direction_are_learned_and_poses_hold_at_the_stamp(readout, direction):
    rig = Webcam(fleet(), complex(readout), camera=TILTED)
    rig.run(2)
    result, summary = score(rig.run(1), rig.paths), rig.poses.calibration.summary()
    assert summary["readout_ms"] == pytest.approx(abs(readout) * 1e3, rel=0.05)
    assert summary["readout_direction"] == direction
    assert result.posed == 1 and result.mm < 0.2 and result.degrees < 0.1 and result.inside > 0.9


@pytest.mark.parametrize("lean_rad", [0, 0.14])
def test_a_global_shutter_comes_out_as_zero(lean_rad):
    rig = Webcam(fleet(lean_rad=lean_rad), 0j)
    rig.run(3)
    summary = rig.poses.calibration.summary()
    assert (summary["readout_ms"], summary["readout_direction"]) == (0, None)
    assert len(summary["leans"]) == (4 if lean_rad else 0)


@pytest.mark.parametrize("speed", [60, 150])
def test_the_covariance_covers_a_shutter_that_is_not_yet_known(speed):
    rig = Webcam(fleet(speed))
    result = score(rig.run(0.47)[10:], rig.paths)
    assert not rig.poses.calibration.readout.known
    assert result.mm > 2 and result.inside > 0.85 and result.yaws_inside > 0.9


def test_parked_robots_teach_nothing_of_the_shutter_and_undo_nothing(learned):
    fresh, restored = Webcam([parked]), Webcam([parked])
    restored.poses.restore(learned)
    for rig in (fresh, restored):
        rig.run(2)
    assert fresh.poses.calibration.summary()["readout_ms"] is None
    assert restored.poses.calibration.readout == learned.readout
    assert score(restored.run(0.2), [parked]).degrees < 0.1, "the tag has been glued on level since"


def test_what_was_learned_is_stored_outlives_a_bump_and_gives_way_to_another_camera(learned):
    rig = Webcam(fleet(lean_rad=0.14))
    rig.poses.restore(Calibration.model_validate_json(learned.model_dump_json()))
    assert score(rig.run(0.3)[3:], rig.paths).mm < 0.2
    rig.camera = rig.camera.bumped((3, 0, 0))
    result = score(rig.run(0.55)[-4:], rig.paths)
    assert rig.kinds == ["stale", "calibrated"] and result.mm < 0.3 and result.degrees < 0.1
    rig.readout = 0j
    rig.run(3)
    assert rig.poses.calibration.summary()["readout_ms"] == 0


def test_a_calibration_stored_without_a_readout_opens_as_not_known(learned):
    stored = learned.model_dump(mode="json", exclude={"readout", "leans", "time_offset_s"})
    assert not Calibration.model_validate(stored).readout.known


def test_corners_and_heading_hold_at_the_stamp_too(learned):
    rig = Webcam(fleet(lean_rad=0.14))
    rig.poses.restore(learned)
    for frame in rig.run(0.5)[5:]:
        record, tag = frame.to_record(0).tags[-1], rig.paths[-1](frame.stamp)
        corners = np.array([(corner.x, corner.y) for corner in record.world_corners])
        assert corners == pytest.approx(replace(tag, lean=0j).corners()[:, :2], abs=0.03)
        assert abs(np.angle(np.exp(1j * (record.heading_rad - tag.yaw)))) < 0.01


def test_stops_starts_and_stamp_jitter_leave_the_readout_right():
    def shuttling(centre, number):
        def at(time):
            place = centre + 14 * np.sin(4 * time + number).clip(-0.9, 0.9) * np.exp(1j * number)
            return Leaning(place.real, place.imag, HEIGHT, number + 0.3, number, 4.2, lean=0.1)

        return at

    rig = Webcam([shuttling(-30 + 18j, 7), shuttling(30 - 15j, 8)])
    for _ in range(120):
        rig.late_s = rig.rng.normal(0, 0.001)
        rig.step()
    assert rig.poses.calibration.readout.down_s == pytest.approx(0.028, rel=0.05)
    rig.late_s = 0
    result = score(rig.run(2), rig.paths)
    assert result.mm < 0.7 and result.inside > 0.8


def test_a_tag_in_a_hand_spoils_nothing():
    def waved(time):
        return replace(
            circling(0j, 40, number=20)(time), z=25 + 8 * np.sin(time * 3), lean=0.3 * np.exp(4j * time)
        )

    rig = Webcam([*fleet(), waved], robots=robots_for(fleet()))
    rig.run(3)
    assert rig.poses.calibration.readout.down_s == pytest.approx(0.028, rel=0.05)
    assert not rig.poses.calibration.leans


@pytest.mark.parametrize("height", ["true", None])
def test_a_lean_is_learned_and_brings_no_warning_about_the_size(height):
    paths = fleet(lean_rad=0.14)
    rig = Webcam(paths, robots=robots_for(paths, size_cm=4.2), height=height)
    for _ in range(75):
        rig.step()
        assert "size_cm" not in (rig.poses.detail() or "")
    frames = rig.run(0.5)
    result = score(frames, paths)
    assert result.mm < 0.3 and result.degrees < 0.1
    assert [it["lean_rad"] for it in rig.poses.calibration.summary()["leans"]] == pytest.approx(
        [0.14] * 4, abs=0.015
    )
    assert frames[-1].to_record(0).tags[-1].measured_size_cm == pytest.approx(4.2, abs=0.02)


def test_a_recording_has_what_it_teaches_applied_from_its_first_frame():
    rig = Webcam(fleet(lean_rad=0.14))
    seen = [Seen(rig.detections(time), time, rig.size) for time in np.arange(45) / 30]
    frames = list(replay(seen, Setup(survey(), rig.robots, CameraPosition(height_cm=127), None), print))
    first, rest = score(frames[:2], rig.paths), score(frames[2:], rig.paths)
    assert len(frames) == 45 and first.posed == rest.posed == 1
    assert first.mm < 0.6 and first.degrees < 0.5 and rest.mm < 0.2 and rest.degrees < 0.1


@pytest.mark.parametrize("restored", [False, True])
def test_shear_and_lean_are_not_taken_for_a_rise(learned, restored):
    rig = Webcam(fleet(lean_rad=0.14))
    rig.poses.restore(learned if restored else None)
    rig.run(2.5)
    for frame in rig.run(1):
        assert frame.to_record(0).tags[-1].sigma_cm < 0.04
        assert not rig.poses._lifts.rising_rows

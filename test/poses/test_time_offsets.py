import numpy as np
import pytest

from aprilcam.poses import PlayfieldPoses
from poses.pose_rig import NINE, TILTED, survey
from poses.webcam_rig import Webcam, fleet


def cameras(late_s, speed=60, **second):
    paths = fleet(speed)
    rigs = [Webcam(paths), Webcam(paths, -0.02j, late_s, camera=TILTED, seed=1, **second)]
    rigs[1].stamp = 0.011
    return rigs


def drive(rigs, fusion, seconds):
    states = []
    for _ in range(round(seconds * 30)):
        for index, rig in enumerate(rigs):
            states += [fused.states for fused in fusion.update(str(index), rig.step())]
            for camera, offset in fusion.time_offsets.news().items():
                rigs[int(camera)].poses.set_time_offset(offset)
    return states


def worst_miss_cm(states, paths):
    return max(
        np.hypot(*(it.positions[0] - (paths[0](it.stamp).x, paths[0](it.stamp).y)))
        for it in states
        if it.names
    )


def offsets(rigs):
    return [rig.poses.calibration.time_offset_s for rig in rigs]


@pytest.mark.parametrize("late_s", [0.02, 0.11])
def test_a_late_camera_is_found_stored_and_allowed_for(late_s):
    rigs, fusion = cameras(late_s), PlayfieldPoses()
    states = drive(rigs, fusion, 6.5)
    assert offsets(rigs) == pytest.approx([0, late_s], abs=5e-4)
    assert worst_miss_cm(states[-15:], rigs[0].paths) < 0.05
    assert np.diff([it.stamp for it in states[20:]]).min() > 0
    assert worst_miss_cm(drive(rigs, PlayfieldPoses(), 0.5), rigs[0].paths) < 0.05, "after a restart"


def test_calibrations_that_disagree_are_not_taken_for_a_time_offset():
    turned = {number: (x - 0.004 * y + 0.3, y + 0.004 * x) for number, (x, y) in NINE.items()}
    rough = {n: np.add(at, np.random.default_rng(n).normal(0, 0.1, 2)).tolist() for n, at in turned.items()}
    rigs = cameras(0.0, speed=30, playfield=survey(rough))
    drive(rigs, PlayfieldPoses(), 5)
    assert offsets(rigs) == pytest.approx([0, 0], abs=1e-3)

from dataclasses import replace

import numpy as np
import pytest

from aprilcam.model.documents import CameraPosition
from aprilcam.poses.replay import Seen, Setup, replay
from poses.pose_rig import FOUR, NINE, OVERHEAD, TILTED, survey
from poses.webcam_rig import Webcam, fleet, score

LAYOUTS = pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])


def settled(**options):
    rig = Webcam(fleet(20), 0j, **options)
    rig.run(1.5)
    rig.changes.clear()
    return rig


def breathe(rig, zooms):
    frames = []
    for rig.zoom in zooms:
        frames.append(rig.step())
    return score(frames, rig.paths)


@LAYOUTS
@pytest.mark.parametrize("camera", [OVERHEAD, TILTED], ids=["overhead", "tilted"])
@pytest.mark.parametrize(
    "zooms", [1 + 0.012 * np.sin(np.arange(40) / 5), [1.006] * 30 + [1] * 10], ids=["hunt", "step"]
)
def test_focus_breathing_leaves_no_gap(places, camera, zooms):
    rig = settled(places=places, camera=camera)
    result = breathe(rig, zooms)
    assert result.posed == 1 and result.mm < 0.25 and result.inside > 0.9
    assert set(rig.kinds) <= {"refined"}


@LAYOUTS
def test_a_marker_that_was_moved_or_is_hidden_does_not_lead_the_drift_astray(places):
    rig = settled(places=places)
    moved, *others = rig.markers
    for first in ([replace(moved, x=moved.x + 0.6)], []):
        rig.markers = first + others
        result = breathe(rig, 1 + 0.006 * np.sin(np.arange(32) / 5))
        assert result.posed == 1 and result.mm < 0.4


def test_drift_that_lasts_becomes_the_calibration_even_with_a_marker_hidden():
    rig = settled()
    rig.markers, frames = rig.markers[1:], []
    for step in range(130):
        rig.camera = OVERHEAD.bumped(tilt_rad=min(step, 30) * 4e-4)
        frames.append(rig.step())
    result = score(frames, rig.paths)
    assert result.posed == 1 and result.mm < 0.2 and rig.kinds == ["refined"]
    assert rig.poses.calibration.to_pixels([40, 20]) == pytest.approx(
        rig.camera.project([40, 20, 0]), abs=0.1
    )


def test_a_recording_from_a_hand_held_camera_is_posed_throughout():
    rig, seen = Webcam(fleet(20), 0j), []
    for time in np.arange(70) / 30:
        shift = np.sin(np.array([3, 4, 2]) * time) * (3, 2, 4)
        rig.camera = TILTED.bumped(tuple(shift), 0.02 * np.sin(7 * time), 0.03 * np.sin(5 * time))
        seen.append(Seen(rig.detections(time), time, rig.size))
    frames = list(replay(seen, Setup(survey(), rig.robots, CameraPosition(), None), print))
    result = score(frames, rig.paths)
    assert result.posed == 1 and result.mm < 1 and result.inside > 0.85

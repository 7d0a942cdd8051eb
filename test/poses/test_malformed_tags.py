import numpy as np
import pytest

from poses.pose_rig import Rig, Tag, detect, mounts


@pytest.mark.parametrize(
    "corners",
    [[[5.0, 5.0]] * 4, [[1, 1], [2, 2], [30, 30], [4, 4]], [[np.nan, 0], [0, 9], [9, 9], [9, 0]]],
    ids=["a point", "a line", "not a number"],
)
def test_a_tag_with_no_area_is_left_out_and_the_others_are_placed(corners):
    rig, robot = Rig(robots=mounts({"mount_z": 0})).settle(), Tag(40, 20)
    detections = detect(rig.camera, [robot, *rig.markers], rig.noise_px, rig.rng)
    detections.corners[1] = corners
    frame = rig.poses.update(detections, rig.stamp + 0.03, (rig.camera.width, rig.camera.height))
    assert frame.lineup.tags == [detections.ids[0], *detections.ids[2:]]
    assert frame.placed.poses[0, 0] == pytest.approx(40 + 20j, abs=0.1)

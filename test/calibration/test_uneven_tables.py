from dataclasses import dataclass

import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.geometry.plane import rms
from poses.pose_rig import NINE, OVERHEAD, Rig, Tag, mounts, spread

SAGS = {
    "held at the corners": lambda x, y: 0.3 * ((x / 60) ** 2 + (y / 40) ** 2) - 0.4,
    "held all round": lambda x, y: 0.27 - 0.6 * (1 - (x / 60) ** 2) * (1 - (y / 40) ** 2),
    "held at the ends": lambda x, y: 0.6 * (x / 60) ** 2 - 0.2,
}


@dataclass(frozen=True)
class Lying(Tag):
    surface: object = None

    def corners(self):
        corners = super().corners()
        corners[:, 2] += self.surface(corners[:, 0], corners[:, 1])
        return corners


def on(surface):
    rig = Rig(robots=mounts({"mount_z": 12}), noise_px=0.01)
    rig.markers = [Lying(**vars(marker), surface=surface) for marker in rig.markers]
    return rig.settle()


@pytest.mark.parametrize("surface", SAGS.values(), ids=SAGS)
def test_a_sag_is_measured_and_tags_on_it_are_placed_right(surface):
    rig = on(surface)
    tags = [Lying(**vars(tag), surface=surface) for tag in spread(rig.rng, 20, 12)]
    assert rms(list(map(rig.miss_cm, tags))) < 0.02
    calibration = Calibration.model_validate_json(rig.poses.calibration.model_dump_json())
    assert calibration.summary()["table_uneven"]
    assert calibration.error_mm < 0.1
    pixel = OVERHEAD.project([*NINE[1], surface(*NINE[1])])
    assert calibration.to_pixels(NINE[1]) == pytest.approx(pixel, abs=0.1)
    assert calibration.to_world(pixel) == pytest.approx(NINE[1], abs=0.01)


def test_the_covariance_covers_a_robot_that_leans_with_the_table():
    rig = on(SAGS["held at the corners"])
    downhill_cm = 12 * 0.6 * 30 / 40**2
    assert 0.3 * downhill_cm < rig.see(Tag(0, 30, 12)).sigma_cm < downhill_cm


def test_a_flat_table_is_taken_as_flat():
    assert on(lambda x, y: 0 * x).poses.calibration.table is None

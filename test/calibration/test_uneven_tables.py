from dataclasses import dataclass

import numpy as np
import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.geometry.plane import rms
from aprilcam.geometry.space import turned_by
from aprilcam.sim.camera import camera_over
from poses.pose_rig import NINE, OVERHEAD, Rig, Tag, mounts, spread
from poses.webcam_rig import Leaning, Webcam, fleet

SAGS = {
    "held at the corners": lambda x, y: 0.3 * ((x / 60) ** 2 + (y / 40) ** 2) - 0.4,
    "held all round": lambda x, y: 0.27 - 0.6 * (1 - (x / 60) ** 2) * (1 - (y / 40) ** 2),
    "held at the ends": lambda x, y: 0.6 * (x / 60) ** 2 - 0.2,
    "bowed upward": lambda x, y: 0.2 - 0.6 * (x / 60) ** 2,
}


@dataclass(frozen=True)
class Lying(Tag):
    surface: object = None

    def corners(self):
        """A rigid square that leans with the table, as its robot does."""
        x, y, surface = self.x, self.y, self.surface
        slope = np.array([surface(x + 1, y) - surface(x - 1, y), surface(x, y + 1) - surface(x, y - 1)]) / 2
        turn = turned_by(np.array([slope[1], -slope[0], 0]))
        return (super().corners() - (x, y, 0)) @ turn.T + (x, y, surface(x, y))


ASKEW = camera_over(120, 80, tilt_rad=0.1, tilt_toward_rad=1, k1=-0.1, k2=0.008, border_cm=10)


def on(surface, camera=ASKEW):
    rig = Rig(camera, robots=mounts({"mount_z": 12}), noise_px=0.01)
    rig.markers = [Lying(**vars(marker), surface=surface) for marker in rig.markers]
    return rig.settle()


@pytest.mark.parametrize("surface", SAGS.values(), ids=SAGS)
def test_a_sag_is_measured_and_robots_that_lean_with_it_are_placed_right(surface):
    rig = on(surface)
    tags = [Lying(**vars(tag), surface=surface) for tag in spread(rig.rng, 20, 12)]
    assert rms(list(map(rig.miss_cm, tags))) < 0.025
    calibration = Calibration.model_validate_json(rig.poses.calibration.model_dump_json())
    assert calibration.summary()["table_uneven"]
    assert calibration.error_mm < 0.1
    pixel = ASKEW.project([*NINE[1], surface(*NINE[1])])
    assert calibration.to_pixels(NINE[1]) == pytest.approx(pixel, abs=0.1)
    assert calibration.to_world(pixel) == pytest.approx(NINE[1], abs=0.01)


@pytest.mark.parametrize("surface", SAGS.values(), ids=SAGS)
def test_the_covariance_covers_the_round_sag_that_a_level_camera_takes_for_distortion(surface):
    rig, tag = on(surface, OVERHEAD), Lying(40, 25, 12, surface=surface)
    # The 95% ellipse is a radial line, and `sigma_cm` the RMS of its two axes.
    assert rig.miss_cm(tag) < 2.45 * 2**0.5 * rig.see(tag).sigma_cm < 0.4


def test_z_is_zero_at_the_mean_height_of_the_markers():
    surface = SAGS["held at the corners"]
    calibration = on(surface).poses.calibration
    places = np.array(list(NINE.values())) @ (1, 1j)
    heights = surface(places.real, places.imag)
    lifts = calibration.table.lifts(places)
    assert lifts * calibration.camera.height == pytest.approx(heights - heights.mean(), abs=0.05)


def test_the_slope_under_a_leaning_tag_is_not_taken_for_readout():
    @dataclass(frozen=True)
    class LeaningAndLying(Lying, Leaning):
        pass

    surface = SAGS["held at the corners"]
    paths = [
        lambda time, path=path: LeaningAndLying(**vars(path(time)), surface=surface)
        for path in fleet(lean_rad=0.2, seed=0)
    ]
    rig = Webcam(paths, camera=ASKEW, noise_px=0.005)
    rig.markers = [Lying(**vars(marker), surface=surface) for marker in rig.markers]
    rig.run(4)
    assert rig.poses.calibration.readout.down_s == pytest.approx(0.028, rel=0.015)


def test_a_flat_table_is_taken_as_flat():
    assert on(lambda x, y: 0 * x).poses.calibration.table is None

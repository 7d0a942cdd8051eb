"""Attached cameras through the camera process and a real field."""

from contextlib import closing

import numpy as np
import pytest
from camera_table import CAMERA, Watcher, error_mm, pictures, playfield_file
from fake_host import GOOD_EXPOSURE, fake_host

from aprilcam.cameras.tuning import Trial, sweep
from aprilcam.errors import InvalidArgument
from harness import Daemon, eventually


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    for name, camera in (("left", CAMERA), ("right", CAMERA.bumped((3, -1, 0)))):
        np.save(folder / name, pictures(camera)[0][:, :, 1])
    with closing(Daemon(folder)) as daemon, fake_host(daemon, folder) as tell:
        daemon.start("--role", "field", "--playfield", playfield_file(folder), "--no-web")
        daemon.watcher, daemon.tell = Watcher(daemon), tell
        daemon.plug = lambda port, view, number: tell(port, plug=f"{folder}/{view}.npy", number=number)
        daemon.plug("1-1", "left", 0)
        assert max(map(error_mm, daemon.watcher.fresh_poses())) < 2
        yield daemon


def test_tuning_settles_on_a_short_exposure_that_reads_every_tag(bench):
    bench.client.set_camera_config(bench.client.get_camera_config("field-cam") | {"settings": {"fps": 125}})
    tuned = bench.cli("camera", "config", "field-cam", "--tune")
    assert "reads 10 tags well" in tuned.stderr
    settings = bench.client.get_camera_config("field-cam")["settings"]
    assert settings["auto_exposure"] == 1 and 3 < settings["exposure"] < GOOD_EXPOSURE
    assert settings["gain"] == 10
    assert bench.watcher.status().exposure[0] == settings["exposure"]
    bench.client.reset_camera_config("field-cam")
    bench.watcher.status(lambda status: status.exposure[0] == GOOD_EXPOSURE)


@pytest.mark.case("Two identical cameras swap ports")
def test_twins_that_swap_ports_get_stale_calibrations_and_no_wrong_pose(bench):
    def cameras():
        return {camera.name: camera for camera in bench.client.list_cameras()}

    bench.plug("1-2", "right", 2)
    eventually(lambda: [one.calibrated for one in cameras().values()] == [True, True])
    numbers = {name: camera.number for name, camera in cameras().items()}
    for port in ("1-1", "1-2"):
        bench.tell(port, unplug=True)
    eventually(lambda: not any(camera.present for camera in cameras().values()))
    bench.plug("1-2", "left", 0)
    bench.plug("1-1", "right", 2)
    eventually(lambda: all(camera.calibration_stale for camera in cameras().values()))
    assert numbers == {name: camera.number for name, camera in cameras().items()}
    assert all("twin" in camera.detail for camera in cameras().values())
    assert max(map(error_mm, bench.watcher.poses)) < 2


def test_the_sweep_wants_all_the_tags_and_steady_corners_within_the_frame_time():
    def trial(exposure):
        return Trial(exposure=exposure, tags=min(exposure, 8), jitter_px=0.9 / exposure), None

    tuned = sweep(trial, fps=60)
    assert (tuned.exposure, tuned.tags, tuned.trials[-1].exposure) == (20, 8, 100)
    with pytest.raises(InvalidArgument, match="no exposure reads any tag"):
        sweep(lambda exposure: (Trial(exposure=exposure, tags=0, jitter_px=None), None), fps=30)


@pytest.mark.parametrize(
    ("mains_hz", "depth", "best"), [(50, 0.4, 100), (60, 0.4, 83), (50, 0.15, 83), (50, 0, 20)]
)
def test_the_sweep_avoids_exposures_that_band(mains_hz, depth, best):
    rng = np.random.default_rng(mains_hz)
    scene = np.kron(rng.uniform(0.1, 0.9, (20, 32)), np.ones((10, 10)))

    def trial(exposure):
        phases = 2 * np.pi * (2 * mains_hz * np.linspace(0, 0.028, 200) + rng.random())
        light = 1 + depth * np.sinc(2 * mains_hz * exposure / 10_000) * np.sin(phases)
        levels = 255 * (scene * light[:, None] * exposure / 150) ** 0.45 + rng.normal(0, 2, scene.shape)
        picture = levels.clip(0, 255).astype(np.uint8)
        return Trial(exposure=exposure, tags=8, jitter_px=0.9 / exposure), picture

    assert sweep(trial, fps=30).exposure == best

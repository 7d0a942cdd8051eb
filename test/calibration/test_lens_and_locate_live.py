import json
from dataclasses import replace

import pytest

from aprilcam.geometry.lens_files import save_lens
from aprilcam.sim.scene import DEFAULT_CAMERA
from harness import eventually
from poses.pose_rig import lens_of


def calibration_once(daemon, holds):
    return eventually(lambda: (it := daemon.client.get_calibration("field-cam")) and holds(it) and it)


def test_a_lens_file_is_used_until_it_is_forgotten(sim_daemon, tmp_path):
    save_lens(lens_of(DEFAULT_CAMERA), tmp_path / "lens.yaml", "field-cam")
    given = sim_daemon.cli("camera", "lens", "field-cam", "--file", tmp_path / "lens.yaml", "--json")
    assert json.loads(given.stdout)["lens"]["fx"] == DEFAULT_CAMERA.focal_px
    calibration = calibration_once(sim_daemon, lambda it: not it["intrinsics_estimated"])
    assert calibration["lens"]["coefficients"][0] == DEFAULT_CAMERA.k1

    save_lens(lens_of(replace(DEFAULT_CAMERA, k1=0.2)), tmp_path / "other.yaml", "field-cam")
    assert sim_daemon.cli("camera", "lens", "field-cam", "--file", tmp_path / "other.yaml").returncode == 0
    calibration_once(sim_daemon, lambda it: "lens is not used" in str(it["warnings"]))

    assert sim_daemon.cli("camera", "lens", "field-cam", "--forget").returncode == 0
    calibration_once(sim_daemon, lambda it: it["intrinsics_estimated"] and not it["warnings"])
    unknown = sim_daemon.cli("camera", "lens", "nobody", "--file", tmp_path / "lens.yaml")
    assert unknown.returncode == 1 and "nobody" in unknown.stderr


def test_locate_takes_a_height_and_refuses_one_in_metres(sim_daemon):
    assert "is located" in sim_daemon.cli("camera", "locate", "field-cam", "--height-cm", 127.8).stdout
    refused = sim_daemon.cli("camera", "locate", "field-cam", "--height-cm", 1.27)
    assert refused.returncode == 1 and "centimetres" in refused.stderr
    calibration = sim_daemon.client.get_calibration("field-cam")
    assert calibration["located_by"] == "height"
    assert calibration["camera_position"]["height_cm"] == pytest.approx(127.4, abs=0.6)

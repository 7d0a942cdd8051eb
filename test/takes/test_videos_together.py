import json
import os
import subprocess
import sys

import numpy as np

import aprilcam
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from support.take_rig import CAMERAS, FPS, circling_world

LATER_S = 0.2


def test_two_recordings_that_start_apart_make_one_take(tmp_path):
    words = []
    for (name, camera), start_s in zip(CAMERAS.items(), (0, LATER_S), strict=True):
        world = circling_world(1)
        renderer = Renderer(world, camera, Imaging())
        (tmp_path / name).mkdir()
        for index in range(15):
            world.advance_to(start_s + index / FPS)
            (tmp_path / name / f"{index}.jpg").write_bytes(renderer.jpeg())
        words += [name, "--start-s", str(start_s)]
    for name, document in (("playfield", world.playfield), ("robots", world.robots_document())):
        (tmp_path / f"{name}.json").write_text(json.dumps(document.as_data()))
        words += [f"--{name}", f"{name}.json"]
    command = [
        sys.executable,
        "-m",
        "aprilcam",
        "reprocess",
        *words,
        "--camera-height-cm",
        "127",
        "-o",
        "both",
    ]
    environment = os.environ | {"APRILCAM_STATE_DIR": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    table = aprilcam.load_take(tmp_path / "takes" / "both")
    truth = np.array([world.robots[0].script(stamp)[:2] for stamp in table.timestamp])
    assert table.timestamp.min() == 0 and table.timestamp.max() > 0.6
    assert np.abs(table[["x_cm", "y_cm"]].to_numpy() - truth).max() < 0.1
    again = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert again.returncode and "never overwritten" in again.stderr

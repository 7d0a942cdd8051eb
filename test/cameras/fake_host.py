"""The real camera process on `auto`, over fake devices that are driven by lines on standard input."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from fake_v4l2 import FakeKernel
from linuxpy.video.device import ControlID, PixelFormat

from aprilcam.bringup.environment import node_environment
from aprilcam.bringup.executables import camera_node
from aprilcam.bringup.options import DaemonOptions
from aprilcam.cameras.v4l2.discovery import Discovery

GOOD_EXPOSURE = 156


@contextmanager
def fake_host(daemon, folder):
    """Yields `tell(port, plug={...})`, `tell(port, unplug=True)` and `tell(port, stalled=True)` and so on."""
    environment = daemon.env | node_environment(DaemonOptions())
    command = [sys.executable, __file__, folder, "--ros-args", "-p", "source:=auto"]
    with (
        (folder / "host.log").open("w") as log,
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stderr=log, text=True) as host,
    ):
        try:
            yield lambda port, **change: print(json.dumps([port, change]), file=host.stdin, flush=True)
        finally:
            host.terminate()
    said = (folder / "host.log").read_text()
    assert host.returncode == 0 and "Traceback" not in said, said


def lit_by_exposure(gray):
    grains = np.random.default_rng(0).normal(0, 2, (7, *gray.shape)).astype(np.float32)

    def scene(camera):
        light = np.float32(camera.controls[ControlID.EXPOSURE_ABSOLUTE] / GOOD_EXPOSURE)
        return (gray * light + grains[camera.sequence % 7]).clip(0, 255).astype(np.uint8)

    return scene


def obey(kernel):
    cameras = {}
    for port, change in map(json.loads, sys.stdin):
        if "plug" in change:
            gray = np.load(change["plug"])
            modes = {(PixelFormat.MJPEG, *gray.shape[::-1]): 30}
            cameras[port] = kernel.plug(change["number"], port, modes=modes, scene=lit_by_exposure(gray))
        elif "unplug" in change:
            kernel.unplug(cameras[port])
        else:
            vars(cameras[port]).update(change)


if __name__ == "__main__":
    fake = FakeKernel(Path(os.path.realpath(sys.argv[1])), pytest.MonkeyPatch())
    Discovery.__init__.__defaults__ = (fake.root,)
    threading.Thread(target=obey, args=(fake,), daemon=True).start()
    camera_node()

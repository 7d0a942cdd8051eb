"""The fix that is given for each kind of source and fault, and notes that come and go by themselves."""

import os
import shutil
import signal
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import cv2
import numpy as np
import pytest

from aprilcam.doctor.source_rules import state_finding
from aprilcam.errors import InvalidArgument
from aprilcam.model.records import CameraState
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.world import World
from harness import eventually

SMALL_CAMERA = replace(DEFAULT_CAMERA, width=800, height=500, focal_px=0.625 * DEFAULT_CAMERA.focal_px)
FAULTS = sorted(set(get_args(CameraState)) - {"ok", "starting"})


@pytest.mark.parametrize(
    ("kind", "state", "fix"),
    [
        ("device", "absent", "USB port"),
        ("auto", "no_permission", "`video`"),
        ("device", "busy", "video call"),
        ("auto", "frozen", "unplug"),
        ("stream", "absent", "its address"),
        ("stream", "silent", "sends the stream"),
        ("stream", "no_permission", "password"),
        ("stream", "frozen", "Restart the camera or app"),
        ("file", "absent", "Put the file or folder back"),
        ("file", "failed", "holds pictures"),
        ("topic", "silent", "ROS_DOMAIN_ID"),
        ("topic", "failed", "encoding"),
        (None, "absent", "camera forget"),
    ],
)
def test_each_fault_gets_the_fix_for_its_kind_of_source(kind, state, fix):
    finding = state_finding("left", kind, state, "a cause")
    assert fix in finding.fix and finding.cause.startswith("Camera left ")


@pytest.mark.parametrize("kind", ["stream", "file", "topic", "sim", None])
def test_only_a_device_is_told_of_plugs_and_groups(kind):
    for state in FAULTS:
        assert not {"USB", "plug", "`video`"} & set(state_finding("left", kind, state, None).fix.split())


def picture_of(slid_cm=0.0):
    data = default_playfield().as_data()
    data["aruco_tags"][0]["x"] += slid_cm
    return Renderer(World(type(default_playfield()).parse(data), []), SMALL_CAMERA).gray()


class Camera(BaseHTTPRequestHandler):
    """Serves `server.gray` with fresh noise, or refuses while that is None."""

    def do_GET(self):
        if (gray := self.server.gray) is None:
            return self.send_error(401)
        noisy = cv2.add(gray, np.random.default_rng().integers(0, 2, gray.shape, np.uint8))
        jpeg = cv2.imencode(".jpg", noisy)[1].tobytes()
        self.send_response(200)
        self.send_header("Content-Type", "image/jpeg")
        self.send_header("Content-Length", str(len(jpeg)))
        self.end_headers()
        self.wfile.write(jpeg)

    def log_message(self, *_):
        """Quiet."""


@pytest.fixture
def stream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.gray = picture_of()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_notes_follow_the_picture_and_each_camera_gets_its_own_fix(sandbox, stream, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    cv2.imwrite(str(folder / "0.png"), np.full((48, 64), 128, np.uint8))
    (tmp_path / "table.json").write_text(default_playfield().model_dump_json(exclude_unset=True))
    url = f"http://127.0.0.1:{stream.server_port}/now.jpg"
    cameras = ("--source", url, "--camera", "web", "--source", folder, "--camera", "old")
    client = sandbox.start(*cameras, "--playfield", tmp_path / "table.json", "--no-web").client

    def note():
        return client.list_cameras()[0].calibration_detail or ""

    eventually(lambda: client.list_cameras()[0].calibrated)
    whole = stream.gray
    for gray, words in (
        (picture_of(slid_cm=4), "no longer where"),
        (np.zeros_like(whole), "no marker is in view"),
    ):
        stream.gray = gray
        eventually(lambda words=words: words in note(), timeout=60)
        stream.gray = whole
        eventually(lambda words=words: words not in note(), timeout=60)

    with pytest.raises(InvalidArgument, match="giving frames"):
        client.forget_camera("web")
    shutil.rmtree(folder)
    stream.gray = None
    eventually(lambda: not any(camera.usable for camera in client.list_cameras()))
    fixes = {finding.camera: finding.fix for finding in client.doctor().findings}
    assert "password" in fixes["web"] and "file or folder" in fixes["old"]

    assert sandbox.cli("camera", "forget", "old").returncode == 0
    eventually(lambda: [camera.name for camera in client.get_health().cameras] == ["web"])
    assert not list(sandbox.state_dir.rglob("old.*"))

    os.kill(field := sandbox.pids()["field"], signal.SIGSTOP)
    try:
        eventually(lambda: "places the tags has stopped" in client.diagnose_freeze().reasons[0])
        assert client.diagnose_freeze().diagnosis == "FROZEN" and not client.get_health().running
    finally:
        os.kill(field, signal.SIGCONT)
    eventually(lambda: client.get_health().running)

    sandbox.stop()
    stream.gray = whole
    assert "last time" in sandbox.cli("daemon", "start", "--no-web").stdout
    assert eventually(lambda: [(c.name, c.calibrated) for c in client.list_cameras() if c.usable]) == [
        ("web", True)
    ]
    assert len(client.list_cameras()) == 1

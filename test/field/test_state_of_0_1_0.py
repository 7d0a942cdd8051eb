"""A state folder written by release 0.1.0 opens whole.

`stored_by_0.1.0/state` is from that release's daemon on the simulator, with the clip's video shrunk and the
folder's path in one event replaced. `answers.json` is what it answered when restarted on that folder,
less the search score, which falls with age.
"""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from aprilcam.msg import AnnotationArray
from pydantic_core import to_jsonable_python
from tf2_msgs.msg import TFMessage

from aprilcam.cameras.v4l2.discovery import AttachedCamera, DeviceScan, Hardware
from aprilcam.cameras.v4l2.naming import DeviceNames
from aprilcam.field.store import Store
from aprilcam.journal.clip_files import list_clips
from aprilcam.ros.graph import LATCHED
from aprilcam.sim.scene import DEFAULT_CAMERA
from harness import eventually

FIXTURE = Path(__file__).parent / "stored_by_0.1.0"


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(FIXTURE / "state", tmp_path / "state")


def assert_contains(actual, expected, where):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_contains(*pair, f"{where}[{index}]")
    else:
        assert actual == (pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected), (
            where
        )


def test_the_stores_hold_what_was_written(state):
    store = Store(state, pytest.fail)
    assert dict(store.numbers) == {"field-cam": 1, "annex-cam": 2}
    assert store.playfields["annex"].as_data()["notes"] == "by the door"
    assert store.cameras.origin("field-cam") == {"playfield": "table-1", "height_cm": 127}
    lens = store.lenses["annex-cam"]
    assert (lens.fx, lens.fy, lens.coefficients) == (500, 501, (-0.1, 0.02, 0, 0, 0))
    points = np.array([[-55.0, 35, 0], [0, 0, 0], [50, -30, 0]])
    placed = store.calibrations["field-cam"].to_world(DEFAULT_CAMERA.project(points))
    assert placed == pytest.approx(points[:, :2], abs=0.02)
    (clip,) = list_clips(state / "clips")
    assert (clip["frames"], clip["camera"]) == (30, "field-cam")
    assert "marker dock drawn in layer plan" in [chapter["label"] for chapter in clip["chapters"]]


def test_hardware_keeps_its_name(state):
    camera = AttachedCamera(Path("/dev/video4"), Hardware("Arducam OV9281", "UC762", "another port"))
    discovery = SimpleNamespace(scan=lambda: DeviceScan([camera], []))
    assert DeviceNames(state / "camera-hardware.json", discovery).name_all() == ["field-cam-2"]


def test_a_daemon_answers_as_that_release_did(sandbox):
    shutil.copytree(FIXTURE / "state", sandbox.state_dir)
    client = sandbox.start("--source", "topic:/image_raw").client
    for call in json.loads((FIXTURE / "answers.json").read_text().replace("STATE", str(sandbox.state_dir))):
        answer = getattr(client, call["tool"])(**call["arguments"])
        assert_contains(to_jsonable_python(answer), call["answer"], call["tool"])
    assert client.get_health().problems == []

    for playfield, frame in (("table_1", "map"), ("annex", "map_annex")):
        latched = sandbox.collect(AnnotationArray, f"/aprilcam/playfields/{playfield}/annotations", LATCHED)
        assert eventually(latched.copy)[-1].header.frame_id == frame
    (camera,) = eventually(sandbox.collect(TFMessage, "/tf_static", LATCHED).copy)[-1].transforms
    assert camera.header.frame_id == "map"
    assert camera.transform.translation.z == pytest.approx(1.27, abs=0.002)

    sandbox.stop()
    for path in (FIXTURE / "state").rglob("*.json"):
        assert (sandbox.state_dir / path.relative_to(FIXTURE / "state")).read_bytes() == path.read_bytes()


def test_a_users_own_key_that_has_since_gained_a_meaning_costs_nothing(tmp_path):
    shutil.copytree(FIXTURE / "state", tmp_path, dirs_exist_ok=True)
    stored = json.loads((tmp_path / "mounts/robots.json").read_text())
    mounts = stored["data"]["value"]["robots"]
    mounts[0] |= {"free": "wheel", "radius_cm": 0, "radius_mm": 40}
    (tmp_path / "mounts/robots.json").write_text(json.dumps(stored))
    opened = Store(tmp_path, pytest.fail).robots.as_data()["robots"]
    assert opened[1:] == mounts[1:]
    assert opened[0].items() >= {"own_free": "wheel", "own_radius_cm": 0, "radius_mm": 40}.items()

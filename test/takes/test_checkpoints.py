import numpy as np
import pytest

from aprilcam.field.camera import CameraReport
from aprilcam.field.field import Field
from aprilcam.field.store import Store
from aprilcam.model.documents import CameraDocument, Robots
from aprilcam.model.options import FieldOptions
from aprilcam.poses.free.loading import warm_up
from aprilcam.poses.replay import Seen
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.truth import true_detections
from aprilcam.takes.detections import CameraFrame
from aprilcam.takes.reprocessing import reprocessed
from aprilcam.takes.settings import FieldSettings

FIRST = 30


@pytest.mark.parametrize("free", [False, True])
def test_a_checkpoint_in_mid_run_leads_to_the_same_states(tmp_path, free):
    world, rng = default_world(), np.random.default_rng(0)
    mounts = [mount | {"free": free} for mount in world.robots_document().as_data()["robots"]]
    settings = FieldSettings({"cam": CameraDocument(name="cam")}, robots=Robots.parse({"robots": mounts}))
    settings.use_playfield(world.playfield)
    settings.set_height("cam", DEFAULT_CAMERA.position[2])
    seen = []
    for index in range(60):
        world.advance_to(index / 30)
        seen.append(Seen(true_detections(world, DEFAULT_CAMERA, 0.05, rng), index / 30, (1280, 800)))
    settings.calibrate("cam", iter(seen))
    settings.put_in(Store(tmp_path, print))
    if free:
        warm_up()
    now = 0.0
    field = Field(FieldOptions(), tmp_path, tmp_path / "config", lambda: now, lambda: now)
    field.hear(CameraReport(name="cam", host="here", state="ok"))
    frames, live = [], []
    for index, each in enumerate(seen):
        now = each.stamp
        live += [fused.states for fused in field.observe("cam", *each).fused]
        frames.append(CameraFrame("cam", each, now, field.latest_checkpoint()))
        field.keep_checkpoints(index >= FIRST - 1, make_one=index == FIRST - 1)
    again = [
        fused.states for _, it in reprocessed(frames[FIRST:], settings, True, print) for fused in it.fused
    ]
    assert len(live[-1].names) > 1 and bool(live[-1].free) == free
    for one, other in zip(live[FIRST:], again, strict=True):
        assert np.array_equal(one.positions, other.positions)
        assert np.array_equal(one.velocities, other.velocities)
        assert one.off_plane() == other.off_plane()

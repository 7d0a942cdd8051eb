import math
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from aprilcam.cameras.source_names import check_source
from aprilcam.errors import InvalidArgument
from aprilcam.model.documents import Robots
from aprilcam.model.options import CameraOption
from aprilcam.sim.documents import SimSetup, plain_playfield
from aprilcam.sim.live import LiveScene
from aprilcam.sim.scene import scene_of
from aprilcam.sim.sharing import SharedState
from aprilcam.sim.truth import true_tags


def setup_of(*sources):
    return SimSetup.of(CameraOption(name=f"cam{n}", source=source) for n, source in enumerate(sources))


@pytest.mark.parametrize("source", ["sim", "sim:scattered"])
@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_cameras_cover_the_field_overlap_and_see_enough_markers(source, count):
    floor = np.dstack([*np.mgrid[-60:61:5, -40:41:5], np.zeros((25, 17))])
    views = []
    for index in range(count):
        world, camera = scene_of(setup=setup_of(*[source] * count), camera_index=index)
        assert sum(tag.in_view and not tag.robot for tag in true_tags(world, camera)) >= 6
        views.append(camera.holds(camera.project(floor)))
    watchers = np.sum(views, axis=0)
    assert watchers.min() >= 1 and (watchers < count).any()
    assert all(np.mean(watchers[view] > 1) > 0.25 for view in views)


def test_every_camera_sees_a_users_required_markers():
    for index in range(2):
        world, camera = scene_of(plain_playfield(200, 90), setup=setup_of("sim", "sim"), camera_index=index)
        assert all(tag.in_view for tag in true_tags(world, camera) if not tag.robot)


def test_the_words_of_a_source():
    robots = Robots.parse({"robots": [{"name": "alice", "family": "apriltag", "number": 40}]})
    assert "apriltag_7" in scene_of(robots=robots, setup=setup_of("sim"))[0].states()
    setup = setup_of("sim:own-robots+scattered", "/dev/video0")
    world, _ = scene_of(plain_playfield(50, 40), robots, setup=setup)
    assert list(world.states()) == ["alice"] and not setup.brings_documents
    places = {marker.number: (marker.x, marker.y) for marker in world.markers if marker.family == "aruco"}
    assert math.dist(places[1], places[5]) == 120
    assert len({marker.yaw_rad for marker in world.markers}) == 9
    with pytest.raises(InvalidArgument, match="scattered"):
        check_source("sim:scatered")


def test_cameras_agree_through_commands_restarts_and_pauses_and_a_new_run_starts_afresh(tmp_path):
    now = [1.8e9]

    def start(stack, index):
        world, camera = scene_of(setup=setup_of("sim", "sim"), camera_index=index)
        shared = stack.enter_context(closing(SharedState(tmp_path / "world.json")))
        camera = replace(camera, width=32, height=20)
        return LiveScene(world, camera, lambda: now[0], lambda _: None, camera_index=index, shared=shared)

    def run(a, b, frames):
        for _ in range(frames):
            first, second = a.next_shot(), b.next_shot()
            assert b.world.time_s - a.world.time_s == pytest.approx(second.stamp - first.stamp, abs=1e-5)
            assert b.world.poses(a.world.time_s - b.world.time_s) == pytest.approx(a.world.poses(), abs=1e-6)
            now[0] += 1 / 30

    with ExitStack() as stack:
        a = start(stack, 0)
        beginning = a.world.poses()
        now[0] += 0.011
        with ExitStack() as first_life:
            b = start(first_life, 1)
            run(a, b, 30)
            a.command("apriltag_7", 0, 2)  # the other camera misses it
            run(a, b, 5)
            assert b.world.states()["apriltag_7"].turn_rad_s == pytest.approx(2)
        b = start(stack, 1)
        for jump in (0, 3600, -7200):
            now[0] += jump
            run(a, b, 10)
        assert b.world.time_s < 2.5 and np.abs(b.world.poses() - beginning).max() > 5
    with ExitStack() as stack:
        fresh = start(stack, 0)
        fresh.next_shot()
        assert fresh.world.poses()[:, :2] == pytest.approx(beginning[:, :2], abs=0.1)

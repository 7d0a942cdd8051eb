"""Playfields with markers on walls and posts, seen by cameras that look across the room."""

import math
from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.fit_picture import fit_picture_png
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.poses import CameraPoses
from aprilcam.sim.bodies import wall_marker
from aprilcam.sim.camera import camera_looking_at
from aprilcam.sim.things import SimTag
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World
from support.flights import true_lens

NORTH_WALL = [
    ((x, 200, z), -math.pi / 2) for x, z in ((-150, 60), (-120, 210), (0, 230), (20, 90), (140, 200))
]
EAST_WALL = [((200, y, z), math.pi) for y, z in ((160, 70), (130, 220), (60, 140))]
FLOOR = [((x, y, 0), None) for x, y in ((-90, 150), (40, 170), (100, 60), (-60, 50), (0, 100))]
LEVEL = camera_looking_at((40, 200, 140), (-30, -220, 140), focal_px=900, k1=-0.1)
UPWARD = camera_looking_at((40, 200, 190), (-20, -150, 30), focal_px=1000)
DOWNWARD = camera_looking_at((20, 150, 70), (-40, -200, 220), focal_px=850, k1=-0.15)


def room(places, moved=None):
    entries = [
        {"id": n, "x": x, "y": y, "z": z, "policy": "helpful"} for n, ((x, y, z), _) in enumerate(places)
    ]
    if moved is not None:
        entries[moved]["z"] += 8
    surface = {"width_cm": 400, "height_cm": 400, "marker_size_mm": 160}
    world = World(Playfield.parse({"name": "room", "playfield": surface, "aruco_tags": entries}))
    world.markers = [
        SimTag("aruco", n, 16, *at, yaw_rad=n) if facing is None else wall_marker("aruco", n, at, facing, 16)
        for n, (at, facing) in enumerate(places)
    ]
    return world


def watch(world, camera, poses=None, frames=12, height=None, lens=None):
    if poses is None:
        poses = CameraPoses()
        poses.configure(world.playfield, Robots(), CameraPosition(height_cm=height), lens)
    rng = np.random.default_rng(poses.frames_seen)
    for _ in range(frames):
        seen = true_detections(world, camera, 0.03, rng)
        frame = poses.update(seen, poses.frames_seen / 30, (camera.width, camera.height))
    return poses, frame


def miss_px(calibration, camera):
    points = np.random.default_rng(0).uniform((-60, 0, 80), (100, 150, 180), (20, 3))
    return np.abs(calibration.to_pixels(points) - camera.project(points)).max()


@pytest.mark.parametrize(
    ("places", "camera"),
    [(NORTH_WALL + EAST_WALL, LEVEL), (NORTH_WALL + EAST_WALL, UPWARD), (NORTH_WALL + FLOOR, DOWNWARD)],
    ids=["level", "upward", "floor and wall"],
)
def test_a_camera_locates_itself(places, camera):
    world = room(places)
    poses, frame = watch(world, camera)
    assert poses.calibration, poses.detail()
    stored = Calibration.model_validate_json(poses.calibration.model_dump_json())
    assert stored.located_by == "raised markers"
    assert stored.position == pytest.approx(camera.position, abs=1.0)
    assert miss_px(stored, camera) < 0.5
    assert stored.error_mm < 1
    assert fit_picture_png(stored, world.playfield)
    raised = {marker.tag for marker in world.playfield.markers.values() if marker.z}
    assert {tag.world for tag in frame.to_record(0).tags if tag.tag in raised} == {None}


def test_one_wall_is_enough_with_a_lens():
    poses, _ = watch(room(NORTH_WALL), LEVEL, lens=true_lens(LEVEL))
    assert poses.calibration.located_by == "lens"
    assert poses.calibration.position == pytest.approx(LEVEL.position, abs=1.0)


def test_a_wrong_height_is_set_aside():
    poses, _ = watch(room(NORTH_WALL + EAST_WALL), LEVEL, height=170)
    assert "camera is seen 140 cm up" in poses.detail()


def test_a_misplaced_marker_is_named():
    poses, _ = watch(room(NORTH_WALL + EAST_WALL + FLOOR, moved=3), DOWNWARD)
    assert poses.calibration is None
    assert "aruco 3 is the furthest off" in poses.detail()


def test_drift_is_followed_and_a_bump_is_noticed():
    world = room(NORTH_WALL + FLOOR)
    poses, _ = watch(world, DOWNWARD)
    drifted = replace(DOWNWARD, roll_rad=DOWNWARD.roll_rad + 0.001)
    watch(world, drifted, poses)
    assert not poses.stale
    assert "no longer" not in (poses.detail() or "")
    assert watch(world, replace(DOWNWARD, roll_rad=DOWNWARD.roll_rad + 0.05), poses, frames=3)[
        1
    ].calibration_stale

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from aprilcam.errors import InvalidArgument
from aprilcam.model.documents import Playfield
from aprilcam.sim.bodies import cube, drone, hovering, tumbling, wall_marker
from aprilcam.sim.camera import SimCamera, camera_looking_at
from aprilcam.sim.flaws import leaning, realistic
from aprilcam.sim.ground import Ground, Ramp
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.scripts import circling, parked, straight
from aprilcam.sim.space import FreePose, frames_of
from aprilcam.sim.things import Pose, SimRobot, SimTag, tagged_robot
from aprilcam.sim.truth import true_tags
from aprilcam.sim.world import World

BARE = Playfield.parse({"name": "bare", "playfield": {"width_cm": 900, "height_cm": 900}})
CLEAN = Imaging(colour=False, gradient=1, noise=0, exposure_s=0.001)
PAPER = np.full((8, 8), 230, np.uint8)
SMALL = SimCamera(480, 320, 600, (0, 0, 50), k1=-0.1)


def picture(world, camera=SMALL, **changes):
    return Renderer(world, camera, replace(CLEAN, **changes), photo=PAPER).image()


def read(image):
    """OpenCV's corners, by number."""
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    corners, ids, _ = cv2.aruco.ArucoDetector(dictionary, settings).detectMarkers(image)
    return {} if ids is None else {int(n): found[0] for n, found in zip(ids.ravel(), corners, strict=True)}


@pytest.mark.parametrize(
    "direction, axis, sign", [("down", 1, 1), ("up", 1, -1), ("right", 0, 1), ("left", 0, -1)]
)
def test_each_corner_is_seen_when_the_shutter_passes_it(direction, axis, sign):
    script = circling((8, 2), 4, 60)
    world = World(BARE, [SimRobot((leaning(SimTag("aruco", 3, z=5), 0.3, 1),), script=script)])
    world.advance_to(0.1)
    camera = replace(SMALL, readout_s=0.028, readout_direction=direction, delay_s=0.005)
    (tag,) = true_tags(world, camera)
    assert np.abs(read(picture(world, camera))[3] - tag.corners).max() < 0.5
    assert np.abs(true_tags(world, SMALL)[0].corners - tag.corners).max() > 2
    assert tag.position[:2] == pytest.approx(script(0.1)[:2])
    for corner, pixel in enumerate(tag.corners):
        then = World(BARE, world.robots)
        then.advance_to(0.095 + sign * 0.028 * ((pixel[axis] + 0.5) / (480, 320)[axis] - 0.5))
        assert true_tags(then, SMALL)[0].corners[corner] == pytest.approx(pixel, abs=0.01)


def test_a_wanderers_early_and_late_rows_lie_on_its_path():
    world = default_world()
    world.advance_to(1.01)
    glimpsed = [world.poses(offset) for offset in (-0.05, 0.03)]
    other = default_world()
    for time_s, poses in zip((0.96, 1.04), glimpsed, strict=True):
        other.advance_to(time_s)
        assert other.poses() == pytest.approx(poses)


def test_markers_and_robots_sit_on_a_sagging_table_and_a_ramp():
    climber = tagged_robot(3, script=straight(Pose(0, 0), 10), height_cm=5)
    world = World(BARE, [climber], ground=Ground(ramps=(Ramp(0, 0, 0, 40, 20, 10),)))
    world.advance_to(2)
    state, slope = world.free_states()["apriltag_3"], math.atan(0.25)
    assert state.pose == pytest.approx((20, 0, 5, 0, -slope, 0))
    assert state.velocity == pytest.approx([10, 0, 2.5])
    (tag,) = true_tags(world, SMALL)
    assert tag.position == pytest.approx((20 - 5 * math.sin(slope), 0, 5 + 5 * math.cos(slope)))

    world = default_world()
    world.ground = Ground(sag_cm=0.6)
    world.markers[1] = replace(world.markers[1], z=0.002)  # not quite flat, and still on the table
    for tag in true_tags(world, DEFAULT_CAMERA)[:9]:
        x, y, z = tag.world_corners.T
        assert z == pytest.approx(0.6 * (2 * (x / 120) ** 2 + 2 * (y / 80) ** 2 - 1), abs=0.005)
        assert tag.visible


def test_a_tumbling_cube_shows_only_the_faces_toward_each_camera():
    world = World(BARE, [cube(1, tumbling(sway_cm=3), "aruco")])
    camera = camera_looking_at((0, 0, 30), (50, -30, 40), focal_px=700, size=(320, 240))
    renderer, shown = Renderer(world, camera, CLEAN, photo=PAPER), set()
    for time_s in np.arange(0, 24, 0.8):
        world.advance_to(time_s)
        found = read(renderer.image())
        for tag in true_tags(world, camera):
            sight = np.subtract(camera.position, tag.position)
            squareness = tag.rotation[:, 2] @ sight / np.linalg.norm(sight)
            assert tag.visible == (squareness > 0)
            assert tag.visible or tag.id.number not in found
            if squareness > 0.6:
                assert np.abs(found[tag.id.number] - tag.corners).max() < 0.7
                shown.add(tag.id.number)
    assert shown == {1, 2, 3, 4, 5}


def test_a_wall_marker_is_upright_blank_behind_and_hides_what_is_beyond_it():
    world = World(BARE, [drone(4, hovering(FreePose(0, 20, 20, math.pi / 2)), "aruco")])
    world.markers.append(wall_marker("aruco", 3, (0, 0, 20), -math.pi / 2))
    front, back = (camera_looking_at((0, 0, 20), (0, y, 20), size=(320, 240)) for y in (-90, 90))
    marker, hidden = true_tags(world, front)
    assert marker.corners == pytest.approx(
        np.array([(-60, -60), (60, -60), (60, 60), (-60, 60)]) + front.centre_px
    )
    assert hidden.facing and hidden.covered == 1
    assert read(picture(world, front)).keys() == {3}
    assert not read(picture(world, back)) and not any(tag.visible for tag in true_tags(world, back))


def test_free_poses_survive_their_matrix_and_rates_match_the_flight():
    for pitch in (0.4, math.pi / 2, -math.pi / 2):
        frame = frames_of((1, 2, 3, 0.7, pitch, -2))
        assert frames_of(FreePose.of(frame[:3, 3], frame[:3, :3])) == pytest.approx(frame)
    world = World(BARE, [drone(2, lambda time_s: FreePose(0, 0, 3 * time_s, 2 * time_s, 0, math.pi / 2))])
    (state,) = world.free_states().values()
    assert [*state.velocity, *state.angular_velocity] == pytest.approx([0, 0, 3, 0, 2, 0], abs=1e-6)


def test_flicker_bands_under_a_rolling_shutter_unless_the_exposure_spans_a_ripple():
    camera = replace(SMALL, readout_s=0.03)
    rows = picture(World(BARE), camera, flicker=0.2, light=0.5)[:, 0].astype(float)
    assert np.abs(np.fft.rfft(rows - rows.mean())).argmax() == 3
    assert np.ptp(rows) / rows.mean() == pytest.approx(0.4, abs=0.02)
    assert np.ptp(picture(World(BARE), camera, flicker=0.2, light=0.5, exposure_s=0.01)) <= 1


def test_stripes_shadows_and_sharpening_have_their_sizes():
    world = World(BARE)
    striped = picture(world, stripes=5)
    assert (striped.min(), striped.max()) == (46, 230)
    assert np.mean(striped > 138) == pytest.approx(0.5, abs=0.1)
    small = World(Playfield.parse({"name": "small", "playfield": {"width_cm": 40, "height_cm": 30}}))
    assert picture(small, shadows=2).min() == 115
    world.markers.append(SimTag("aruco", 3))
    assert picture(world, sharpening=1).max() > picture(world).max() + 15


def test_breathing_and_drift_move_the_picture_as_the_truth_says():
    world = World(BARE, [tagged_robot(4, "aruco", script=parked(-10, -4), height_cm=3)])
    world.markers.append(SimTag("aruco", 3, x=14, y=8))
    camera = replace(SMALL, breathing=0.006, drift_rad=0.004, seed=2)
    peak_s = max(np.arange(0, 5, 0.02), key=lambda time_s: camera.at(time_s).focal_px)
    assert camera.at(peak_s).focal_px == pytest.approx(600 * 1.006, abs=0.01)
    world.advance_to(peak_s)
    unsteady = picture(world, camera).astype(int)
    assert np.abs(unsteady - picture(world, camera.at(peak_s))).max() <= 1
    assert np.abs(unsteady - picture(world)).max() > 100
    assert np.abs(read(unsteady.astype(np.uint8))[3] - true_tags(world, camera)[0].corners).max() < 0.5


def test_the_realistic_preset_is_seeded_and_each_flaw_changes_the_picture():
    def frame(**arguments):
        world = World(BARE, [tagged_robot(4, script=circling((0, 0), 8, 60))], seed=1)
        world.advance_to(1.3)
        return Renderer(*realistic(world, SimCamera(160, 100, 200, (0, 0, 50)), **arguments)).image()

    assert np.array_equal(frame(seed=1), frame(seed=1))
    plain = frame(flaws=[])
    for flaw in ("shutter", "drift", "flicker", "sharpening", "swing", "stripes", "lean", "sag"):
        assert not np.array_equal(frame(flaws=[flaw]), plain), flaw
    with pytest.raises(InvalidArgument, match="shutter"):
        frame(flaws=["rolling"])

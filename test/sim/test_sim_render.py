import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from aprilcam.model.artwork import tag_cells
from aprilcam.model.documents import Playfield
from aprilcam.sim.camera import SimCamera, random_camera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.plates import INK, PAPER, bgr
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.scripts import during, parked, straight
from aprilcam.sim.things import Occluder, Pose, SimTag, tagged_robot
from aprilcam.sim.truth import true_tags
from aprilcam.sim.world import World

BARE = Playfield.parse({"name": "bare", "playfield": {"width_cm": 9000, "height_cm": 9000}})
CLEAN = Imaging(colour=False, gradient=1, noise=0)
WHITE, BLACK = bgr(PAPER)[0], bgr(INK)[0]
PAPER_TABLE = np.full((8, 8), WHITE, np.uint8)
SMALL = SimCamera(320, 200, 400, (0, 0, 50))


def picture(world, camera=SMALL, **changes):
    return Renderer(world, camera, replace(CLEAN, **changes), photo=PAPER_TABLE).image().astype(float)


def ink_moments(image):
    ink = (WHITE - image) / (WHITE - BLACK)
    rows, columns = np.indices(image.shape)
    return ink.sum(), np.array([(ink * columns).sum(), (ink * rows).sum()]) / ink.sum()


def projected_ink_moments(tag, camera, split=6):
    """Area and centroid of the black cells by forward projection, which the renderer never uses."""
    ink = np.kron(tag_cells(tag.family, tag.number) == 0, np.ones((split, split)))
    steps = np.linspace(0.5, -0.5, len(ink) + 1) * tag.size_cm
    places = complex(tag.x, tag.y) + (steps[:, None] + 1j * steps) * np.exp(1j * tag.yaw_rad)
    grid = camera.project(np.dstack([places.real, places.imag, np.full(places.shape, tag.z)]))
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    areas = ink * np.abs(np.linalg.det(np.stack([c - a, d - b], axis=-1))) / 2
    return areas.sum(), (areas[..., None] * (a + b + c + d) / 4).sum(axis=(0, 1)) / areas.sum()


def test_ink_lands_where_the_camera_model_says():
    rng = np.random.default_rng(1)
    errors = []
    for _ in range(12):
        camera = random_camera(rng, 60, 40, size=(640, 400))
        place = rng.uniform(-1, 1, 2) * (22, 13)
        tag = SimTag("apriltag", int(rng.integers(500)), 5, *place, rng.uniform(0, 8), rng.uniform(-3, 3))
        world = World(BARE)
        world.markers.append(tag)
        area, centroid = ink_moments(picture(world, camera))
        true_area, true_centroid = projected_ink_moments(tag, camera)
        assert area == pytest.approx(true_area, rel=1e-3)
        errors.append(centroid - true_centroid)
    assert np.sqrt(np.mean(np.square(errors))) < 0.003


def test_a_tag_on_whole_pixels_is_its_artwork_with_the_top_left_pixel_centre_at_zero():
    world = World(BARE)
    world.markers.append(SimTag("apriltag", 7, size_cm=4, yaw_rad=math.pi / 2))
    expected = np.kron(np.where(tag_cells("apriltag", 7), WHITE, BLACK), np.ones((4, 4)))
    assert np.array_equal(picture(world, blur_px=0)[84:116, 144:176], expected)
    corners = [(143.5, 83.5), (175.5, 83.5), (175.5, 115.5), (143.5, 115.5)]
    assert true_tags(world, SMALL)[0].corners == pytest.approx(np.array(corners))


def test_motion_blur_is_centred_on_the_stamp_and_as_long_as_the_travel():
    def profile(exposure_s):
        square = Occluder(straight(Pose(-15, 0), 150), 3, 3, 0, INK, oval=False)
        world = World(BARE, occluders=[square])
        world.advance_to(0.1)
        ink = (WHITE - picture(world, exposure_s=exposure_s)).sum(axis=0)
        mean = np.average(np.arange(320), weights=ink)
        return mean, np.average((np.arange(320) - mean) ** 2, weights=ink)

    (_, sharp_variance), (mean, variance) = profile(0), profile(0.008)
    assert mean == pytest.approx(159.5, abs=0.003)
    assert math.sqrt(12 * (variance - sharp_variance)) == pytest.approx(150 * 0.008 * 8, rel=0.02)


def test_a_redrawn_patch_leaves_no_seam_and_no_trace():
    glass = Occluder(during(straight(Pose(-3, 1), 20), 0, 1), 6, 6, 0, PAPER, oval=False)
    world = World(BARE, occluders=[glass])
    world.markers.append(SimTag("aruco", 3, x=-8.5, z=1))
    renderer = Renderer(world, SMALL, replace(CLEAN, gradient=2), photo=PAPER_TABLE)
    with_patch = renderer.image().astype(int)
    world.advance_to(2)
    assert np.abs(with_patch - renderer.image()).max() <= 1


@pytest.mark.parametrize(
    "dictionary, family", [("DICT_4X4_50", "aruco"), ("DICT_APRILTAG_36h11", "apriltag")]
)
def test_opencv_reads_the_default_scene(dictionary, family):
    world = default_world()
    world.advance_to(2)
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary)))
    corners, ids, _ = detector.detectMarkers(Renderer(world, DEFAULT_CAMERA).gray())
    truth = {
        tag.id.number: tag.corners for tag in true_tags(world, DEFAULT_CAMERA) if tag.id.family == family
    }
    assert sorted(ids.ravel()) == sorted(truth)
    half_turn = 2 if family == "apriltag" else 0  # OpenCV's AprilTags are upside down
    for number, found in zip(ids.ravel(), corners, strict=True):
        assert np.abs(np.roll(found[0], half_turn, axis=0) - truth[number]).max() < 2


def test_light_noise_gradient_and_saturation():
    world = World(BARE)
    renderer = Renderer(world, SMALL, replace(CLEAN, light=0.04, noise=2), photo=PAPER_TABLE)
    first, second = renderer.image().astype(float), renderer.image().astype(float)
    assert first.mean() == pytest.approx(0.04 * WHITE, abs=0.05)
    assert (first - second).std() == pytest.approx(2 * math.sqrt(2), rel=0.05)
    assert picture(world, light=3, noise=2).min() == 255
    sloped = picture(world, gradient=3)
    assert sloped[:, -1].mean() / sloped[:, 0].mean() == pytest.approx(3, rel=0.02)


def test_gamma_keeps_flat_colours_and_spreads_white_into_black():
    world = World(BARE)
    world.markers.append(SimTag("aruco", 3, size_cm=8, yaw_rad=0.3))
    linear, encoded = picture(world), picture(world, gamma=2.2)
    assert (encoded.min(), encoded.max()) == (BLACK, WHITE)
    assert ink_moments(encoded)[0] < 0.97 * ink_moments(linear)[0]


def test_a_bump_moves_the_picture():
    world = World(BARE)
    world.markers.append(SimTag("aruco", 3))
    renderer = Renderer(world, SMALL, CLEAN, photo=PAPER_TABLE)
    before = ink_moments(renderer.image().astype(float))[1]
    renderer.camera = SMALL.bumped((1, 0, 0))
    assert ink_moments(renderer.image().astype(float))[1] - before == pytest.approx([-8, 0], abs=0.01)


def test_a_hand_hides_what_the_truth_says_it_hides():
    robot = tagged_robot(7, script=parked(10, 0), height_cm=10)
    edge_x = 10 * (50 - 25) / (50 - 10)  # on the line of sight to the tag's centre
    world = World(BARE, [robot], [Occluder(parked(edge_x + 5, 0), 10, 20, 25, "#808080", oval=False)])
    (tag,) = true_tags(world, SMALL)
    assert tag.covered == pytest.approx(0.5, abs=0.07)
    assert not tag.visible
    x, y = np.rint(tag.centre).astype(int)
    image = picture(world)
    assert np.all(image[y - 20 : y + 20, x + 4 : x + 20] == 128)
    assert image[y - 20 : y + 20, x - 24 : x - 4].min() == BLACK


def test_dots_and_rectangles_have_their_colours():
    image = Renderer(default_world(), DEFAULT_CAMERA).image()
    for place, channel in (((30, -25, 0), 0), ((30, 0, 0), 1), ((30, 25, 0), 2)):
        x, y = np.rint(DEFAULT_CAMERA.project(place)).astype(int)
        assert image[y, x, channel] > 100 > 20 > np.delete(image[y, x], channel).max()

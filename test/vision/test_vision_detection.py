"""What a single picture gives."""

import json
import math

import cv2
import numpy as np
import pytest
from tag_pictures import assert_all_found, corner_error, drawn, portrait, square, stage, watch

from aprilcam.errors import InvalidArgument
from aprilcam.model.artwork import tag_cells
from aprilcam.model.tags import FAMILIES
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import SimTag, tagged_robot
from aprilcam.vision import Tracker
from support import clutter

BOTH = [SimTag("apriltag", 3, x=-15, yaw_rad=0.3), SimTag("aruco", 3, x=15, y=6, yaw_rad=2.0)]


def detect(gray, **options):
    return Tracker(**options).update(gray, 0.0)


@pytest.mark.case("The first query after start")
def test_real_photos_give_exactly_their_tags_on_the_first_frame(samples):
    for name, expected in json.loads((samples / "photos" / "expected.json").read_text()).items():
        found = detect(cv2.imread(str(samples / "photos" / name), cv2.IMREAD_GRAYSCALE))
        names = [f"{family}:{number}" for family, number in found.ids]
        assert sorted(names) == sorted(expected), name
        for tag, corners in zip(names, found.corners, strict=True):
            assert math.dist(corners.mean(0), expected[tag]) < 3


def test_the_official_artwork_is_upright_even_at_one_pixel_a_cell(samples):
    artwork = cv2.imread(str(samples / "photos" / "official-tag36h11-7.png"), cv2.IMREAD_GRAYSCALE)
    for zoom in (1, 7):
        found = detect(artwork.repeat(zoom, 0).repeat(zoom, 1))
        assert found.ids == [("apriltag", 7)]
        assert corner_error(found.corners[0], square([5 * zoom - 0.5] * 2, 8 * zoom)) < 0.25


@pytest.mark.case("Official artwork turned through 360 one-degree steps")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_angle_is_found_afresh_and_followed(family):
    follower = Tracker()
    for degrees in range(360):
        corners = square((40.3, 39.6), 36, math.radians(degrees))
        picture = drawn(tag_cells(family, 7), corners, (80, 80))
        for found in (detect(picture), follower.update(picture, degrees / 30)):
            assert found.ids == [(family, 7)]
            assert corner_error(found.corners[0], corners) < 0.2


def test_every_aruco_id_is_read_by_itself():
    for number in range(50):
        assert detect(portrait("aruco", number)).ids == [("aruco", number)]


@pytest.mark.parametrize("side", [12, 17, 30, 70, 150, 380])
@pytest.mark.parametrize("family", FAMILIES)
def test_sizes_from_twelve_pixels_to_filling_the_picture(family, side):
    size = side * 5 // 4 + 24
    corners = square((size / 2, size / 2), side, 0.05)
    found = detect(drawn(tag_cells(family, 21), corners, (size, size)))
    assert found.ids == [(family, 21)]
    assert corner_error(found.corners[0], corners) < 0.2 + side / 1000


@pytest.mark.parametrize("family", FAMILIES)
def test_strong_perspective(family):
    corners = np.array([[70.0, 30], [125, 32], [160, 62], [40, 58]])
    found = detect(drawn(tag_cells(family, 9), corners, (100, 200)))
    assert found.ids == [(family, 9)]
    assert corner_error(found.corners[0], corners) < 0.3


@pytest.mark.parametrize(
    "imaging",
    [
        {"light": 0.04, "gamma": 2.2, "noise": 3},
        {"light": 3, "gamma": 2.2},
        {"blur_px": 1.5},
        {"jpeg_quality": 25},
    ],
    ids=str,
)
def test_poor_pictures(imaging):
    assert_all_found(watch(stage(tags=BOTH, **imaging), 1), within_px=0.5)


@pytest.mark.case("A white margin of half a cell on a dark robot")
@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_half_a_cell_of_margin_on_a_black_robot(gamma):
    robots = [
        tagged_robot(
            index, FAMILIES[index % 2], margin_cells=0.5, colour="#0a0a0a", script=parked(x, 0, index)
        )
        for index, x in enumerate([-24, -8, 8, 24])
    ]
    assert_all_found(watch(stage(robots, gamma=gamma), 3), within_px=0.2)


@pytest.mark.case("Printed symbols, wood grain, keyboards, QR codes, other dictionaries")
@pytest.mark.parametrize("seed", range(6))
def test_look_alikes_give_no_id_in_any_frame(seed):
    rng = np.random.default_rng(seed)
    renderer = stage(camera=SimCamera(width=640, height=480, focal_px=600))
    table = clutter.littered(renderer.gray(), rng, 60, (20, 110))
    tracker = Tracker()
    for frame in range(4):
        noisy = cv2.GaussianBlur(np.roll(table, 23 * frame, 1), (0, 0), 0.6) + rng.normal(0, 2, table.shape)
        assert tracker.update(noisy.clip(0, 255).astype(np.uint8), frame / 30).ids == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_mirrored_tag_is_not_a_tag(family):
    assert detect(portrait(family)[:, ::-1]).ids == []


@pytest.mark.parametrize(
    ("family", "dictionary", "number"),
    [
        ("apriltag", "16h5", 12),
        ("apriltag", "25h9", 30),
        ("aruco", "4x4_1000", 876),
        ("aruco", "5x5_100", 99),
        ("aruco", "6x6_250", 23),
        ("aruco", "7x7_1000", 999),
        ("aruco", "aruco_original", 582),
        ("aruco", "36h11", 5),
    ],
)
def test_other_dictionaries(family, dictionary, number):
    found = detect(portrait(family, number, dictionary), dictionaries={family: dictionary})
    assert found.ids == [(family, number)]
    assert corner_error(found.corners[0], square((60, 50), 45, 0.4)) < 0.2


def test_an_allow_list_applies_to_its_own_family_only():
    picture = stage(tags=BOTH).gray()
    assert detect(picture, allowed_ids={"apriltag": [4, 9999]}).ids == [("aruco", 3)]
    assert detect(picture, allowed_ids={"apriltag": {3}, "aruco": []}).ids == [("apriltag", 3)]


def test_hundreds_of_tags_in_one_picture():
    cards = [np.pad(tag_cells("apriltag", number), 1, constant_values=1) for number in range(400)]
    sheet = np.block([cards[row : row + 20] for row in range(0, 400, 20)]).repeat(3, 0).repeat(3, 1) * 255
    tracker = Tracker()
    for stamp in (0.0, 0.1):
        assert sorted(tracker.update(sheet, stamp).numbers) == list(range(400))


def test_what_is_not_a_grey_picture_or_a_dictionary_is_refused():
    for picture in (np.zeros((20, 20, 3), np.uint8), np.zeros((20, 20)), np.zeros((8, 20000), np.uint8)):
        with pytest.raises(InvalidArgument, match="picture"):
            detect(picture)
    with pytest.raises(InvalidArgument, match="4x4_50"):
        Tracker({"aruco": "4x4"})
    with pytest.raises(InvalidArgument, match="apriltag, aruco"):
        Tracker(allowed_ids={"qr": [1]})

"""Surveys of exact corners plus noise, from known cameras; and of real photos."""

from dataclasses import replace

import numpy as np
import pytest

from aprilcam.calibration.survey.amending import amend
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.surveying import SurveyRequest, survey
from aprilcam.cameras.pictures import read_picture
from aprilcam.errors import InvalidArgument, NotCalibrated
from aprilcam.geometry.plane import rms
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.tag_lists import Distance, parse_distance, parse_tags
from aprilcam.model.tags import TagId
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.sim.camera import SimCamera, camera_over, random_camera
from aprilcam.sim.scripts import along, circling, parked
from aprilcam.sim.things import SimTag, tagged_robot
from aprilcam.vision import Tracker
from support.survey_scenes import (
    filmed,
    hall,
    longest_distance,
    onto_truth,
    playfield_at,
    scattered,
    true_places,
    world_of,
)

RING = [-60 + 40j, 40j, 60 + 40j, 60, 60 - 40j, -40j, -60 - 40j, -60]
CAMERA = camera_over(120, 80, tilt_rad=0.15, tilt_toward_rad=1, k1=-0.15, k2=0.02, border_cm=10)


def aruco(number):
    return TagId("aruco", number)


def by_distance(footage, truth, **more):
    return survey(footage, SurveyRequest("found", distance=longest_distance(truth), **more))


def places_in(document):
    return true_places(Playfield.parse(document))


@pytest.mark.parametrize("seed", range(6))
def test_scattered_markers_are_found_within_a_millimetre_and_know_how_well(seed):
    rng = np.random.default_rng(seed)
    truth = playfield_at(scattered(rng))
    camera = random_camera(rng, max_tilt_rad=0.8)
    found = by_distance(filmed(world_of(truth, seed=seed, slope_rad=0.003), [camera]), truth)
    error = onto_truth(found, truth)[2]
    assert len(found.markers) == 9
    assert error < 0.1
    assert error < 3 * rms([marker.sigma_cm for marker in found.markers]) < 0.5


def test_a_fisheye_needs_no_lens_file():
    truth = playfield_at(scattered(np.random.default_rng(1), 12))
    (footage,) = filmed(
        world_of(truth), [SimCamera(focal_px=400, position=(3, -2, 50), tilt_rad=0.05)], noise_px=0
    )
    rng = np.random.default_rng(0)
    for _, seen in footage.frames:
        offsets = seen.corners - (639.5, 399.5)
        slopes = np.linalg.norm(offsets, axis=2, keepdims=True) / 400
        seen.corners[:] = (
            (639.5, 399.5) + offsets * 1.3 * np.arctan(slopes) / slopes + rng.normal(0, 0.03, offsets.shape)
        )
    assert onto_truth(by_distance([footage], truth), truth)[2] < 0.1


@pytest.mark.parametrize("roll_rad", [0.0, 0.5, np.pi + 0.1])
def test_north_is_up_in_the_picture_squared_to_the_markers(roll_rad):
    truth = playfield_at([place + 7 for place in RING])
    found = by_distance(filmed(world_of(truth), [camera_over(140, 80, roll_rad=roll_rad)]), truth)
    expected = np.array(RING) * np.sign(np.cos(roll_rad))
    assert np.abs(list(places_in(found.playfield).values()) - expected).max() < 0.1
    assert found.playfield["playfield"]["width_cm"] == pytest.approx(120, abs=0.2)


def test_the_markers_are_the_still_tags_on_the_floor_and_apriltag_1_is_the_origin():
    truth = playfield_at(RING)
    robots = [
        tagged_robot(7, script=circling((-25, 0), 10, 30)),
        tagged_robot(8, size_cm=4.2, height_cm=11.8, script=parked(30, 15)),  # looks as large as a marker
        tagged_robot(20, "aruco", height_cm=8, script=parked(30, -15)),
    ]
    world = world_of(truth, robots)
    world.markers.append(SimTag("apriltag", 1, 6.0, 5, 20))
    found = by_distance(filmed(world, [CAMERA], frames=30), truth)
    places = places_in(found.playfield)
    assert set(found.left_out) == {"apriltag:7", "apriltag:8", "aruco:20"}
    assert places[TagId("apriltag", 1)] == 0
    assert abs(places[aruco(3)] - (55 + 20j)) < 0.1
    assert found.playfield["april_tags"][0]["size_mm"] == pytest.approx(60, abs=0.2)


def test_the_printed_size_gives_the_scale_and_the_covariance_says_so():
    truth = playfield_at(RING)
    (footage,) = filmed(world_of(truth), [CAMERA], frames=12)

    def sigma_at_a_corner(found):
        frames = [Seen(seen, stamp, footage.image_size) for stamp, seen in footage.frames]
        setup = Setup(Playfield.parse(found.playfield), Robots(), CameraPosition(), None)
        *_, last = replay(frames, setup, lambda _: None)
        return next(tag.sigma_cm for tag in last.to_record(0).tags if tag.tag == aruco(1))

    sized = survey([footage], SurveyRequest("found", printed_sizes=dict.fromkeys(truth.markers, 4.6)))
    assert sized.scale_from == "marker size"
    assert onto_truth(sized, truth)[2] < 0.1
    assert sigma_at_a_corner(sized) > 0.2 > 2 * sigma_at_a_corner(by_distance([footage], truth))


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({}, InvalidArgument, r"needs one length.*aruco:\d,aruco:\d=CM"),
        ({"distance": Distance(aruco(1), aruco(30), 100)}, NotCalibrated, "aruco 30, but it is not in view"),
        (
            {"distance": Distance(aruco(1), aruco(3), 1200), "marker_size_cm": 4.6},
            InvalidArgument,
            "millimetres",
        ),
        ({"markers": [aruco(1), aruco(2)], "marker_size_cm": 4.6}, NotCalibrated, "needs 3 markers"),
    ],
)
def test_refusals_name_their_cause(given, error, words):
    with pytest.raises(error, match=words):
        survey(filmed(world_of(playfield_at(RING)), [CAMERA], frames=1), SurveyRequest("found", **given))


def test_six_cameras_are_solved_together():
    truth, cameras = hall(np.random.default_rng(0))
    found = by_distance(filmed(world_of(truth, slope_rad=0.003), cameras, frames=4), truth)
    assert len(found.markers) == len(truth.markers)
    assert onto_truth(found, truth)[2] < 0.3


def two_tables(robots=()):
    half = [-50 + 35j, 35j, 25 + 30j, 25 - 30j, -35j, -50 - 35j]
    truth = playfield_at([place - 60 for place in half] + [60 - place for place in half], 240, 80)
    cameras = [
        camera_over(130, 80, centre=(x, 0), k1=-0.1, tilt_rad=0.05, camera_height_cm=150 + x / 5)
        for x in (-52, 52)
    ]
    return truth, world_of(truth, robots), [replace(each, readout_s=0.02) for each in cameras]


def test_cameras_that_share_nothing_are_refused_by_name():
    truth, world, cameras = two_tables()
    with pytest.raises(NotCalibrated, match="share no marker: cam-0 / cam-1"):
        by_distance(filmed(world, cameras), truth)


def test_a_robot_links_cameras_through_their_overlap():
    path = [(-30, 15), (5, 25), (-5, -25), (30, -15)]
    truth, world, cameras = two_tables([tagged_robot(7, height_cm=10, script=along(path, 45))])
    footage = filmed(world, [cameras[0], replace(cameras[1], delay_s=0.02)], frames=80)
    found = by_distance(footage, truth, printed_sizes={TagId("apriltag", 7): 5.0})
    assert onto_truth(found, truth)[2] < 0.2
    # With no size the robot may be at any height, and so the cameras at any distance.
    with pytest.raises(NotCalibrated, match=r"cam-0 / cam-1\. Give the size_cm of a robot"):
        by_distance(footage, truth)


def test_a_video_walked_over_the_floor_is_a_survey():
    rng = np.random.default_rng(3)
    grid = [
        complex(x, y) + complex(*rng.uniform(-8, 8, 2)) for x in range(-180, 181, 45) for y in (-35, 0, 35)
    ]
    truth = playfield_at(grid, 400, 100, 8)

    def carried(t):
        position = (-170 + 85 * t, 8 * np.sin(3 * t), 140 + 5 * np.sin(2 * t))
        return SimCamera(
            position=position, tilt_rad=0.2, tilt_toward_rad=t, roll_rad=0.1 * np.sin(t), k1=-0.08
        )

    world = world_of(
        truth, [tagged_robot(30, "aruco", size_cm=8, height_cm=1, script=along([(-20, -60), (60, -60)], 10))]
    )
    found = by_distance(filmed(world, [carried], frames=120, noise_px=0.1), truth)
    assert found.left_out == {"aruco:30": "it moves"}
    assert len(found.markers) == 26  # one is never in view
    assert onto_truth(found, truth)[2] < 0.1


@pytest.mark.parametrize("places", [RING, RING[::2]], ids=["eight", "four"])
def test_a_misplaced_marker_is_adopted_and_nothing_else_changes(places):
    stated = playfield_at(places)
    footage = filmed(world_of(playfield_at([places[0], places[1] + 3, *places[2:]])), [CAMERA])
    found = amend(footage, stated, None)
    assert [(each.tag, round(each.moved_cm, 1)) for each in found.markers] == [(aruco(2), 3.0)]
    assert places_in(found.playfield) == true_places(stated) | {
        aruco(2): pytest.approx(places[1] + 3, abs=0.1)
    }
    assert amend(footage, Playfield.parse(found.playfield), None).markers == []


@pytest.mark.parametrize("given", [0, 1, 2, 5])
def test_places_that_are_left_out_are_filled_in(given):
    truth = playfield_at(RING)
    data = truth.as_data()
    for entry in data["aruco_tags"][given:]:
        del entry["x"], entry["y"]
    found = amend(filmed(world_of(truth), [CAMERA]), Playfield.parse(data), [])
    assert found.playfield["aruco_tags"][:given] == data["aruco_tags"][:given]
    assert np.abs(list(places_in(found.playfield).values()) - np.array(RING)).max() < 0.15


def photo(samples, name):
    gray = read_picture(samples / "photos" / name)
    return [Footage(name, gray.shape[::-1], None, [(0.0, Tracker().update(gray, 0.0))])]


def test_real_photos(samples):
    tags = [{"id": n + 1, "x": n // 5 * 10, "y": n % 5 * -10} for n in range(40)]
    grid = Playfield.parse(
        {"name": "grid", "playfield": {"width_cm": 70, "height_cm": 40}, "april_tags": tags}
    )
    assert onto_truth(by_distance(photo(samples, "grid-on-screen.jpg"), grid), grid)[2] < 0.07
    wood = Playfield.load(samples / "documents" / "field-wood.json")
    found = by_distance(photo(samples, "field-wood.jpg"), wood)
    assert len(found.markers) == 9
    assert onto_truth(found, wood)[2] < 0.3


def test_tags_and_distances_as_typed():
    assert parse_tags("ArUco:1-3, 8,apriltag 1") == [*map(aruco, (1, 2, 3, 8)), ("apriltag", 1)]
    assert parse_distance("aruco:1,aruco:5=161.2") == parse_distance("aruco_1, 5 = 161.2 cm")
    for text in (
        "aruco:1=5",
        "aruco:1,aruco:1=5",
        "aruco:1,2=161,2",
        "1,2=5",
        "aruco:1,2=nan",
        "aruco:1,2=-3",
    ):
        with pytest.raises(InvalidArgument):
            parse_distance(text)

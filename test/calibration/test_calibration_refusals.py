from dataclasses import replace

import numpy as np
import pytest

from aprilcam.cameras.pictures import read_picture
from aprilcam.vision import Tracker
from poses.pose_rig import (
    FOUR,
    NINE,
    OVERHEAD,
    TILTED,
    Rig,
    Tag,
    detect,
    lens_of,
    marker_tags,
    mounts,
    survey,
)

CAMERAS = pytest.mark.parametrize("camera", [OVERHEAD, TILTED], ids=["overhead", "tilted"])


def refusal(rig):
    rig.frame()
    result = rig.calibrate()
    assert not result.succeeded and rig.poses.calibration is None
    return result.reason


@pytest.mark.case("Two markers swapped")
@CAMERAS
@pytest.mark.parametrize(
    ("places", "first", "second"), [(NINE, 1, 2), (NINE, 3, 7), (NINE, 4, 9), (FOUR, 1, 3), (FOUR, 1, 5)]
)
def test_swapped_markers_are_named(camera, places, first, second):
    swapped = places | {first: places[second], second: places[first]}
    reason = refusal(Rig(camera, swapped, survey(places)))
    assert reason.startswith(f"aruco {first} and aruco {second} are swapped")


@pytest.mark.case("Two markers swapped")
@CAMERAS
@pytest.mark.parametrize(("places", "number"), [(NINE, 1), (NINE, 4), (NINE, 9), (FOUR, 3), (FOUR, 7)])
def test_a_marker_3_cm_off_is_named(camera, places, number):
    x, y = places[number]
    rng = np.random.default_rng(number)
    rough = {n: tuple(at + rng.normal(0, 0.1, 2)) for n, at in places.items()}
    moved = rough | {number: (x + 3 * np.cos(number), y + 3 * np.sin(number))}
    reason = refusal(Rig(camera, moved, survey(places)))
    assert reason.startswith(f"aruco {number} is misplaced") and reason.count("aruco") == 1


def test_a_lost_minus_sign_and_two_misplaced_markers_are_named():
    assert "aruco 8 is misplaced by 1" in refusal(Rig(TILTED, NINE, survey(NINE | {8: (55, 0)})))
    reason = refusal(Rig(TILTED, NINE | {1: (-56, 40), 4: (60, 5)}, survey()))
    assert "aruco 1 is misplaced" in reason and "aruco 4 is misplaced" in reason


@pytest.mark.case("Markers in a line")
def test_markers_in_a_line():
    places = {number: (x, x / 2 + number % 2) for number, x in enumerate(range(-50, 51, 20))}
    assert "in a line" in refusal(Rig(places=places))


@pytest.mark.case("Markers in a line")
@pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])
@pytest.mark.parametrize("corner_order", [[0, 1, 2, 3], [1, 0, 3, 2]], ids=["as drawn", "as detected"])
def test_a_mirrored_picture(places, corner_order):
    rig = Rig(places=places)
    seen = detect(TILTED, rig.markers, 0.03, rig.rng)
    mirrored = replace(seen, corners=(seen.corners * [-1, 1] + [1279, 0])[:, corner_order])
    rig.poses.update(mirrored, 0, (1280, 800))
    assert "mirrored" in rig.calibrate().reason


@pytest.mark.case("Markers in a line")
@pytest.mark.parametrize(("scale", "unit"), [(10, "millimetres"), (1 / 2.54, "inches"), (0.01, "metres")])
@pytest.mark.parametrize("clue", ["marker size", "field size", "height"])
def test_a_survey_in_another_unit(scale, unit, clue):
    data = survey(size_mm=46 if clue == "marker size" else None, scale=scale).as_data()
    if clue != "field size":
        data["playfield"] |= {"width_cm": 120 * scale, "height_cm": 80 * scale}
    rig = Rig(TILTED, playfield=type(survey()).parse(data), height=127 if clue == "height" else None)
    assert unit in refusal(rig)


def wholly_scaled(scale, marker_cm, **options):
    data = survey(size_mm=None, scale=scale).as_data()
    data["playfield"] |= {"width_cm": 120 * scale, "height_cm": 80 * scale}
    rig = Rig(playfield=type(survey()).parse(data), **options)
    rig.markers = marker_tags(size=marker_cm)
    return rig


@pytest.mark.case("Markers in a line")
@pytest.mark.parametrize(
    ("scale", "marker_cm", "unit"),
    [(1 / 2.54, 4.6, "inches"), (1 / 2.54, 6, "inches"), (10, 2.5, "millimetres")],
)
def test_a_survey_wholly_in_another_unit_under_a_camera_that_looks_straight_down(scale, marker_cm, unit):
    for height in (None, 127, 127 * scale):
        assert unit in refusal(wholly_scaled(scale, marker_cm, height=height))


def test_large_markers_in_inches_are_told_by_a_robot_or_a_lens_and_else_warned_of():
    with_robot = wholly_scaled(1 / 2.54, 8, robots=mounts({"mount_z": 12, "size_cm": 5}))
    assert "inches" in refusal(with_robot.settle(Tag(20, 10, 12)))
    assert "inches" in refusal(wholly_scaled(1 / 2.54, 8, lens=lens_of(OVERHEAD)))
    assert "inches" in wholly_scaled(1 / 2.54, 8).settle().poses.detail()
    assert wholly_scaled(1, 8).settle().poses.detail() is None


def test_small_markers_pass_once_a_size_confirms_the_unit():
    declared = Rig(playfield=survey(size_mm=20))
    declared.markers = marker_tags(size=2)
    assert declared.settle().poses.calibration
    with_robot = wholly_scaled(1, 2, robots=mounts({"mount_z": 12, "size_cm": 5}))
    assert with_robot.settle(Tag(20, 10, 12)).poses.calibration


@pytest.mark.parametrize("height", [1.27, 1270, 12700])
def test_a_height_in_another_unit(height):
    camera = TILTED if height == 1270 else OVERHEAD
    assert "should be in centimetres" in refusal(Rig(camera, height=height))


@pytest.mark.case("A parked robot hides a marker")
def test_a_mostly_hidden_marker_is_used_and_an_unseen_one_is_named():
    rig = Rig()
    everything = rig.markers
    rig.markers = [tag for tag in everything if tag.number != 4]
    result = rig.settle(frames=30).calibrate()
    assert (result.succeeded, result.missing_ids) == (False, [4])
    assert "aruco 4" in result.reason and "aruco 4" in rig.poses.detail()
    hidden, rig.markers = rig.markers, everything
    rig.frame()
    rig.markers = hidden
    assert len(rig.settle().poses.calibration.markers) == 9


def test_a_failure_keeps_the_last_good_calibration():
    rig = Rig().settle()
    good = rig.poses.calibration
    rig.markers = marker_tags(NINE | {2: (4, 40)})
    result = rig.settle().calibrate()
    assert not result.succeeded and "aruco 2" in result.reason
    assert rig.poses.calibration is good and not rig.poses.stale
    assert "aruco 2" in rig.poses.detail()
    assert rig.miss_cm(Tag(5, 30)) < 0.05


def test_too_few_markers():
    three = {number: NINE[number] for number in (1, 3, 5)}
    assert "4 markers are needed" in refusal(Rig(places=three, playfield=survey(policy="helpful")))
    assert "lists 3 markers" in refusal(Rig(places=three))
    assert "no marker" in refusal(Rig(places={}, playfield=survey()))


def test_a_scrambled_survey_is_refused_without_a_false_culprit():
    order = np.random.default_rng(3).permutation(9) + 1
    reason = refusal(Rig(playfield=survey(dict(zip(order.tolist(), NINE.values(), strict=True)))))
    assert "do not match the survey" in reason


@pytest.mark.parametrize("places", [NINE, FOUR], ids=["nine", "four"])
def test_a_survey_of_the_wrong_proportions_is_not_explained_away_as_tilt(places):
    rig = Rig(
        playfield=survey({n: (x, y * 0.91) for n, (x, y) in places.items()}), height=None, noise_px=0.15
    )
    rig.markers = [replace(tag, yaw=0) for tag in marker_tags(places)]
    assert "do not match the survey" in refusal(rig)


@pytest.mark.parametrize(("depth_cm", "fits"), [(87.4, True), (80, False)])
def test_a_real_photo_tells_the_proportions_of_its_four_markers(samples, depth_cm, fits):
    corners = [(x * 50, y * depth_cm / 2) for y in (1, -1) for x in (-1, 1)]
    rig = Rig(playfield=survey(dict(enumerate(corners)), size_mm=None), height=None)
    rig.poses.update(Tracker().update(read_picture(samples / "photos/field-dark.jpg"), 0), 0, (1280, 800))
    assert rig.calibrate().succeeded == fits

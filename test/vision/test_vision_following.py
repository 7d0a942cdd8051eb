"""What a sequence of frames gives."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tag_pictures import CAMERA, assert_all_found, corner_error, portrait, stage, watch

from aprilcam.model.tags import FAMILIES
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.scripts import circling, during, parked, straight
from aprilcam.sim.things import Occluder, Pose, SimTag, tagged_robot
from aprilcam.sim.truth import true_tags
from aprilcam.vision import Tracker
from support import peers
from support.mayhem import Outcome, episode
from support.scenes import SCENES, film
from support.scoring import measure

MARKERS = [
    SimTag(FAMILIES[x > 0], 1 + (y > 0), x=x, y=y, yaw_rad=x + y) for x in (-30, 30) for y in (-18, 18)
]


@pytest.mark.case("A still tag straight under the camera")
def test_a_still_tag_holds_still():
    renderer = stage(
        tags=[SimTag("apriltag", 1)], camera=SimCamera(width=96, height=96, focal_px=800), noise=4
    )
    corners = np.array([found["apriltag", 1] for found, _ in watch(renderer, 1000)])
    front = corners[:, :2].sum(1) - corners[:, 2:].sum(1)
    yaws = np.degrees(np.arctan2(-front[:, 1], front[:, 0]))
    assert np.abs(yaws).max() < 0.3
    assert yaws.std() < 0.1
    assert corners.mean(1).std(0).max() < 0.02


@pytest.mark.parametrize("scene", ["classroom", "dim", "wide"])
def test_centres_are_twice_as_good_as_apriltag_3s(scene):
    pytest.importorskip("pupil_apriltags")
    frames = list(film(SCENES[scene](5), 20))
    ours, theirs = measure(peers.aprilcam(), frames), measure(peers.apriltag3(1.0), frames[::7])
    assert (ours.recall, ours.false) == (1, 0)
    assert ours.error_px < theirs.error_px / 2


@pytest.mark.parametrize("imaging", [{}, {"light": 0.04, "gamma": 2.2, "noise": 4}, {"noise": 10}], ids=str)
def test_the_uncertainty_matches_the_error(imaging):
    robots = [
        tagged_robot(index, FAMILIES[index % 2], script=circling((x, 0), 6, 9))
        for index, x in enumerate([-22, 0, 22])
    ]
    tracker, scores = Tracker(), []
    for frame in film(stage(robots, **imaging), 50):
        found, truth = tracker.update(frame.gray(), frame.stamp), {tag.id: tag.centre for tag in frame.truth}
        scores += list((found.centres - [truth[tag] for tag in found.ids]) / found.sigmas[:, None])
    assert 0.55 < np.sqrt(np.mean(np.square(scores))) < 1.6


def reversing(time_s):
    return Pose(25 - abs(150 * max(time_s - 0.1, 0) % 100 - 50), 0, 0.4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("script", [circling((0, 0), 14, 150, ramp_s=0.5), reversing], ids=["curve", "jerks"])
def test_a_smeared_tag_is_placed_at_mid_exposure(family, script):
    renderer = stage([tagged_robot(12, family, script=script)], exposure_s=0.009)
    errors = [
        corner_error(found[tag], truth[tag].corners) for found, truth in watch(renderer, 40) for tag in found
    ]
    assert len(errors) >= 38
    assert np.median(errors) < 0.3


@pytest.mark.case("A tag slides out of view, is half covered, or is lifted away")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_tag_that_leaves_or_is_lifted_leaves_no_ghost(family):
    leaving = tagged_robot(4, family, script=straight(Pose(24, 10, 0.1), 14))
    lifted = tagged_robot(5, family, script=during(parked(-10, -5), 0, 0.5))
    for found, truth in watch(stage([leaving, lifted]), 36):
        assert {tag for tag in truth if truth[tag].corners.max() < CAMERA.width - 1} <= found.keys()
        assert all(corner_error(found[tag], truth[tag].corners) < 0.3 for tag in found)
    assert not found


@pytest.mark.case("A tag slides out of view, is half covered, or is lifted away")
@pytest.mark.parametrize("colour", ["#c89678", "#101010", "#f4f4f4"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_covered_tag_is_accurate_or_absent(family, colour):
    card = Occluder(straight(Pose(-7, -1.5, 0.2), 7), 5, 12, colour=colour, oval=False)
    frames = list(watch(stage(occluders=[card], tags=[SimTag(family, 6, yaw_rad=0.5)]), 62))
    for found, truth in frames:
        for tag, corners in found.items():
            assert truth[tag].covered < 0.5
            assert corner_error(corners, truth[tag].corners) < 1
    assert [bool(frames[index][0]) for index in (0, 30, -1)] == [True, False, True]


@pytest.mark.case("Two robots cross, touch, or swap places between frames")
@pytest.mark.parametrize("family", FAMILIES)
def test_identities_follow_the_patterns(family):
    def hopping(first):
        return lambda time_s: Pose(first * (-1) ** (round(time_s * 30 + 1e-6) // 3), 12)

    swapping = [tagged_robot(number, family, script=hopping(x)) for number, x in ((1, -5), (2, 5))]
    passing = [
        tagged_robot(3, family, radius_cm=3.3, script=straight(Pose(-12, -8, 0), 40)),
        tagged_robot(4, family, radius_cm=3.3, script=straight(Pose(12, -14.6, math.pi), 40)),
    ]
    assert_all_found(watch(stage(swapping + passing, exposure_s=0), 18), within_px=0.2)


@pytest.mark.case("Two copies of one id")
def test_two_copies_are_two_rows_even_as_they_pass():
    moving = tagged_robot(7, height_cm=1, radius_cm=3.3, script=straight(Pose(-15, 7, 0), 45))
    tracker = Tracker()
    for frame in film(stage([moving], tags=[SimTag("apriltag", 7)]), 20):
        found = tracker.update(frame.gray(), frame.stamp)
        assert found.ids == [("apriltag", 7)] * 2
        assert all(
            min(math.dist(tag.centre, centre) for centre in found.centres) < 0.1 for tag in frame.truth
        )


@pytest.mark.case("Lights switch, flicker by 25%, or vary threefold across the table")
def test_tracking_holds_through_changes_of_light():
    renderer = stage([tagged_robot(9, script=straight(Pose(-28, 0), 70))], tags=MARKERS, gradient=3)
    frames = watch(renderer, 24)
    for light in [1, 1, 0.25, 0.25, 1.6, 1.6, 0.3, 1] + [0.75, 1, 1.25, 1] * 4:
        renderer.imaging = replace(renderer.imaging, light=light)
        assert_all_found([next(frames)], within_px=0.5)


@pytest.mark.parametrize("arrival", range(4, 7))
def test_a_new_tag_is_reported_within_three_frames_even_beside_a_busy_robot(arrival):
    busy = tagged_robot(2, script=circling((0, 0), 2, 25))
    beside = tagged_robot(3, "aruco", script=during(parked(11, 2), arrival / 30 - 0.01, 9))
    alone = tagged_robot(4, size_cm=2.5, script=during(parked(-27, -15, 1), arrival / 30 - 0.01, 9))
    frames = list(watch(stage([busy, beside, alone]), arrival + 3))
    assert ("apriltag", 4) in frames[arrival][0]
    assert_all_found(frames[-1:], within_px=0.3)


def test_random_clutter_hands_and_removals():
    outcome = Outcome()
    for seed in (1000, 1001, 1002, 1003, 762922, 661056):  # the last two hold look-alikes of ArUco 17
        outcome.watch(film(episode(seed, 2), 60))
    assert (outcome.ghosts, outcome.misplaced) == (0, 0)
    assert outcome.found > 0.99 * outcome.visible
    assert max(outcome.delays) <= 3


@pytest.mark.parametrize("seed", [752701, 729089])
def test_no_real_tag_vouches_for_a_key_that_resembles_aruco_17(seed):
    outcome = Outcome()
    outcome.watch(film(episode(seed, 100 / 30), 100))
    assert (outcome.ghosts, outcome.misplaced) == (0, 0)


def test_a_far_look_alike_does_not_take_a_covered_tag_s_id():
    outcome = Outcome()
    outcome.watch(film(episode(180123, 100 / 30), 65))
    assert (outcome.ghosts, outcome.misplaced) == (0, 0)


def test_a_bumped_camera_loses_nothing():
    renderer = stage(tags=MARKERS)
    frames = watch(renderer, 6)
    for shift in (0, 0, 0.4, 3, -2, -2):
        renderer.camera = CAMERA.bumped(shift_cm=(shift, shift / 2, shift), roll_rad=shift / 100)
        assert_all_found([next(frames)], within_px=0.15)


def test_a_cut_or_a_new_size_shows_the_new_tags_at_once():
    other = [SimTag("aruco", 30, x=5), SimTag("apriltag", 1, x=12, y=-15), replace(MARKERS[3], number=8)]
    small = SimCamera(width=400, height=300, focal_px=600)
    stages = [stage(tags=MARKERS), stage(tags=other), stage(), stage(tags=other, camera=small)]
    tracker = Tracker()
    for frame, index in enumerate([0, 1, 0, 2, 1, 3, 0, 0, 1]):
        found = tracker.update(stages[index].gray(), frame / 30)
        truth = {tag.id: tag for tag in true_tags(stages[index].world, stages[index].camera)}
        assert len(found) == len(truth)
        assert_all_found([(dict(zip(found.ids, found.corners, strict=True)), truth)], within_px=0.15)


@pytest.mark.case("Stamps repeat, go backwards")
def test_stamps_need_not_make_sense():
    stamps = [5, 5, 5.03, 4, -1e9, 1e18, math.nan, math.inf, 0, 0.001, 1.9, 1.933]
    frames = film(stage([tagged_robot(2, script=circling((0, 0), 12, 50))], tags=MARKERS), len(stamps))
    score = measure(
        peers.aprilcam(), (replace(frame, stamp=stamp) for frame, stamp in zip(frames, stamps, strict=True))
    )
    assert (score.recall, score.false) == (1, 0)


def test_results_and_pictures_are_left_alone():
    tracker, picture = Tracker(), portrait()
    first = tracker.update(picture, 0.0)
    corners = first.corners.copy()
    tracker.update(np.roll(picture, 2, 1), 0.1)
    assert (first.corners == corners).all()
    assert (picture == portrait()).all()


@pytest.mark.parametrize(
    ("name", "ids", "least"), [("small-markers.mp4", 20, 630), ("one-marker.avi", 1, 10)]
)
def test_real_videos(samples, name, ids, least):
    video, tracker, seen = cv2.VideoCapture(str(samples / "videos" / name)), Tracker(), []
    while (frame := video.read()[1]) is not None:
        seen += set(
            tracker.update(
                cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            ).ids
        )
    assert len(seen) >= least
    assert set(seen) == {("aruco", number) for number in range(ids)}

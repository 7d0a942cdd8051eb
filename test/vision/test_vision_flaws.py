"""Tags in poor light, badly printed, or in interlaced video."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from tag_pictures import corner_error, stage

from aprilcam.model.artwork import dictionary_cells
from aprilcam.model.tags import DEFAULT_DICTIONARIES
from aprilcam.sim.scripts import circling
from aprilcam.sim.sheets import FLAWS, draw_sheet
from aprilcam.sim.things import SimTag, tagged_robot
from aprilcam.vision import Tracker
from support import clutter, peers
from support.mayhem import episode
from support.scenes import GREY, classroom, film
from support.scoring import measure


def read(path, dictionaries=None):
    return Tracker(dictionaries).update(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), 0.0)


def errors_on(sheet, dictionary, tracker):
    found = tracker.update(sheet.gray, 0.0)
    assert set(found.dictionaries) <= {dictionary}
    rows = zip(found.numbers, found.corners, strict=True)
    return [corner_error(corners, sheet.corners[number]) for number, corners in rows]


@pytest.mark.parametrize("dictionary", ["4x4_50", "36h11"])
@pytest.mark.parametrize("flaw", FLAWS)
def test_flawed_tags_are_read_and_placed(flaw, dictionary):
    sheets = [draw_sheet(flaw, dictionary, seed) for seed in (7001, 7002)]
    errors = [error for sheet in sheets for error in errors_on(sheet, dictionary, Tracker())]
    assert len(errors) >= 23
    assert np.median(errors) < 0.2
    assert max(errors) < 2


@pytest.mark.parametrize("dictionary", ["36h11:inverted", "standard41h12", "36h11:border2"])
def test_a_shadow_does_not_hide_other_kinds(dictionary):
    sheet = draw_sheet("shadow-edge", dictionary, 7003, sides_px=(64, 90))
    assert len(errors_on(sheet, dictionary, Tracker([dictionary]))) >= 10


@pytest.mark.parametrize("flaw", ["none", "glint", "stripes", "shadow-edge", "ink-spread"])
def test_a_flaw_does_not_turn_an_unlisted_code_into_an_id(flaw):
    sheet = draw_sheet(flaw, "4x4_1000", 7004)
    assert set(Tracker().update(sheet.gray, 0.0).numbers) <= set(sheet.corners)


def test_a_code_one_cell_from_an_id_is_not_taken_for_a_glint():
    cells = np.array(dictionary_cells("4x4_50")[:24])
    for tag in cells:
        row, column = np.argwhere(tag[1:-1, 1:-1] == 0)[0] + 1
        tag[row, column] = 1
    sheet = np.hstack([np.pad(tag, 2, constant_values=1) for tag in cells]).repeat(6, 0).repeat(6, 1)
    assert Tracker().update(cv2.GaussianBlur(25 + 190 * sheet, (0, 0), 0.8), 0.0).ids == []


@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_robots_are_followed_through_sunlit_stripes(gamma):
    robots = [
        tagged_robot(9 + index, family, script=circling((x, 0), 8.5, 60))
        for index, (family, x) in enumerate([("apriltag", -18), ("aruco", 18)])
    ]
    score = measure(peers.aprilcam(), film(stage(robots, stripes=5, gamma=gamma), 40))
    assert score.recall > 0.95
    assert score.false == 0
    assert score.error_px < 0.1


@pytest.mark.parametrize("seed", [422284, 422286, 422297, 422300])
def test_fixed_markers_that_reach_into_deep_shade_are_found(seed):
    (frame,) = film(classroom(seed, replace(GREY, stripes=5)), 1)
    markers = {tag.id for tag in frame.truth if tag.robot is None}
    assert len(markers) == 9
    assert markers <= set(Tracker().update(frame.gray(), 0.0).ids)


@pytest.mark.parametrize("contrast", [1.6, 2.5])
def test_corners_under_a_shadows_edge_are_accurate_and_their_uncertainty_honest(contrast):
    robots = [tagged_robot(9 + index, script=circling((x, 0), 8.5, 30)) for index, x in enumerate([-18, 18])]
    tracker, errors, sigmas = Tracker(), [], []
    for frame in film(stage(robots, stripes=contrast), 20):
        found, truth = tracker.update(frame.gray(), frame.stamp), {tag.id: tag for tag in frame.truth}
        errors += list(found.corners - [truth[tag].corners for tag in found.ids])
        sigmas += list(found.sigmas)
    assert len(errors) == 40
    assert np.sqrt(np.mean(np.square(errors))) < 0.08
    # In even light a corner's error is about twice the centre's deviation.
    assert np.sqrt(np.mean(np.square(errors / np.reshape(sigmas, (-1, 1, 1))))) < 3.5


def test_a_small_dot_is_not_aruco_17_with_spread_ink():
    picture = np.full((100, 100), 220, np.uint8)
    picture[17:83, 17:83] = 25
    picture[35:50, 42:58] = 220
    assert Tracker().update(cv2.GaussianBlur(picture, (0, 0), 0.7), 0.0).ids == []


def test_a_real_aruco_17_is_read_with_no_other_tag_in_view(samples):
    frame = cv2.VideoCapture(str(samples / "videos" / "small-markers.mp4")).read()[1]
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    found = Tracker().update(gray, 0.0)
    x, y = found.centres[found.ids.index(("aruco", 17))].astype(int)
    alone = np.pad(gray[y - 22 : y + 23, x - 25 : x + 26], 40, mode="median")
    assert Tracker().update(alone, 0.0).ids == [("aruco", 17)]


def test_a_moving_tag_in_interlaced_video_is_placed_between_its_fields():
    renderer = stage([tagged_robot(4, size_cm=6, script=circling((0, 0), 14, 60))], [], [SimTag("aruco", 2)])
    renderer.imaging, tracker = replace(renderer.imaging, exposure_s=0.002), Tracker()
    for frame in range(8):
        fields = []
        for time_s in (frame / 30, frame / 30 + 1 / 60):
            renderer.world.advance_to(time_s)
            fields.append(renderer.gray().copy())
        woven = np.where(np.arange(len(fields[0]))[:, None] % 2, fields[1], fields[0])
        found, apart = tracker.update(woven, frame / 30), [Tracker().update(gray, 0.0) for gray in fields]
        assert sorted(found.ids) == [("apriltag", 4), ("aruco", 2)]
        moving = [each.centres[each.ids.index(("apriltag", 4))] for each in (found, *apart)]
        assert np.hypot(*(moving[0] - (moving[1] + moving[2]) / 2)) < 0.4


def test_symbols_give_no_id_under_auto():
    for seed in range(4):
        table = clutter.littered(
            np.full((480, 640), 150, np.uint8), np.random.default_rng(seed), 60, (16, 110), clutter.SYMBOLS
        )
        assert Tracker("auto").update(cv2.GaussianBlur(table, (0, 0), 0.7), 0.0).ids == []


@pytest.mark.parametrize("thinning", [4, 5])
def test_a_thin_letter_e_is_no_tag_with_spread_ink(thinning):
    cells = np.pad(dictionary_cells("aruco_original")[255], 1, constant_values=1)
    key = cv2.erode((25 + 190 * cells).repeat(15, 0).repeat(15, 1), np.ones((2 * thinning + 1,) * 2))
    key = cv2.resize(np.pad(key, 30, mode="edge"), None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
    assert Tracker("auto").update(cv2.GaussianBlur(key, (0, 0), 0.6), 0.0).ids == []


def test_one_more_white_cell_is_not_taken_for_a_glint():
    rng, read = np.random.default_rng(0), []
    for code in dictionary_cells("4x4_50"):
        for row, column in rng.permutation(np.argwhere(code[1:-1, 1:-1] == 0) + 1)[:4]:
            cells = code.copy()
            cells[row, column] = 1
            card = np.pad(np.pad(20 + rng.uniform(40, 200) * cells, 1, constant_values=-1), 2, mode="edge")
            card = np.where(card < 0, card.max(), card).repeat(12, 0).repeat(12, 1)
            turning = cv2.getRotationMatrix2D((72, 72), rng.uniform(0, 90), 1)
            card, side = (
                cv2.warpAffine(card, turning, (144, 144), borderValue=card.max()),
                rng.integers(36, 90),
            )
            card = cv2.resize(card, (side, side), interpolation=cv2.INTER_AREA)
            picture = cv2.GaussianBlur(card, (0, 0), rng.uniform(0.4, 1.2)) + rng.normal(0, 1.5, card.shape)
            read += Tracker().update(picture.clip(0, 255).astype(np.uint8), 0.0).ids
    assert read == []


def test_a_keyboard_is_no_standard_tag_under_auto():
    (frame,) = film(episode(228511, 100 / 30, clutter.SYMBOLS), 1)
    assert set(Tracker("auto").update(frame.gray(), 0.0).ids) <= {tag.id for tag in frame.truth}


@pytest.mark.parametrize("seed", [254743, 254767])
def test_a_margin_of_about_a_pixel_is_enough(seed):
    assert len(errors_on(draw_sheet("thin-margin", "36h11", seed), "36h11", Tracker())) == 12


def test_the_usual_tags_in_real_photos_under_auto(samples):
    for name, expected in json.loads((samples / "photos" / "expected.json").read_text()).items():
        found = read(samples / "photos" / name, "auto")
        if name == "no-tags-of-ours.jpg":
            assert [kind.split("_")[0] for kind in found.dictionaries] == ["6x6"] * 6
        else:
            assert sorted(f"{family}:{number}" for family, number in found.ids) == sorted(expected), name
            assert found.dictionaries == [DEFAULT_DICTIONARIES[family] for family in found.families], name


@pytest.mark.parametrize("dictionary", ["5x5_1000", "auto"])
def test_a_large_real_tag_is_read_at_every_rotation(samples, dictionary):
    gray = cv2.imread(str(samples / "photos" / "large-5x5-403.jpg"), cv2.IMREAD_GRAYSCALE)
    centre = Tracker(dictionary).update(gray, 0.0).centres[0]
    for degrees in range(0, 360, 10):
        turning = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
        turning[:, 2] += 200 - centre
        assert Tracker(dictionary).update(cv2.warpAffine(gray, turning, (400, 400)), 0.0).ids == [
            ("aruco", 403)
        ], degrees


def test_the_drawn_samples(samples):
    for name, numbers in json.loads((samples / "drawn" / "expected.json").read_text()).items():
        if name.endswith(".jpg"):
            found = read(samples / "drawn" / name, "auto")
            assert set(found.numbers) <= set(numbers), name
            assert len(found) >= 11, name


@pytest.mark.parametrize(
    ("name", "dictionary", "numbers"),
    [
        ("large-5x5-403.jpg", "5x5_1000", [403]),
        ("kalibr-grid.jpg", "36h11:border2", range(36)),
        ("grid-on-screen.jpg", "36h11", range(1, 41)),
    ],
)
def test_real_photos_under_auto(samples, name, dictionary, numbers):
    found = read(samples / "photos" / name, "auto")
    assert (sorted(found.numbers), set(found.dictionaries)) == (list(numbers), {dictionary})

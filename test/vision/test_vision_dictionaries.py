import cv2
import numpy as np
import pytest
from tag_pictures import corner_error, drawn, square

from aprilcam.errors import InvalidArgument
from aprilcam.model.artwork import dictionary_cells, tag_cells
from aprilcam.model.dictionaries import CODE_NAMES, parse_dictionary
from aprilcam.vision import Tracker

KINDS = [
    *CODE_NAMES,
    "36h11:inverted",
    "4x4_50:inverted",
    "36h11:mirrored",
    "4x4_50:mirrored",
    "36h11:border2",
    "7x7_50:inverted:mirrored:border2",
    "standard41h12:inverted",
    "standard41h12:mirrored",
]


def picture(name, number, angle=0.4):
    """And the tag's true corners."""
    kind = parse_dictionary(name)
    cells = tag_cells(kind.family, number, name)
    gray = drawn(cells, square((70, 70), 7 * len(cells), angle), (140, 140))
    corners = square((70, 70), 7 * kind.cells_across, angle)
    return cv2.GaussianBlur(gray, (0, 0), 0.7), corners[[1, 0, 3, 2]] if kind.mirrored else corners


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("DICT_6X6_50", "6x6_50"),
        ("tag36h11", "36h11"),
        ("DICT_APRILTAG_36h11:Border2:inverted", "36h11:inverted:border2"),
        ("DICT_ARUCO_ORIGINAL", "aruco_original"),
        ("DICT_ARUCO_MIP_36h12", "aruco_mip_36h12"),
        (" tagStandard41h12 ", "standard41h12"),
    ],
)
def test_spellings(text, stored):
    assert str(parse_dictionary(text)) == stored
    assert parse_dictionary(stored) == parse_dictionary(text)


@pytest.mark.parametrize(
    ("text", "advice"), [("6x6", "6x6_250"), ("36h11:flipped", "mirrored"), ("", "36h11")]
)
def test_a_bad_name_lists_what_exists(text, advice):
    with pytest.raises(InvalidArgument, match=advice):
        parse_dictionary(text)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_is_read_by_name_and_by_auto(name):
    kind = parse_dictionary(name)
    assert len(dictionary_cells(name)) == kind.size
    gray, corners = picture(name, kind.size - 2, angle=len(name))
    for tracker in (Tracker({kind.family: name}), Tracker("auto")):
        found = tracker.update(gray, 0.0)
        assert (found.ids, found.dictionaries) == ([(kind.family, kind.size - 2)], [name])
        assert corner_error(found.corners[0], corners) < 0.2


@pytest.mark.parametrize("name", ["4x4_50:mirrored", "16h5", "4x4_1000"])
def test_the_other_tags_settle_a_pattern_that_two_dictionaries_hold(name):
    numbers = range(parse_dictionary(name).size)[-50:]
    tags = [picture(name, number) for number in numbers]
    found = Tracker("auto").update(np.hstack([gray for gray, _ in tags]), 0.0)
    assert set(found.dictionaries) == {name}
    for number, corners in zip(found.numbers, found.corners, strict=True):
        place = numbers.index(number)
        assert corner_error(corners, tags[place][1] + (140 * place, 0)) < 0.2
    assert len(found) == len(numbers)


def test_the_mirror_image_of_an_original_aruco_is_another_id_unless_other_tags_are_mirrored_too():
    alone, _ = picture("aruco_original:mirrored", 300)
    found = Tracker("auto").update(alone, 0.0)
    assert found.numbers[0] != 300
    assert parse_dictionary(found.dictionaries[0]).mirror_ambiguous
    both = Tracker("auto").update(np.hstack([alone, picture("36h11:mirrored", 4)[0]]), 0.0)
    assert set(both.ids) == {("aruco", 300), ("apriltag", 4)}


def test_auto_keeps_to_the_allowed_ids():
    gray = np.hstack([picture("6x6_50", 1)[0], picture("6x6_50", 2)[0], picture("25h9", 1)[0]])
    assert set(Tracker("auto", {"aruco": [2]}).update(gray, 0.0).ids) == {("aruco", 2), ("apriltag", 1)}


def test_the_standard_family_is_drawn_as_apriltag_3_reads_it():
    pupil = pytest.importorskip("pupil_apriltags")

    class Lasting(pupil.Detector):
        def __del__(self):
            """The library can crash when it frees a detector."""

    gray, corners = picture("standard41h12", 1234)
    (tag,) = Lasting(families="tagStandard41h12").detect(gray)
    assert tag.tag_id == 1234
    assert corner_error(tag.corners[::-1] - 0.5, corners) < 0.7


def test_a_list_of_names_reads_those_and_no_others():
    gray = np.hstack([picture(name, 1)[0] for name in ("aruco_original", "4x4_50", "36h11")])
    found = Tracker(["DICT_ARUCO_ORIGINAL", "4x4_50"]).update(gray, 0.0)
    assert sorted(found.dictionaries) == ["4x4_50", "aruco_original"]


@pytest.mark.parametrize("name", ["36h11", "4x4_50", "36h11:border2", "7x7_50:inverted", "standard41h12"])
def test_artwork_is_read_at_every_size(name):
    cells, missed = np.pad(tag_cells("aruco", 3, name), 2, constant_values=1), []
    for cell_px in (*range(3, 32), 40, 47, 60):
        gray = 255 * cells.repeat(cell_px, 0).repeat(cell_px, 1)
        if Tracker([name]).update(gray, 0.0).numbers.tolist() != [3]:
            missed.append(cell_px)
    assert missed == []

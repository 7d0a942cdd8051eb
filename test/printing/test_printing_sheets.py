import math
import shutil
import subprocess

import cv2
import numpy as np
import pupil_apriltags
import pytest
from PIL import Image

from aprilcam.errors import AprilCamError
from aprilcam.model.documents import Playfield
from aprilcam.printing.files import new_playfield, tag_cards, write_pages, write_playfield
from aprilcam.printing.ids import parse_ids
from aprilcam.printing.pages import Paper
from aprilcam.printing.sheets import tag_pages

DPI = 300
MM_PER_PIXEL = 25.4 / DPI
OPENCV = {"apriltag": cv2.aruco.DICT_APRILTAG_36h11, "aruco": cv2.aruco.DICT_4X4_50}
APRILTAG_3 = pupil_apriltags.Detector(quad_decimate=2)


def rasterised(path):
    if path.suffix == ".png":
        assert Image.open(path).info["dpi"] == pytest.approx((DPI, DPI), abs=0.01)
        return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)]
    if not shutil.which("pdftoppm"):
        pytest.skip("pdftoppm (poppler-utils) is not installed")
    subprocess.run(["pdftoppm", "-r", str(DPI), "-gray", path, path.with_suffix("")], check=True)
    pages = sorted(path.parent.glob(f"{path.stem}-*.pgm"))
    return [cv2.imread(str(page), cv2.IMREAD_GRAYSCALE) for page in pages]


def printed(path, ids, family="apriltag", size_cm=5, paper=Paper.a4):
    paths = write_pages(tag_pages(tag_cards(ids, family, size_cm), paper, "Tags"), path, "Tags")
    return [page for written in paths for page in rasterised(written)]


def read_by_opencv(page, family):
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(OPENCV[family]), parameters)
    corners, ids, _ = detector.detectMarkers(page)
    return [] if ids is None else [(int(n), c[0]) for n, c in zip(ids.ravel(), corners, strict=True)]


def read_by_apriltag_3(page):
    return [(found.tag_id, found.corners) for found in APRILTAG_3.detect(page)]


def check(found, ids, size_cm, first_side):
    """`first_side` is the direction from a detector's first corner to its second on an upright tag."""
    assert sorted(number for number, _ in found) == ids
    for _, corners in found:
        sides = np.roll(corners, -1, axis=0) - corners
        assert np.hypot(*sides.T) * MM_PER_PIXEL == pytest.approx(10 * size_cm, abs=0.2)
        assert sides[0] / np.hypot(*sides[0]) == pytest.approx(first_side, abs=0.01)


@pytest.mark.parametrize(
    "name, size_cm, paper", [("a.pdf", 5, Paper.a4), ("a.pdf", 2.37, Paper.letter), ("a.png", 11.3, Paper.a4)]
)
def test_apriltags_are_read_upright_and_at_size(tmp_path, name, size_cm, paper):
    pages = printed(tmp_path / name, "3-4,300", size_cm=size_cm, paper=paper)
    assert pages[0].shape[::-1] == pytest.approx(np.array(paper.size_mm) / MM_PER_PIXEL, abs=1)
    check([tag for page in pages for tag in read_by_apriltag_3(page)], [3, 4, 300], size_cm, (1, 0))
    # OpenCV holds this family upside down.
    check([tag for page in pages for tag in read_by_opencv(page, "apriltag")], [3, 4, 300], size_cm, (-1, 0))
    assert not read_by_opencv(pages[0], "aruco")


def test_aruco_markers_are_read_upright_and_at_size(tmp_path):
    pages = printed(tmp_path / "a.pdf", "0-6,49", "aruco", 6.2, Paper.letter)
    assert len(pages) == 2
    check([tag for page in pages for tag in read_by_opencv(page, "aruco")], [*range(7), 49], 6.2, (1, 0))


def test_the_printed_tag_is_the_official_artwork(tmp_path, samples):
    official = np.array(Image.open(samples / "photos/official-tag36h11-7.png").convert("L"))
    (page,) = printed(tmp_path / "a.pdf", "7")
    ((_, corners),) = read_by_apriltag_3(page)
    (left, top), cell = corners.min(axis=0), 50 / 8 / MM_PER_PIXEL
    centres = (np.arange(10) - 0.5) * cell
    assert np.array_equal(page[np.ix_((top + centres).astype(int), (left + centres).astype(int))], official)


def test_the_ruler_is_true_and_nothing_is_near_the_papers_edge(tmp_path):
    (page,) = printed(tmp_path / "a.pdf", "7", size_cm=15.2)
    ink = page < 200
    rows, columns = np.nonzero(ink)
    assert min(columns.min(), page.shape[1] - columns.max(), rows.min()) * MM_PER_PIXEL > 9.5
    tick_starts = max((np.flatnonzero(np.diff(row.astype(int)) > 0) for row in ink[-500:-330]), key=len)
    assert tick_starts * MM_PER_PIXEL == pytest.approx(12 + np.arange(151), abs=0.25)


def test_another_dictionary_is_labelled_with_its_own_family():
    (card,) = tag_cards("99", "apriltag", 5, "5X5_100")
    assert card.tag == ("aruco", 99) and card.cells.shape == (7, 7)


def test_ids_as_people_type_them():
    assert parse_ids("3-5,300", 587, "36h11") == [3, 4, 5, 300]
    assert parse_ids(" 9, 3 \N{EN DASH} 5 4 007,", 587, "36h11") == [9, 3, 4, 5, 7]


@pytest.mark.parametrize(
    "name, ids, size_cm, cause",
    [
        ("a.pdf", "5-3", 5, "backwards"),
        ("a.pdf", "1-999999999", 5, "0 to 586"),
        ("a.pdf", "seven", 5, "3-5,300"),
        ("a.pdf", "", 5, "3-5,300"),
        ("a.pdf", "3", 50, "0.5 to 15.2 cm.*a3"),
        ("a.pdf", "3", 0, "0.5 to 15.2 cm"),
        ("a.pdf", "3", math.nan, "0.5 to 15.2 cm"),
        ("a.docx", "3", 5, r"\.pdf or \.png"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(tmp_path, name, ids, size_cm, cause):
    with pytest.raises(AprilCamError, match=cause):
        printed(tmp_path / name, ids, size_cm=size_cm)
    assert not list(tmp_path.iterdir())


def test_a_new_playfield_loads_and_its_sheet_holds_its_markers(tmp_path):
    paths = write_playfield(new_playfield("room-4", 120, 80), tmp_path, Paper.a4)
    playfield = Playfield.load(paths["playfield"])
    markers = {str(tag): (marker.x, marker.y, marker.required) for tag, marker in playfield.markers.items()}
    assert (markers["apriltag_1"], markers["aruco_1"]) == ((0, 0, False), (-60, 40, True))
    size_cm = playfield.playfield.marker_size_mm / 10
    (sheet,) = rasterised(paths["markers"])
    check(read_by_opencv(sheet, "aruco"), list(range(1, 9)), size_cm, (1, 0))
    check(read_by_apriltag_3(sheet), [1], size_cm, (1, 0))
    (drawing,) = rasterised(paths["placement"])
    assert drawing.min() == 0
    assert not read_by_opencv(drawing, "aruco") + read_by_apriltag_3(drawing)


def test_an_edited_playfield_is_not_overwritten_unasked(tmp_path):
    (tmp_path / "room.json").write_text("edited")
    playfield = new_playfield("room", 300, 200, grid=(5, 4), several_cameras=True)
    with pytest.raises(AprilCamError, match="--force"):
        write_playfield(playfield, tmp_path, Paper.a4)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["edited"]
    written = Playfield.load(write_playfield(playfield, tmp_path, Paper.a4, replace=True)["playfield"])
    assert len(written.markers) == 21 and not any(marker.required for marker in written.markers.values())


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (("room", 1.2, 0.8), "in centimetres"),
        (("room", math.inf, 80), "in centimetres"),
        (("../room", 120, 80), "start with a letter"),
        (("room", 30, 20, 10), "overlap"),
        (("room", 120, 80, -1), "greater than 0"),
        (("room", 120, 80, 4, (1, 3)), "at least 2"),
    ],
)
def test_an_impossible_playfield_is_refused(arguments, cause):
    with pytest.raises(AprilCamError, match=cause):
        new_playfield(*arguments)


@pytest.mark.parametrize("dictionary, largest_cm", [("standard41h12", 8.6), ("36h11:inverted", 12.6)])
def test_artwork_that_reaches_beyond_its_tag_still_fits_the_paper(dictionary, largest_cm):
    (card,) = tag_cards("3", "apriltag", largest_cm, dictionary)
    assert len(tag_pages([card], Paper.a4, "Tags")) == 1 and card.margined_mm <= Paper.a4.usable_mm[0]
    with pytest.raises(AprilCamError, match=f"to {largest_cm} cm"):
        tag_pages(tag_cards("3", "apriltag", largest_cm + 0.1, dictionary), Paper.a4, "Tags")

import json

import cv2
import numpy as np
import pytest

from aprilcam.cli.main import root_command
from aprilcam.errors import InvalidArgument, NotCalibrated
from aprilcam.geometry.lens_files import load_lens
from aprilcam.model.artwork import tag_cells

MATRIX = np.array([[520.0, 0, 326], [0, 520, 234], [0, 0, 1]])
TERMS = np.array([-0.22, 0.05, 0, 0, 0])


def lens_command(*arguments):
    root_command().main(["camera", "lens", *map(str, arguments)], standalone_mode=False)


def chessboard():
    return np.pad(
        np.kron(np.indices((7, 10)).sum(axis=0) % 2, np.full((270, 270), 255)), 135, constant_values=255
    )


def small_charuco():
    """As OpenCV drew one before 4.6."""
    board = cv2.aruco.CharucoBoard((5, 4), 1.0, 0.6, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    board.setLegacyPattern(True)
    return board.generateImage((2400, 2000), marginSize=200)


def kalibr_grid():
    """Tags with two-cell borders, 0.3 of a tag apart, and a black square at each corner."""
    cells = np.ones((4 * 13 + 3, 5 * 13 + 3), np.uint8)
    for row, column in np.ndindex(5, 6):
        top, left = 13 * row, 13 * column
        cells[top : top + 3, left : left + 3] = 0
        if row < 4 and column < 5:
            tag = tag_cells("apriltag", 5 * (3 - row) + column, "36h11:border2")
            cells[top + 3 : top + 13, left + 3 : left + 13] = tag[::-1, ::-1]
    return np.pad(np.kron(cells, np.full((40, 40), 255)), 120, constant_values=255)


def film_board(folder, places, tilt, make=None):
    """A board, by default the one that the command prints, waved before a known lens."""
    lens_command("--print-board", folder / "board.png")
    board = make().astype(np.uint8) if make else cv2.imread(str(folder / "board.png"), cv2.IMREAD_GRAYSCALE)
    board = cv2.GaussianBlur(
        cv2.resize(board, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (0, 0), 1.5
    )
    pixels = np.mgrid[:480, :640][::-1].reshape(2, -1).T.astype(float)
    rays = cv2.undistortPoints(pixels[:, None], MATRIX, TERMS)
    (folder / "frames").mkdir()
    for index, (x, y) in enumerate(places):
        turn, _ = cv2.Rodrigues(np.array([tilt * np.cos(2.4 * index), tilt * np.sin(2.4 * index), index / 9]))
        to_board = np.linalg.inv(np.column_stack([turn[:, :2], np.array([x, y, 1]) * 1100]))
        where = (
            cv2.perspectiveTransform(rays, to_board).reshape(480, 640, 2) + np.array(board.shape[::-1]) / 2
        )
        frame = cv2.remap(board, where.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=120)
        cv2.imwrite(str(folder / "frames" / f"{index}.jpg"), frame)
    return folder / "frames"


EVERYWHERE = [(x, y) for x in (-0.4, -0.15, 0.15, 0.4) for y in (-0.26, 0, 0.26)]


@pytest.mark.parametrize("make", [None, chessboard, small_charuco, kalibr_grid])
def test_a_recording_of_any_board_gives_the_lens(tmp_path, capsys, make):
    frames = film_board(tmp_path, EVERYWHERE, 0.5, make)
    lens_command("--recording", frames, "--output", tmp_path / "lens.yaml", "--json")
    output = capsys.readouterr()
    lens = load_lens(tmp_path / "lens.yaml")
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((520, 520, 326, 234), abs=2)
    assert lens.coefficients[0] == pytest.approx(-0.22, abs=0.015)
    assert json.loads(output.out.splitlines()[-1])["coverage"] >= (0.5 if make else 1)
    assert "show the board at the picture's" in output.err


@pytest.mark.parametrize(
    ("places", "tilt", "cause"),
    [(EVERYWHERE[2:10], 0, "tilt"), ([(-0.48, -0.3)] * 8, 0.45, "covered"), (EVERYWHERE[:2], 0.5, "needed")],
)
def test_poor_recordings_are_refused_with_what_to_do(tmp_path, places, tilt, cause):
    with pytest.raises(NotCalibrated, match=cause):
        lens_command("--recording", film_board(tmp_path, places, tilt), "--output", tmp_path / "lens.yaml")
    assert not (tmp_path / "lens.yaml").exists()


def test_the_board_prints_as_a_pdf(tmp_path):
    lens_command("--print-board", tmp_path / "board.PDF")
    assert (tmp_path / "board.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "arguments",
    [(), ("--forget",), ("--print-board", "b.txt"), ("--print-board", "b.png", "--squares", "ten")],
)
def test_unclear_requests_are_refused(arguments):
    with pytest.raises(InvalidArgument):
        lens_command(*arguments)

import json

import cv2
import numpy as np
import pytest

from aprilcam.cli.main import root_command
from aprilcam.errors import InvalidArgument, NotCalibrated
from aprilcam.geometry.lens_files import load_lens

MATRIX = np.array([[520.0, 0, 326], [0, 520, 234], [0, 0, 1]])
TERMS = np.array([-0.22, 0.05, 0, 0, 0])


def lens_command(*arguments):
    root_command().main(["camera", "lens", *map(str, arguments)], standalone_mode=False)


def film_board(folder, places, tilt):
    """The board that the command prints, waved before a known lens."""
    lens_command("--print-board", folder / "board.png")
    board = cv2.imread(str(folder / "board.png"), cv2.IMREAD_GRAYSCALE)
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


def test_a_recording_of_the_board_gives_the_lens(tmp_path, capsys):
    frames = film_board(tmp_path, EVERYWHERE, tilt=0.5)
    lens_command("--recording", frames, "--output", tmp_path / "lens.yaml", "--json")
    output = capsys.readouterr()
    lens = load_lens(tmp_path / "lens.yaml")
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((520, 520, 326, 234), abs=2)
    assert lens.coefficients[0] == pytest.approx(-0.22, abs=0.015)
    assert json.loads(output.out.splitlines()[-1])["coverage"] == 1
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

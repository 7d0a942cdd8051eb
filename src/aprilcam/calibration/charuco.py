"""A ChArUco board: its picture to print, and its corners in a camera's picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import InvalidArgument
from aprilcam.model.artwork import dictionary_cells, dictionary_names

_MARKER_SHARE = 0.75
_FEWEST_CORNERS = 12
_MOST_SQUARES = 40


@dataclass(frozen=True)
class BoardView:
    on_board: NDArray[np.float32]  # N x 3, in squares
    pixels: NDArray[np.float32]  # N x 2


class CharucoBoard:
    """The size of a square does not matter to a lens, so a board may be printed at any scale."""

    def __init__(self, columns: int, rows: int, dictionary: str) -> None:
        available = len(dictionary_cells(dictionary))
        if not (min(columns, rows) >= 5 and max(columns, rows) <= _MOST_SQUARES):
            raise InvalidArgument(f"a board has 5 to {_MOST_SQUARES} squares a side, not {columns}x{rows}")
        if columns * rows // 2 > available:
            raise InvalidArgument(f"{dictionary} has too few markers for a board of {columns}x{rows} squares")
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary_names()[dictionary]))
        self._squares = columns, rows
        self._board = cv2.aruco.CharucoBoard(self._squares, 1.0, _MARKER_SHARE, codes)
        self._detector = cv2.aruco.CharucoDetector(self._board)

    def picture(self, width_px: int) -> NDArray[np.uint8]:
        """With a white border of half a square, and the nearest width that makes whole pixels."""
        square_px = width_px // (self._squares[0] + 1) // 2 * 2
        size = (self._squares[0] + 1) * square_px, (self._squares[1] + 1) * square_px
        return np.asarray(self._board.generateImage(size, marginSize=square_px // 2))

    def find(self, gray: NDArray[np.uint8]) -> BoardView | None:
        corners, ids, _, _ = self._detector.detectBoard(gray)
        if ids is None or len(ids) < _FEWEST_CORNERS or self._board.checkCharucoCornersCollinear(ids):
            return None
        on_board = np.asarray(self._board.getChessboardCorners(), np.float32)[np.asarray(ids, int).ravel()]
        pixels = np.array(corners, np.float32).reshape(-1, 1, 2)
        square_px = np.sqrt(pixels.var(axis=0).sum() / on_board.var(axis=0).sum())
        # OpenCV's releases disagree by half a pixel about these corners; its plain refinement does not.
        window = max(2, round(float(square_px) * (1 - _MARKER_SHARE) / 2))
        until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.005)
        refined = cv2.cornerSubPix(gray, pixels, (window, window), (-1, -1), until)
        return BoardView(on_board, np.asarray(refined, np.float32).reshape(-1, 2))

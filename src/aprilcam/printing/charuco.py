"""A ChArUco board to print."""

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import InvalidArgument
from aprilcam.model.artwork import dictionary_names
from aprilcam.model.dictionaries import parse_dictionary

_MARKER_SHARE = 0.75
_MOST_SQUARES = 40


class CharucoBoard:
    """The size of a square does not matter to a lens, so a board may be printed at any scale."""

    def __init__(self, columns: int, rows: int, dictionary: str) -> None:
        kind = parse_dictionary(dictionary)
        if str(kind) not in dictionary_names():
            raise InvalidArgument(f"a board is printed with one of OpenCV's dictionaries, not {kind}")
        if not (min(columns, rows) >= 4 and max(columns, rows) <= _MOST_SQUARES):
            raise InvalidArgument(f"a board has 4 to {_MOST_SQUARES} squares a side, not {columns}x{rows}")
        if columns * rows // 2 > kind.size:
            raise InvalidArgument(f"{dictionary} has too few markers for a board of {columns}x{rows} squares")
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary_names()[str(kind)]))
        self._squares = columns, rows
        self._board = cv2.aruco.CharucoBoard(self._squares, 1.0, _MARKER_SHARE, codes)

    def picture(self, width_px: int) -> NDArray[np.uint8]:
        """With a white border of half a square, and the nearest width that makes whole pixels."""
        square_px = width_px // (self._squares[0] + 1) // 2 * 2
        size = (self._squares[0] + 1) * square_px, (self._squares[1] + 1) * square_px
        return np.asarray(self._board.generateImage(size, marginSize=square_px // 2))

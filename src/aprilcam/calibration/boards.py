"""Finds a calibration board's corners in a picture, with nothing said about the board.

The size of a square does not matter to a lens, and neither does the board's origin. So a board of tags is
laid out from where each tag's neighbours lie, which holds for any dictionary, numbering and size.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.geometry.plane import Reals
from aprilcam.model.tags import Detections

_FEWEST_CORNERS = 6
_FEWEST_TAGS = 4
_NEIGHBOURS = 8
_MOST_OFF_GRID = 0.25  # of a square
_MOST_OFF_SHAPE = 0.3  # of a tag's side: a neighbour has the same size and faces the same way
_UNIT_TAG = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_UNTIL = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.005)


@dataclass(frozen=True)
class BoardView:
    on_board: NDArray[np.float32]  # N x 3, in squares
    pixels: NDArray[np.float32]  # N x 2


@dataclass(frozen=True)
class _TagGrid:
    places: dict[int, tuple[int, int]]  # by row of the detections, in squares
    tag_side: float  # in squares
    diagonal: bool  # as on a ChArUco board, where a tag's nearest neighbours share only a corner


def find_board(gray: NDArray[np.uint8], tags: Detections) -> BoardView | None:
    """A ChArUco board, a grid of tags such as Kalibr's, or a chessboard."""
    if (grid := _tag_grid(tags)) is None:
        on_board, pixels = _chessboard(gray)
    elif grid.diagonal:
        on_board, pixels = _corners_between_tags(gray, tags, grid)
    else:
        rows = list(grid.places)
        on_board = np.array([grid.places[row] for row in rows])[:, None] + _UNIT_TAG * grid.tag_side
        on_board, pixels = on_board.reshape(-1, 2), tags.corners[rows].reshape(-1, 2)
    if len(pixels) < _FEWEST_CORNERS or np.linalg.matrix_rank(on_board - on_board[0]) < 2:
        return None
    flat = np.column_stack([on_board, np.zeros(len(on_board))])
    return BoardView(flat.astype(np.float32), pixels.astype(np.float32))


def _mapped(points: Reals, source: Reals, target: Reals) -> Reals:
    """Through the homography that takes four points to four others."""
    homography = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    return np.asarray(cv2.perspectiveTransform(points.reshape(-1, 1, 2), homography), float).reshape(
        points.shape
    )


def _tag_grid(tags: Detections) -> _TagGrid | None:
    if len(tags) < _FEWEST_TAGS:
        return None
    centres = tags.centres
    offsets: list[dict[int, Reals]] = []  # for each tag, where its neighbours are, in its own sides
    for row, corners in enumerate(tags.corners):
        near = np.argsort(np.linalg.norm(centres - centres[row], axis=1))[1 : _NEIGHBOURS + 1]
        shapes = _mapped(tags.corners[near], corners, _UNIT_TAG)
        middles = shapes.mean(axis=1)
        alike = np.abs(shapes - middles[:, None] - _UNIT_TAG).max(axis=(1, 2)) < _MOST_OFF_SHAPE
        offsets.append(dict(zip(near[alike].tolist(), middles[alike], strict=True)))
    nearest = [np.sort(np.abs(min(each.values(), key=np.linalg.norm))) for each in offsets if each]
    if len(nearest) < _FEWEST_TAGS:
        return None
    across, along = np.median(nearest, axis=0)
    places = max((_connected(row, offsets, along) for row in range(len(tags))), key=len)
    if len(places) < _FEWEST_TAGS:
        return None
    # Both ways between every pair, so that the lens's stretching cancels.
    pitches = [
        np.linalg.norm(offset) / np.linalg.norm(np.subtract(places[other], places[row]))
        for row in places
        for other, offset in offsets[row].items()
        if other in places and np.abs(np.subtract(places[other], places[row])).max() == 1
    ]
    return _TagGrid(places, 1 / float(np.mean(pitches)), across > along / 2) if pitches else None


def _connected(first: int, offsets: list[dict[int, Reals]], pitch: float) -> dict[int, tuple[int, int]]:
    places, waiting = {first: (0, 0)}, [first]
    for row in waiting:
        for other, offset in offsets[row].items():
            step = np.round(offset / pitch)
            on_grid = np.abs(offset / pitch - step).max() < _MOST_OFF_GRID and np.abs(step).max() == 1
            if on_grid and other not in places:
                places[other] = (places[row][0] + int(step[0]), places[row][1] + int(step[1]))
                waiting.append(other)
    return places


def _corners_between_tags(gray: NDArray[np.uint8], tags: Detections, grid: _TagGrid) -> tuple[Reals, Reals]:
    guesses: dict[tuple[float, float], list[Reals]] = {}
    for row, place in grid.places.items():
        square = _mapped(_UNIT_TAG / grid.tag_side, _UNIT_TAG, tags.corners[row])
        for (x, y), pixel in zip(_UNIT_TAG + place, square, strict=True):
            guesses.setdefault((x, y), []).append(pixel)
    # A corner with a tag on one side only may be on the board's edge, where no squares cross.
    inner = {corner: np.mean(pixels, axis=0) for corner, pixels in guesses.items() if len(pixels) == 2}
    if not inner:
        return np.empty((0, 2)), np.empty((0, 2))
    corners = tags.corners[list(grid.places)]
    square_px = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).mean() / grid.tag_side
    to_tags_px = square_px * (1 - grid.tag_side) / 2
    return np.array(list(inner)), _refined(gray, np.array(list(inner.values())), to_tags_px)


def _refined(gray: NDArray[np.uint8], corners: Reals, reach_px: float) -> Reals:
    window = (max(2, round(float(reach_px))),) * 2
    guesses = np.array(corners, np.float32).reshape(-1, 1, 2)
    return np.asarray(cv2.cornerSubPix(gray, guesses, window, (-1, -1), _UNTIL), float).reshape(-1, 2)


def _is_regular(corners: Reals) -> bool:
    """Whether rows x columns x 2 corners are spaced as smoothly as a lens and perspective allow."""
    for lines in (corners, corners.swapaxes(0, 1)):
        steps = np.diff(lines, axis=0)
        changes = np.linalg.norm(np.diff(steps, axis=0), axis=2) / np.linalg.norm(steps[1:], axis=2)
        if changes.max() > _MOST_OFF_GRID:
            return False
    return True


def _chessboard(gray: NDArray[np.uint8]) -> tuple[Reals, Reals]:
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_NORMALIZE_IMAGE
    found, pixels, layout = cv2.findChessboardCornersSBWithMeta(gray, (3, 3), flags)
    # Near the picture's edge OpenCV may add a row that is not there.
    if not (found and _is_regular(np.asarray(pixels, float).reshape(*layout.shape, 2))):
        return np.empty((0, 2)), np.empty((0, 2))
    rows, columns = layout.shape
    on_board = np.mgrid[:rows, :columns][::-1].reshape(2, -1).T.astype(float)
    grid = np.asarray(pixels, float).reshape(rows, columns, 2)
    square_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    return on_board, _refined(gray, grid, square_px / 3)

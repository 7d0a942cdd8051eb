"""Collects views of a waved board, says what is still missing, and fits a lens to them."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from aprilcam.calibration.boards import BoardView
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize, Reals, rms

_COLUMNS = ("left", "centre-left", "centre-right", "right")
_ROWS = ("top", "middle", "bottom")
_CORNERS_A_CELL = 8
_WANTED_VIEWS, _FEWEST_VIEWS, _MOST_VIEWS = 15, 6, 60
_WANTED_TILTED = 4
_CLEAR_FORESHORTENING = 0.92  # a tilt of 23 degrees
_LEAST_TILT_SPREAD_RAD = 0.12
_LEAST_COVERAGE = 0.5
_WORST_ERROR_PX = 1.5
_WORST_FOCAL_SIGMA = 0.01


@dataclass(frozen=True)
class FittedLens:
    lens: Lens
    error_px: float
    views: int
    coverage: float


@dataclass(frozen=True)
class _Solution:
    lens: Lens
    focal_sigma: float  # as a share of it
    tilt_spread_rad: float
    errors_px: Reals  # a view


class LensSurvey:
    def __init__(self, image_size: ImageSize) -> None:
        self.image_size = image_size
        self.views: list[BoardView] = []
        self._cells = np.zeros((len(_ROWS), len(_COLUMNS)))
        self._affines: list[Reals] = []
        self._tilted = 0

    def offer(self, view: BoardView) -> bool:
        """Keeps a view unless it repeats an earlier one or, once there are plenty, adds nothing missing."""
        flat = np.column_stack([view.on_board[:, :2], np.ones(len(view.pixels))])
        affine = np.linalg.lstsq(flat, view.pixels, rcond=None)[0]
        change = 0.04 * float(np.hypot(*self.image_size))
        if any(np.abs(flat @ (affine - earlier)).max() < change for earlier in self._affines):
            return False
        extent = [[0, self.image_size[1]], [0, self.image_size[0]]]
        cells = np.histogram2d(view.pixels[:, 1], view.pixels[:, 0], self._cells.shape, extent)[0]
        long, short = np.linalg.svd(affine[:2], compute_uv=False)
        tilted = bool(short / long < _CLEAR_FORESHORTENING)
        needed = cells[self._cells < _CORNERS_A_CELL].any() or (tilted and self._tilted < 3 * _WANTED_TILTED)
        if len(self.views) >= _MOST_VIEWS and not needed:
            return False
        self.views.append(view)
        self._affines.append(affine)
        self._cells += cells
        self._tilted += tilted
        return True

    @property
    def coverage(self) -> float:
        return float((self._cells >= _CORNERS_A_CELL).mean())

    def advice(self) -> str | None:
        """None once there is enough."""
        if bare := np.argwhere(self._cells < _CORNERS_A_CELL).tolist():
            places = ", ".join(f"{_ROWS[row]} {_COLUMNS[column]}" for row, column in bare[:3])
            return f"show the board at the picture's {places}"
        if self._tilted < _WANTED_TILTED:
            return "tilt the board by 30 degrees or so, in several directions"
        return "keep moving the board" if len(self.views) < _WANTED_VIEWS else None

    def fit(self) -> FittedLens:
        if len(self.views) < _FEWEST_VIEWS:
            raise NotCalibrated(
                f"the board was found in {len(self.views)} different places and {_FEWEST_VIEWS} are needed; "
                "it may be a chessboard, a ChArUco board or a grid of tags, with six corners or more in view"
            )
        if self.coverage < _LEAST_COVERAGE:
            raise NotCalibrated(f"the board covered {self.coverage:.0%} of the picture; {self.advice()}")
        try:
            errors = self._solve(self.views, 0).errors_px
            # A blurred or bent view would pull the rest after it.
            limit = 2.5 * np.median(errors)
            views = [view for view, error in zip(self.views, errors, strict=True) if error < limit]
            plain, wide = self._solve(views, 0), self._solve(views, cv2.CALIB_RATIONAL_MODEL)
        except (cv2.error, ValueError):
            raise NotCalibrated("no lens fits these views; is the board flat?") from None
        best = wide if rms(wide.errors_px) < 0.8 * rms(plain.errors_px) else plain
        error_px = rms(best.errors_px)
        if error_px > _WORST_ERROR_PX * max(1, self.image_size[0] / 1280):
            raise NotCalibrated(
                f"the best lens is {error_px:.1f} px off; keep the board flat and move slowly"
            )
        # OpenCV's own deviation misses the case of a board that always faces the same way.
        if best.tilt_spread_rad < _LEAST_TILT_SPREAD_RAD or best.focal_sigma > _WORST_FOCAL_SIGMA:
            raise NotCalibrated(
                "the views leave the focal length open; tilt the board more, in several directions"
            )
        return FittedLens(best.lens, error_px, len(views), self.coverage)

    def _solve(self, views: list[BoardView], flags: int) -> _Solution:
        unknown: Any = None
        points, pixels = [view.on_board for view in views], [view.pixels for view in views]
        _, matrix, terms, turns, _, sigmas, _, errors = cv2.calibrateCameraExtended(
            points, pixels, self.image_size, unknown, unknown, flags=flags
        )
        lens = Lens(
            width=self.image_size[0], height=self.image_size[1],
            fx=matrix[0, 0], fy=matrix[1, 1], cx=matrix[0, 2], cy=matrix[1, 2],
            distortion_model="rational_polynomial" if flags else "plumb_bob",
            coefficients=tuple(terms.ravel()[: 8 if flags else 5].tolist()),
        )  # fmt: skip
        normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns], float)
        spread = float(np.sqrt(normals.var(axis=0).sum()))
        return _Solution(lens, float(sigmas.ravel()[0]) / lens.fx, spread, np.asarray(errors, float).ravel())

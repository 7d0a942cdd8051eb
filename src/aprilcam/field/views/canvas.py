"""Lines and text on a picture, placed in pixels that may be unknown (NaN) or far outside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.field.annotations.colors import Rgba
from aprilcam.field.annotations.outlines import in_ascii

Pixels = NDArray[np.floating[Any]]
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FAR_PX = 30_000


class Canvas:
    def __init__(self, image: NDArray[Any]) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self.zoom = max(self.width / 1280, 0.75)  # marks stay legible when a large picture is shown small

    def lines(self, strokes: list[Pixels], color: Rgba, width: float) -> None:
        runs = [run for stroke in strokes for run in _drawable_runs(stroke)]
        thickness = max(round(width * self.zoom), 1)
        with self._blended(np.concatenate(runs) if runs else np.empty((0, 2)), thickness, color[3]):
            fixed = [np.round(run * 2**_FRACTION_BITS).astype(np.int32) for run in runs]
            cv2.polylines(self.image, fixed, False, _bgr(color), thickness, cv2.LINE_AA, _FRACTION_BITS)

    def ring(self, centre: Pixels, radius: float, color: Rgba, width: float) -> None:
        angles = np.linspace(0, 2 * np.pi, 25)
        around = np.column_stack([np.cos(angles), np.sin(angles)])
        self.lines([centre + around * radius * self.zoom], color, width)

    def arrowhead(self, tail: Pixels, tip: Pixels, color: Rgba, width: float) -> None:
        length = float(np.linalg.norm(tip - tail))
        if length > 0:
            back = (tail - tip) / length * (8 + 2 * width) * self.zoom
            side = np.array([-back[1], back[0]]) / 2
            self.lines([np.array([tip + back + side, tip, tip + back - side])], color, width)

    def text(self, words: str, at: Pixels, color: Rgba, rise: float = 0, size: float = 0.5) -> None:
        """Centred `rise` pixels above `at`, on a contrasting plate, and kept within the picture."""
        if not (-1 <= at[0] <= self.width and -1 <= at[1] <= self.height):
            return
        words, scale, thickness = in_ascii(words), size * self.zoom, max(round(self.zoom), 1)
        (width, height), descent = cv2.getTextSize(words, _FONT, scale, thickness)
        left = max(min(round(at[0] - width / 2), self.width - width - 2), 2)
        base = max(min(round(at[1] + height / 2 - rise * self.zoom), self.height - descent), height + 2)
        plate = self.image[base - height - 2 : base + descent, left - 2 : left + width + 2]
        brightness = 0.3 * color[0] + 0.6 * color[1] + 0.1 * color[2]
        plate[:] = plate // 4 + (0 if brightness > 0.45 else 190)
        cv2.putText(self.image, words, (left, base), _FONT, scale, _bgr(color), thickness, cv2.LINE_AA)

    @contextmanager
    def _blended(self, points: Pixels, reach: int, alpha: float) -> Iterator[None]:
        if alpha >= 1 or not len(points):
            yield
            return
        left, top = np.maximum(points.min(axis=0) - reach - 2, 0).astype(int)
        right, bottom = np.maximum(points.max(axis=0) + reach + 3, 0).astype(int)
        area = self.image[top:bottom, left:right]
        before = area.copy()
        yield
        if area.size:
            area[:] = cv2.addWeighted(area, alpha, before, 1 - alpha, 0)


def _drawable_runs(stroke: Pixels) -> list[Pixels]:
    known = np.flatnonzero((np.abs(stroke) < _FAR_PX).all(axis=1))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return [stroke[run] for run in runs if len(run) > 1]


def _bgr(color: Rgba) -> tuple[float, float, float]:
    return color[2] * 255, color[1] * 255, color[0] * 255

"""One tag to cut out: its artwork, white margin, front arrow, centre marks and label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aprilcam.model.artwork import tag_cells
from aprilcam.model.dictionaries import Dictionary, parse_dictionary
from aprilcam.model.tags import DEFAULT_DICTIONARIES, TagId
from aprilcam.printing.pages import Boxes, Line, Shape, Text, arrow_up, outline

FAMILY_NAMES = {"apriltag": "AprilTag", "aruco": "ArUco"}
SHEET_TITLES = {"apriltag": "AprilTags", "aruco": "ArUco markers"}
BAND_MM = 6.5  # above and below the white margin, for the arrow and the label
_NARROWEST_MM = 42.0  # that holds the label
_SHORTEST_MARK_MM = 1.5


@dataclass(frozen=True)
class Card:
    tag: TagId
    size_mm: float  # of the black square
    dictionary: str | None = None
    note: str = ""

    @cached_property
    def cells(self) -> NDArray[np.uint8]:
        return tag_cells(*self.tag, self.dictionary)

    @property
    def _kind(self) -> Dictionary:
        return parse_dictionary(self.dictionary or DEFAULT_DICTIONARIES[self.tag.family])

    @property
    def _cell_mm(self) -> float:
        return self.size_mm / self._kind.cells_across

    @property
    def margined_per_size(self) -> float:
        """The artwork with a white margin of one cell. Some artwork reaches beyond the tag's size."""
        return (len(self.cells) + 2) / self._kind.cells_across

    @property
    def margined_mm(self) -> float:
        return self.size_mm * self.margined_per_size

    @property
    def _blank_mm(self) -> float:
        """Centre marks may enter the margin's outer quarter, which saves paper and no detector reads."""
        return self._cell_mm * (len(self.cells) + 1.5)

    @property
    def width_mm(self) -> float:
        return max(self.margined_mm, self._blank_mm + 2 * _SHORTEST_MARK_MM, _NARROWEST_MM)

    @property
    def height_mm(self) -> float:
        return self.margined_mm + 2 * BAND_MM

    def shapes(self, left: float, top: float) -> Iterator[Shape]:
        right, bottom, half = left + self.width_mm, top + self.height_mm, self._blank_mm / 2
        x, y = (left + right) / 2, (top + bottom) / 2
        yield outline(left, top, right, bottom)
        yield self._artwork(x, y)
        yield Line(((left, y), (x - half, y)))
        yield Line(((x + half, y), (right, y)))
        yield Line(((x, top), (x, top + BAND_MM)))
        yield Line(((x, bottom - BAND_MM), (x, bottom)))
        yield arrow_up(x, top + 1.5, 3.5)
        yield Text((x + 3.5, top + 4.8), "front", 2.8)
        yield Text((x - 3.5, top + 4.8), self.note, 2.8, "right")
        yield Text((x - 1.2, bottom - 2), f"{FAMILY_NAMES[self.tag.family]} {self.tag.number}", 3.3, "right")
        dictionary = str(self._kind).removeprefix("aruco_")
        yield Text((x + 1.2, bottom - 2), f"{self.size_mm / 10:g} cm, {dictionary}", 2.5)

    def _artwork(self, x: float, y: float) -> Boxes:
        cell = self._cell_mm
        left, top = x - cell * len(self.cells) / 2, y - cell * len(self.cells) / 2
        return Boxes(
            tuple(
                (left + column * cell, top + row * cell, left + (column + 1) * cell, top + (row + 1) * cell)
                for row, column in np.argwhere(self.cells == 0).tolist()
            )
        )

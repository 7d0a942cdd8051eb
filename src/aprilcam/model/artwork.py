"""The upright picture of every tag."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import InvalidArgument
from aprilcam.model.dictionaries import STANDARD, parse_dictionary
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Family

Cells = NDArray[np.uint8]


def dictionary_names() -> dict[str, str]:
    """Our spelling (`36h11`, `4x4_50`) to OpenCV's, for the dictionaries that OpenCV has."""
    constants = (name for name in dir(cv2.aruco) if name.startswith("DICT_"))
    return {name.lower().removeprefix("dict_").removeprefix("apriltag_"): name for name in constants}


def _standard_cells() -> Cells:
    """Ten bits fill a quarter of the tag, which then turns. The last bit is the centre."""
    lines = Path(__file__).with_name(f"{STANDARD}.txt").read_text().splitlines()
    codes = np.array([int(word, 16) for line in lines if not line.startswith("#") for word in line.split()])
    bits = codes[:, None] >> np.arange(40, -1, -1) & 1
    cells = np.zeros((len(codes), 9, 9), np.uint8)
    cells[:, 2:7, 2:7] = 1
    for quarter in range(4):
        turned = np.rot90(cells, quarter, axes=(1, 2))
        turned[:, 0, :8], turned[:, 3, 3:5] = np.split(bits[:, 10 * quarter : 10 * quarter + 10], [8], axis=1)
    cells[:, 4, 4] = bits[:, 40]
    return cells


@cache
def _plain_cells(name: str) -> Cells:
    if name == STANDARD:
        return _standard_cells()
    constant = dictionary_names()[name]
    codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, constant))
    side = codes.markerSize + 2
    cells = np.stack([codes.generateImageMarker(number, side) for number in range(len(codes.bytesList))])
    # OpenCV draws AprilTags upside down compared with the official artwork.
    return ((cells[:, ::-1, ::-1] if "APRILTAG" in constant else cells) > 0).astype(np.uint8)


@cache
def dictionary_cells(dictionary: str) -> Cells:
    """Tags x side x side cells to print on white, border included; 1 is white and row 0 is the front.

    The tag's corners are those of the middle `Dictionary.cells_across` cells. That is all of them, except
    that an inverted tag comes with its black margin and tagStandard41h12 has two rings outside its corners.
    """
    kind = parse_dictionary(dictionary)
    cells, ring = _plain_cells(kind.codes), ((0, 0), (1, 1), (1, 1))
    if kind.border2:
        cells = np.pad(cells, ring)
    if kind.inverted:
        cells = 1 - cells if kind.codes == STANDARD else np.pad(1 - cells, ring)
    cells = np.array(cells[:, :, ::-1] if kind.mirrored else cells, np.uint8)
    cells.flags.writeable = False
    return cells


def tag_cells(family: Family, number: int, dictionary: str | None = None) -> Cells:
    dictionary = dictionary or DEFAULT_DICTIONARIES[family]
    cells = dictionary_cells(dictionary)
    if not 0 <= number < len(cells):
        raise InvalidArgument(f"{family} {dictionary} has ids 0 to {len(cells) - 1}, not {number}")
    tag: Cells = cells[number]
    return tag

"""The upright picture of every tag, from OpenCV's dictionaries."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Family


def dictionary_names() -> dict[str, str]:
    """Our spelling (`36h11`, `4x4_50`) to OpenCV's."""
    constants = (name for name in dir(cv2.aruco) if name.startswith("DICT_"))
    return {name.lower().removeprefix("dict_").removeprefix("apriltag_"): name for name in constants}


@cache
def dictionary_cells(dictionary: str) -> NDArray[np.uint8]:
    """Tags x side x side cells of the black square, border included; 1 is white and row 0 is the front."""
    names = dictionary_names()
    if dictionary not in names:
        raise InvalidArgument(f"no tag dictionary {dictionary!r}; there are: {listing(names)}")
    codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, names[dictionary]))
    side = codes.markerSize + 2
    cells = np.stack([codes.generateImageMarker(number, side) for number in range(len(codes.bytesList))])
    if "APRILTAG" in names[dictionary]:
        # OpenCV draws these upside down compared with the official artwork.
        cells = cells[:, ::-1, ::-1]
    upright = (cells > 0).astype(np.uint8)
    upright.flags.writeable = False
    return upright


def tag_cells(family: Family, number: int, dictionary: str | None = None) -> NDArray[np.uint8]:
    dictionary = dictionary or DEFAULT_DICTIONARIES[family]
    cells = dictionary_cells(dictionary)
    if not 0 <= number < len(cells):
        raise InvalidArgument(f"{family} {dictionary} has ids 0 to {len(cells) - 1}, not {number}")
    tag: NDArray[np.uint8] = cells[number]
    return tag

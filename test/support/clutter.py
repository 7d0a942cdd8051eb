"""Things that resemble tags and are not: other dictionaries, QR codes, keys, printed symbols and text."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.model.artwork import dictionary_cells

Picture = NDArray[np.uint8]
SIDE = 120
_FOREIGN = ("5x5_1000", "6x6_1000", "7x7_1000", "25h9", "aruco_original", "aruco_mip_36h12")
_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghkmnpqrstwxyz0123456789#%&@?+=$"


def _card(cells: Picture) -> Picture:
    return cv2.resize(
        np.pad(cells, 1, constant_values=255), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT
    )


def foreign_marker(rng: np.random.Generator) -> Picture:
    return _card(255 * rng.choice(dictionary_cells(rng.choice(_FOREIGN))))


def unlisted_marker(rng: np.random.Generator) -> Picture:
    """The same grid as an ArUco 4x4_50, with a code from beyond its 50."""
    codes = dictionary_cells("4x4_1000")
    cells = rng.choice(codes[50:])
    # The simulator's floor mirrors the table's picture, and there two of these codes would be real tags.
    listed = any((codes[:50] == np.rot90(cells.T, turns)).all(axis=(1, 2)).any() for turns in range(4))
    return _card(255 * (codes[50] if listed else cells))


def qr_code(rng: np.random.Generator) -> Picture:
    return _card(cv2.QRCodeEncoder.create().encode(str(rng.integers(1 << 60))))


def _black_square() -> Picture:
    return np.pad(np.zeros((SIDE - 30, SIDE - 30), np.uint8), 15, constant_values=255)


def key(rng: np.random.Generator) -> Picture:
    picture, character = _black_square(), rng.choice(list(_CHARACTERS))
    font, scale, weight = int(rng.integers(5)), rng.uniform(1.4, 2.8), int(rng.integers(3, 12))
    (width, height), _ = cv2.getTextSize(character, font, scale, weight)
    cv2.putText(picture, character, ((SIDE - width) // 2, (SIDE + height) // 2), font, scale, 255, weight)
    return picture


def keyboard(rng: np.random.Generator) -> Picture:
    keys = np.block([[key(rng)[8:-8, 8:-8] for _ in range(3)] for _ in range(3)])
    return cv2.resize(keys, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def symbol(rng: np.random.Generator) -> Picture:
    """White strokes, discs and wedges on a black square, like the marks on a parcel."""
    picture = _black_square()
    for _ in range(rng.integers(1, 5)):
        points = rng.integers(30, SIDE - 30, (3, 2))
        start, end = map(tuple, points[:2].tolist())
        match rng.integers(3):
            case 0:
                cv2.line(picture, start, end, 255, int(rng.integers(4, 14)))
            case 1:
                cv2.circle(picture, start, int(rng.integers(5, 14)), 255, int(rng.choice([-1, 4])))
            case _:
                cv2.fillPoly(picture, [points.astype(np.int32)], 255)
    return picture


def text(rng: np.random.Generator) -> Picture:
    picture = np.full((SIDE, SIDE), 255, np.uint8)
    for baseline in (36, 74, 112):
        cv2.putText(picture, "".join(rng.choice(list(_CHARACTERS), 4)), (3, baseline), 2, 1.3, 0, 4)
    return picture


Kind = Callable[[np.random.Generator], Picture]
SYMBOLS: tuple[Kind, ...] = (qr_code, key, keyboard, symbol, text)  # no dictionary holds these
KINDS = (foreign_marker, unlisted_marker, *SYMBOLS)


def littered(
    table: Picture,
    rng: np.random.Generator,
    count: int,
    sides_px: tuple[float, float],
    kinds: tuple[Kind, ...] = KINDS,
) -> Picture:
    """A copy of a grey picture with look-alikes dropped on it."""
    picture = table.copy()
    for _ in range(count):
        side = round(np.exp(rng.uniform(*np.log(sides_px))))
        thing = kinds[rng.integers(len(kinds))](rng)
        thing = cv2.resize(thing, (side, side), interpolation=cv2.INTER_AREA) * rng.uniform(0.6, 0.8) + 25
        placing = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
        placing[:, 2] += rng.random(2) * (np.array(picture.shape[::-1]) - side)
        size = picture.shape[::-1]
        cv2.warpAffine(thing.astype(np.uint8), placing, size, picture, borderMode=cv2.BORDER_TRANSPARENT)
    return picture

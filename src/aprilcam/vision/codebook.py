"""The dictionaries in use, laid out so that a reading is compared with every code at once."""

import math
from collections.abc import Sequence

import numpy as np

from aprilcam.model.artwork import dictionary_cells
from aprilcam.vision.compiling import kernel
from aprilcam.vision.simd import LANES, greater, highest, is_below, load, load_one, ramp, zeros
from aprilcam.vision.state import Floats, Record, Records

BOOK = np.dtype(
    [
        ("side", "i8"),  # cells across the black square
        ("count", "i8"),
        ("start", "i8"),  # in `codes`
        ("spare_bits", "f8"),  # a random pattern matches some code with probability 2 ** -spare_bits
    ]
)


def build_codebook(dictionaries: Sequence[str]) -> tuple[Records, Floats]:
    """Each code has mean 0 and length 1. A dictionary's codes are (count / LANES, bits, LANES), flat."""
    books, tables = np.zeros(len(dictionaries), BOOK), list[Floats]()
    for index, name in enumerate(dictionaries):
        cells = dictionary_cells(name)
        bits = cells[:, 1:-1, 1:-1].reshape(len(cells), -1).astype(np.float32)
        bits -= bits.mean(axis=1, keepdims=True)
        bits /= np.linalg.norm(bits, axis=1, keepdims=True)
        spare_bits = bits.shape[1] - math.log2(4 * len(cells))
        books[index] = cells.shape[1], len(cells), sum(map(len, tables)), spare_bits
        padded = np.pad(bits, ((0, -len(bits) % LANES), (0, 0)))
        tables.append(padded.reshape(-1, LANES, bits.shape[1]).transpose(0, 2, 1).ravel())
    return books, np.concatenate(tables)


@kernel
def set_pattern(track: Record, book: Record, codes: Floats, number: int) -> None:
    side, inner = book.side, book.side - 2
    track.side, track.number, track.variance = side, number, 0.0
    start = book.start + number // LANES * LANES * inner * inner + number % LANES
    for index in range(side * side):
        track.dark[index] = 1.0
    for row in range(inner):
        for column in range(inner):
            if codes[start + (row * inner + column) * LANES] > 0.0:
                track.dark[(row + 1) * side + column + 1] = 0.0
    track.edges = 0
    for index in range(side * (side - 1)):
        dark = track.dark[index]
        track.edges += int(dark != track.dark[index + 1]) + int(dark != track.dark[index + side])


@kernel
def best_code(work: Record, book: Record, codes: Floats) -> tuple[int, int, float]:
    """For the lightness in `work.cells`: the number, the quarter turns to its front, and the correlation."""
    inner, last = book.side - 2, book.side - 1
    count, bits = inner * inner, work.bits
    sums = squares = 0.0
    for row in range(1, last):
        for column in range(1, last):
            bit, value = (row - 1) * inner + column - 1, work.cells[row * LANES + column]
            bits[bit] = value
            bits[64 + bit] = work.cells[column * LANES + last - row]
            bits[128 + bit] = work.cells[(last - row) * LANES + last - column]
            bits[192 + bit] = work.cells[(last - column) * LANES + row]
            sums += value
            squares += value * value
    best, number, turns = 0.0, 0, 0
    for first in range(0, book.count, LANES):
        upright = right = inverted = left = zeros()
        for bit in range(count):
            code = load(codes, book.start + first * count + bit * LANES)
            upright += code * load_one(bits, bit)
            right += code * load_one(bits, 64 + bit)
            inverted += code * load_one(bits, 128 + bit)
            left += code * load_one(bits, 192 + bit)
        top = highest(greater(greater(upright, right), greater(inverted, left)))
        if top > best:
            for turn, scores in enumerate((upright, right, inverted, left)):
                if highest(scores) == top:
                    best, turns = top, turn
                    number = first + int(highest((1.0 - is_below(scores, top)) * ramp()))
    return number, turns, best / math.sqrt(max(squares - sums * sums / count, 1e-9))

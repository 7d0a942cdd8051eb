"""The patterns in use, laid out so that a reading is compared with every code of a book at once."""

import math
from collections.abc import Sequence

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.simd import LANES, greater, highest, is_below, load, load_one, ramp, zeros
from aprilcam.vision.state import MAX_BITS, MAX_SIDE, Bytes, Floats, Record, Records

USUAL_IDS = 50

BOOK = np.dtype(
    [
        ("side", "i8"),  # cells across the pattern
        ("across", "i8"),  # cells across its dark square
        ("count", "i8"),
        ("first", "i8"),  # how many patterns the earlier books hold
        ("start", "i8"),  # in `codes`
        ("bits", "i8"),
        ("polarity", "f8"),  # -1 if it is read in the picture's negative
        ("caution", "f8"),  # over 1 if nobody asked for it: by how much a simple pattern must fit better
        ("rows", "i1", MAX_BITS),  # of each bit's cell
        ("columns", "i1", MAX_BITS),
        ("dark", "i1", MAX_SIDE * MAX_SIDE),  # (side, side): 1 for a cell that is black in every pattern
    ],
    align=True,
)


def build_codebook(layouts: Sequence[tuple[Bytes, int]], negative: bool) -> tuple[Records, Floats]:
    """From each book's cells and `across`. A book's codes are (count / LANES, bits, LANES), flat.

    Each code has mean 0 and length 1.
    """
    books, tables = np.zeros(len(layouts), BOOK), list[Floats]()
    for book, (cells, across) in zip(books, layouts, strict=True):
        free = cells.min(axis=0) != cells.max(axis=0)
        rows, columns = np.nonzero(free | np.rot90(free) | np.rot90(free, 2) | np.rot90(free, 3))
        bits = cells[:, rows, columns].astype(np.float32)
        bits -= bits.mean(axis=1, keepdims=True)
        bits /= np.linalg.norm(bits, axis=1, keepdims=True)
        book["first"], book["start"] = books["count"].sum(), sum(map(len, tables))
        book["side"], book["across"], book["count"], book["bits"] = len(free), across, len(cells), len(rows)
        book["polarity"] = -1 if negative else 1
        book["rows"][: len(rows)], book["columns"][: len(rows)] = rows, columns
        book["dark"][: free.size] = (cells.max(axis=0) == 0).ravel()
        padded = np.pad(bits, ((0, -len(bits) % LANES), (0, 0)))
        tables.append(padded.reshape(-1, LANES, len(rows)).transpose(0, 2, 1).ravel())
    return books, np.concatenate(tables)


@kernel
def spare_bits(book: Record, number: int) -> float:
    """People use the first ids of the smallest dictionaries, so later patterns are weaker evidence."""
    return float(book.bits - math.log2(4 * max(number + 1, min(book.count, USUAL_IDS))))


@kernel
def set_pattern(track: Record, book: Record, codes: Floats, number: int) -> None:
    side = book.side
    track.side, track.number, track.variance = side, number, 0.0
    start = book.start + number // LANES * LANES * book.bits + number % LANES
    for index in range(side * side):
        track.dark[index] = book.dark[index]
    for bit in range(book.bits):
        track.dark[book.rows[bit] * side + book.columns[bit]] = codes[start + bit * LANES] < 0.0
    track.edges, track.spare_bits = 0, spare_bits(book, number)
    for index in range(side * (side - 1)):
        dark = track.dark[index]
        track.edges += int(dark != track.dark[index + 1]) + int(dark != track.dark[index + side])


@kernel
def best_code(work: Record, book: Record, codes: Floats) -> tuple[int, int, float]:
    """For the lightness in `work.cells`: the number, the quarter turns to its front, and the correlation."""
    count, last, bits = book.bits, book.side - 1, work.bits
    sums = squares = 0.0
    for bit in range(count):
        row, column = book.rows[bit], book.columns[bit]
        value = bits[bit] = work.cells[row * LANES + column]
        bits[MAX_BITS + bit] = work.cells[column * LANES + last - row]
        bits[2 * MAX_BITS + bit] = work.cells[(last - row) * LANES + last - column]
        bits[3 * MAX_BITS + bit] = work.cells[(last - column) * LANES + row]
        sums += value
        squares += value * value
    best, number, turns = 0.0, 0, 0
    for first in range(0, book.count, LANES):
        upright = right = inverted = left = zeros()
        for bit in range(count):
            code = load(codes, book.start + first * count + bit * LANES)
            upright += code * load_one(bits, bit)
            right += code * load_one(bits, MAX_BITS + bit)
            inverted += code * load_one(bits, 2 * MAX_BITS + bit)
            left += code * load_one(bits, 3 * MAX_BITS + bit)
        top = highest(greater(greater(upright, right), greater(inverted, left)))
        if top > best:
            for turn, scores in enumerate((upright, right, inverted, left)):
                if highest(scores) == top:
                    best, turns = top, turn
                    number = first + int(highest((1.0 - is_below(scores, top)) * ramp()))
    return number, turns, best / math.sqrt(max(squares - sums * sums / count, 1e-9))

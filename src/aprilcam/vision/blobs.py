"""Thresholds a region against its local black and white, and joins the dark pixels into blobs.

`region` is (height, pitch) and `lows`, `highs` and `thresholds` are (bands, pitch), all flat.
"""

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.simd import (
    BYTE_LANES,
    bits_below,
    count_bits,
    greater,
    halfway,
    is_below,
    lesser,
    load,
    lowest_bit,
    store,
)
from aprilcam.vision.state import Bits, Bytes, Integers, Records

BAND = 4  # rows that share their extremes
APRON = 8  # columns of a padded row before the region's first

# A run of dark pixels in a row. A blob's id is its first run, whose `last` ends the chain of `next` and
# whose `members` counts it. Unsigned indices spare numba's check for negative ones.
RUN = np.dtype([(name, "u4") for name in ("start", "end", "line", "parent", "next", "last", "members")])
# 64 pixels of a row: a bit where each run starts or ends, and how many such bits came before.
WORD = np.dtype([("edges", "i8"), ("before", "i8")])
UNROLLED = 4

# Kinds of threshold. The middle suits most tags. Near white keeps a blurred or overexposed border whole,
# and near black parts a tag from a dark robot across a thin margin. Deep shade stays a small step above
# black, for paper in a shadow beside paper in the sun. Once motion has smeared border and robot together,
# what is left to find is the margin: a blob of light.
MIDDLE, NEAR_WHITE, NEAR_BLACK, DEEP_SHADE, LIGHT = range(5)
# Grey levels above the ink, plus a sixteenth of the contrast. Few levels part shaded paper from sunlit ink,
# so the later steps are tried too where deep shade has been seen.
SHADE_STEPS = (16, 9, 3, 27)


@kernel
def pitch_of(width: int) -> int:
    return (width + 2 * APRON + BYTE_LANES) // BYTE_LANES * BYTE_LANES


@kernel
def pad_rows(region: Bytes, width: int, height: int) -> None:
    """Repeats the first and last pixel of rows that start at `APRON`."""
    pitch = pitch_of(width)
    for start in range(APRON, height * pitch, pitch):
        first, last = region[start], region[start + width - 1]
        before, after = region[start - APRON :], region[start + width :]
        for step in range(APRON):
            before[step] = first
        for step in range(APRON):
            after[step] = last


@kernel
def find_extremes(region: Bytes, width: int, height: int, lows: Bytes, highs: Bytes) -> None:
    """The darkest and lightest pixel within about six of each one, a row for each band."""
    pitch = pitch_of(width)
    for band in range((height + BAND - 1) // BAND):
        first, last = max(0, (band - 1) * BAND), min(height, (band + 2) * BAND)
        for x in range(0, pitch, BYTE_LANES):
            low = high = load(region, first * pitch + x)
            for y in range(first + 1, last):
                low, high = (
                    lesser(low, load(region, y * pitch + x)),
                    greater(high, load(region, y * pitch + x)),
                )
            store(lows, band * pitch + x, low)
            store(highs, band * pitch + x, high)
    # Windows of 2, 4, 8 and then 13 columns; starting the last two late centres it on the unpadded column.
    for near, far in ((0, 1), (0, 2), (0, 4), (2, 7)):
        for at in range(0, (height + BAND - 1) // BAND * pitch, BYTE_LANES):
            store(lows, at, lesser(load(lows, at + near), load(lows, at + far)))
            store(highs, at, greater(load(highs, at + near), load(highs, at + far)))


@kernel
def set_thresholds(
    bands: Bytes, size: int, contrast: int, kind: int, shade_step: int, negative: bool
) -> None:
    """From the lows and highs in `bands`, sets the thresholds after them.

    Where the contrast is under `contrast`, or small for the brightness, 0: no pixel there is dark.
    """
    lows, highs, thresholds = bands[0], bands[1], bands[2]
    for at in range(0, size, BYTE_LANES):
        low, high = load(lows, at), load(highs, at)
        threshold = halfway(low, high)
        if kind == DEEP_SHADE:
            sixteenth = halfway(halfway(halfway(halfway(high - low, 0), 0), 0), 0)
            step = lesser(high - threshold, sixteenth + shade_step)
            threshold = high - step if negative else low + step
        elif kind == NEAR_WHITE:
            threshold = halfway(threshold, high)
        elif kind >= NEAR_BLACK:
            threshold = halfway(threshold, low)
        share = halfway(255 - low if negative else high, 0)
        if kind != DEEP_SHADE:
            share = halfway(share, 0)
        needed = greater(share if kind >= NEAR_BLACK else halfway(share, 0), contrast)
        store(thresholds, at, lesser(threshold, is_below(needed, high - low)))


@kernel
def _root(runs: Records, run: int) -> int:
    while runs[run].parent != run:
        runs[run].parent = runs[runs[run].parent].parent
        run = runs[run].parent
    return run


@kernel
def _edges_before(words: Records, x: int | np.uint32) -> int:
    word = words[x >> 6]
    return int(word.before + count_bits(word.edges & ((1 << (x & 63)) - 1)))


@kernel
def find_blobs(
    region: Bytes,
    width: int,
    height: int,
    thresholds: Bytes,
    light: bool,
    runs: Records,
    words: Records,
    has_threshold: Bits,
    places: Integers,
) -> int:
    """Returns how many runs there are.

    `words` (2, pitch / 64), `has_threshold` (pitch / 64,) and `places` (pitch,) are scratch.
    Where runs fall is unpredictable, so the common cases are written without branches.
    """
    pitch, count, above = pitch_of(width), 0, 0
    for word in words[1]:
        word.edges = word.before = 0
    for y in range(height):
        if count + width > len(runs):
            break
        row, previous, found, dark = words[y & 1], words[~y & 1], 0, 0
        levels, limits = y * pitch + APRON, y // BAND * pitch
        for x in range(0, width + 1 if y % BAND == 0 else 0, BYTE_LANES):
            threshold = load(thresholds, limits + x)
            in_row = (1 << (width - x)) - 1 if width - x < BYTE_LANES else -1
            has_threshold[x >> 6] = bits_below(threshold - threshold, threshold) & in_row
        for index in range(width // BYTE_LANES + 1):
            x, word = index * BYTE_LANES, row[index]
            word.edges, word.before = 0, found
            if not has_threshold[index] | dark:
                continue
            bits = bits_below(load(region, levels + x), load(thresholds, limits + x))
            bits = (bits ^ -int(light)) & has_threshold[index]
            edges, dark = bits ^ (bits << 1 | dark), bits >> 63 & 1
            word.edges = edges
            at, found = found, found + count_bits(edges)
            while True:
                for step in range(UNROLLED):
                    places[np.uint32(at + step)] = x + lowest_bit(edges)
                    edges &= edges - 1
                at += UNROLLED
                if not edges:
                    break
        for index in range(found >> 1):
            start, end, here = np.uint32(places[2 * index]), np.uint32(places[2 * index + 1]), count + index
            run = runs[np.uint32(here)]
            run.start, run.end, run.line, run.parent, run.last = start, end, y, here, here
            run.members = 0
            first = above + (_edges_before(previous, start + 1) >> 1)
            beyond = above + (_edges_before(previous, end) + 1 >> 1)
            run.parent = runs[np.uint32(first if beyond > first else here)].parent
            for touching in range(first + 1, beyond):
                ours, theirs = _root(runs, here), _root(runs, touching)
                runs[max(ours, theirs)].parent = min(ours, theirs)
        above, count = count, count + (found >> 1)
    for index in range(count):
        root = runs[runs[runs[index].parent].parent]
        runs[index].parent = root.parent
        runs[root.last].next = root.last = index
        root.members += 1
    return count

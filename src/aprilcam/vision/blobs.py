"""Thresholds a region against its local black and white, and joins the dark pixels into blobs.

`region` is (height, pitch) and `lows`, `highs` and `thresholds` are (bands, pitch), all flat.
"""

from aprilcam.vision.compiling import kernel
from aprilcam.vision.simd import (
    BYTE_LANES,
    bits_below,
    greater,
    halfway,
    is_below,
    lesser,
    load,
    lowest_bit,
    store,
)
from aprilcam.vision.state import Bytes, Integers

BAND = 4  # rows that share their extremes
APRON = 8  # columns of a padded row before the region's first

# Columns of `runs`, which is (N, 6): a row for each run of dark pixels. A blob's id is its first run.
START, END, LINE, PARENT, NEXT, LAST = range(6)

# Kinds of threshold. The middle suits most tags. Near white keeps a blurred or overexposed border whole,
# and near black parts a tag from a dark robot across a thin margin. Once motion has smeared border and robot
# together, what is left to find is the margin: a blob of light.
MIDDLE, NEAR_WHITE, NEAR_BLACK, LIGHT = range(4)


@kernel
def pitch_of(width: int) -> int:
    return (width + 2 * APRON + BYTE_LANES) // BYTE_LANES * BYTE_LANES


@kernel
def pad_rows(region: Bytes, width: int, height: int) -> None:
    """Repeats the first and last pixel of rows that start at `APRON`."""
    pitch = pitch_of(width)
    for start in range(APRON, height * pitch, pitch):
        for step in range(1, APRON + 1):
            region[start - step], region[start + width - 1 + step] = region[start], region[start + width - 1]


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
def set_thresholds(lows: Bytes, highs: Bytes, size: int, contrast: int, kind: int, thresholds: Bytes) -> None:
    """Where the contrast is under `contrast`, or small for the brightness, 0: no pixel there is dark."""
    for at in range(0, size, BYTE_LANES):
        low, high = load(lows, at), load(highs, at)
        threshold = halfway(low, high)
        if kind == NEAR_WHITE:
            threshold = halfway(threshold, high)
        elif kind >= NEAR_BLACK:
            threshold = halfway(threshold, low)
        quarter = halfway(halfway(high, 0), 0)
        needed = greater(quarter if kind >= NEAR_BLACK else halfway(quarter, 0), contrast)
        store(thresholds, at, lesser(threshold, is_below(needed, high - low)))


@kernel
def _root(runs: Integers, run: int) -> int:
    while runs[run, PARENT] != run:
        runs[run, PARENT] = runs[runs[run, PARENT], PARENT]
        run = runs[run, PARENT]
    return run


@kernel
def find_blobs(region: Bytes, width: int, height: int, thresholds: Bytes, light: bool, runs: Integers) -> int:
    """Returns how many runs there are. Each blob's are chained by `NEXT`, top row first."""
    pitch, count, above = pitch_of(width), 0, 0
    for y in range(height):
        if count + width > len(runs):
            break
        first, dark = count, 0
        for x in range(0, width + 1, BYTE_LANES):
            threshold = load(thresholds, y // BAND * pitch + x)
            bits = bits_below(load(region, y * pitch + APRON + x), threshold)
            if light:
                bits ^= bits_below(threshold - threshold, threshold)
            if width - x < BYTE_LANES:
                bits &= (1 << (width - x)) - 1
            edges = bits ^ (bits << 1 | dark)
            while edges:
                runs[count, dark] = x + lowest_bit(edges)
                count += dark
                dark ^= 1
                edges &= edges - 1
        for run in range(first, count):
            start, end, root = runs[run, START], runs[run, END], run
            runs[run, LINE], runs[run, PARENT], runs[run, NEXT], runs[run, LAST] = y, run, -1, run
            while above < first and runs[above, END] <= start:
                above += 1
            touching = above
            while touching < first and runs[touching, START] < end:
                other = _root(runs, touching)
                runs[max(root, other), PARENT] = root = min(root, other)
                touching += 1
        above = first
    for run in range(count):
        root = runs[run, PARENT] = runs[runs[run, PARENT], PARENT]
        if root != run:
            runs[runs[root, LAST], NEXT] = run
            runs[root, LAST] = run
    return count

"""Notices which tiles of the picture have changed, from one row in four."""

from aprilcam.model.compiling import kernel
from aprilcam.vision.simd import (
    LANES,
    copy_pixels,
    greater,
    highest,
    lesser,
    load,
    load_pixels,
    lowest,
    store,
    total,
    zeros,
)
from aprilcam.vision.state import Bytes, Integers, Raster

TILE = LANES
ROWS = 4
SAMPLES = ROWS * TILE
NOISIEST = 10.0


@kernel
def tile_start(width: int, height: int, column: int, row: int) -> int:
    """Tiles at the right and bottom overlap their neighbours rather than leave the picture."""
    return (min(row * TILE, height - TILE) + 1) * width + min(column * TILE, width - TILE)


@kernel
def estimate_noise(picture: Raster, histogram: Integers) -> float:
    """The mean difference of nearby pixels in the picture's smoother parts. `histogram` is (64,) scratch."""
    pixels, width, height = picture
    for index in range(len(histogram)):
        histogram[index] = 0
    count = 0
    for y in range(height // 32, height - 4, height // 16 + 1):
        for x in range(0, width - TILE - 4, width // 12 + 1):
            sums = zeros()
            for at in (y * width + x, (y + 1) * width + x):
                difference = load_pixels(pixels, at) - load_pixels(pixels, at + 3 * width + 4)
                sums += greater(difference, 0.0 - difference)
            # Clipped areas show no noise, however much the rest has.
            if total(sums) > 0.0:
                histogram[min(int(total(sums) / 8), len(histogram) - 1)] += 1
                count += 1
    below = 0
    for index in range(len(histogram)):
        below += histogram[index]
        if 3 * below >= count:
            return min((index + 0.5) / 4, NOISIEST)
    return NOISIEST


@kernel
def extremes(pixels: Bytes, start: int, width: int) -> tuple[float, float]:
    low = high = load_pixels(pixels, start)
    for row in range(1, ROWS):
        levels = load_pixels(pixels, start + row * (TILE // ROWS) * width)
        low, high = lesser(low, levels), greater(high, levels)
    return lowest(low), highest(high)


@kernel
def difference(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int, gain: float) -> float:
    sums = zeros()
    for row in range(ROWS):
        now = load_pixels(pixels, start + row * (TILE // ROWS) * width)
        change = now - load_pixels(memory, tile * SAMPLES + row * TILE) * gain
        sums += greater(change, 0.0 - change)
    return float(total(sums) / SAMPLES)


@kernel
def _brightening(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int) -> float:
    now = before = zeros()
    for row in range(ROWS):
        now += load_pixels(pixels, start + row * (TILE // ROWS) * width)
        before += load_pixels(memory, tile * SAMPLES + row * TILE)
    return float((total(now) + 1.0) / (total(before) + 1.0))


@kernel
def has_changed(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int, tolerance: float) -> bool:
    """Whether the tile differs by more than a change of brightness, such as flicker or a shadow."""
    gain = _brightening(pixels, start, width, memory, tile)
    return not (0.6 < gain < 1.6 and difference(pixels, start, width, memory, tile, gain) < tolerance)


@kernel
def remember(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int) -> None:
    for row in range(ROWS):
        copy_pixels(pixels, start + row * (TILE // ROWS) * width, memory, tile * SAMPLES + row * TILE)


@kernel
def forget(memory: Bytes, tile: int) -> None:
    """Whatever the tile shows next will count as a change."""
    pixels = load(memory, tile * SAMPLES)
    store(memory, tile * SAMPLES, pixels - pixels)

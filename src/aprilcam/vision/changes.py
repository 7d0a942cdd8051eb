"""Notices which tiles of the picture have changed, from one row in four."""

from aprilcam.model.compiling import kernel
from aprilcam.vision.pixels import byte_total, darkest, lightest, load_pixels, load_rows
from aprilcam.vision.simd import LANES, greater, load, store, total, zeros
from aprilcam.vision.state import Bytes, Integers, Raster

TILE = LANES
ROWS = 4
ROW_STEP = TILE // ROWS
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
    levels = load_rows(pixels, start, ROW_STEP * width)
    return float(darkest(levels)), float(lightest(levels))


@kernel
def difference(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int) -> float:
    now, before = load_rows(pixels, start, ROW_STEP * width), load(memory, tile * SAMPLES)
    return float(byte_total((now - before) + (before - now)) / SAMPLES)


@kernel
def has_changed(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int, tolerance: float) -> bool:
    """Whether the tile differs by more than a change of brightness, such as flicker or a shadow."""
    now, before = load_rows(pixels, start, ROW_STEP * width), load(memory, tile * SAMPLES)
    gain, sums = (byte_total(now) + 1.0) / (byte_total(before) + 1.0), zeros()
    for row in range(ROWS):
        levels = load_pixels(pixels, start + row * ROW_STEP * width)
        change = levels - load_pixels(memory, tile * SAMPLES + row * TILE) * gain
        sums += greater(change, 0.0 - change)
    return not (0.6 < gain < 1.6 and total(sums) < tolerance * SAMPLES)


@kernel
def remember(pixels: Bytes, start: int, width: int, memory: Bytes, tile: int) -> None:
    store(memory, tile * SAMPLES, load_rows(pixels, start, ROW_STEP * width))


@kernel
def forget(memory: Bytes, tile: int) -> None:
    """Whatever the tile shows next will count as a change."""
    pixels = load(memory, tile * SAMPLES)
    store(memory, tile * SAMPLES, pixels - pixels)

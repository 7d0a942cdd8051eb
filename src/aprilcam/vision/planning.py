"""Chooses where to look for new tags in this frame.

A changed tile that known tags do not explain is a seed. Seeds grow over neighbours of like contrast, so that
a tag is searched whole when only its last corner was uncovered. Every seed is searched, at most two frames
late: a tile is skipped for that long after a search.
"""

from aprilcam.model.compiling import kernel
from aprilcam.vision.blobs import DEEP_SHADE, LIGHT, MIDDLE, NEAR_BLACK, NEAR_WHITE, SHADE_STEPS
from aprilcam.vision.changes import (
    TILE,
    difference,
    estimate_noise,
    extremes,
    forget,
    has_changed,
    remember,
    tile_start,
)
from aprilcam.vision.homography import bounds, half_widths
from aprilcam.vision.lighting import PATCHY
from aprilcam.vision.state import Bytes, Integers, Raster, Record, Records
from aprilcam.vision.tiles import Box, grow, mark_tag, padded_box

# The last sliver of a hand to leave a tag is too small a change to notice, so a seed is searched again.
REPEATS = 3
SWEEP_EVERY = 20  # frames
SWEEP_BANDS = 11
BUSY_SHARE = 0.06  # of the picture: when more has changed, the thresholds take turns
CUT_SHARE = 0.3  # of the tiles
DEEP_SHADE_EVENNESS = 0.35

# The thresholds to try at full size, at half size, and at every smaller size.
Kinds = tuple[int, int, int]
_MIDDLE, _WHITE, _BLACK, _SHADE, _LIGHT = (
    1 << kind for kind in (MIDDLE, NEAR_WHITE, NEAR_BLACK, DEEP_SHADE, LIGHT)
)
_ALL = _MIDDLE | _WHITE | _BLACK | _SHADE | _LIGHT
ROUTINE = _MIDDLE, 0, 0
THOROUGH = _ALL - _LIGHT, _ALL, _ALL
# Any one of them finds a clean tag.
TURNS = (
    (_MIDDLE, _SHADE | _LIGHT, _MIDDLE | _LIGHT),
    (_BLACK, _WHITE, _WHITE | _SHADE),
    (_WHITE | _SHADE, _MIDDLE, _MIDDLE | _BLACK),
)


@kernel
def _least_contrast(noise: float) -> float:
    return 3.0 + 3.5 * noise


@kernel
def _set_kinds(region: Record, kinds: Kinds) -> None:
    region.kinds[0], region.kinds[1], region.kinds[2] = kinds


@kernel
def _set_region(region: Record, box: Box, contrast: float, kinds: Kinds) -> int:
    region.left, region.top, region.right, region.bottom = box
    region.contrast, region.shade_step = int(contrast), SHADE_STEPS[0]
    _set_kinds(region, kinds)
    return (box[2] - box[0]) * (box[3] - box[1])


@kernel
def _find_seeds(
    picture: Raster,
    frame: int,
    tracks: Records,
    tiles: Records,
    memory: Bytes,
    seeds: Integers,
    noise: float,
    faintest: float,
    urgent: bool,
) -> tuple[int, int]:
    """Returns how many seeds there are, and how many tiles show something quite different."""
    pixels, width, height = picture
    rows, columns = tiles.shape
    quiet, found, replaced = 1.0 + 1.7 * noise, 0, 0
    for row in range(rows):
        for column in range(columns):
            index, start = row * columns + column, tile_start(width, height, column, row)
            change = difference(pixels, start, width, memory, index)
            if change < quiet:
                continue
            tile = tiles[row, column]
            replaced += change > 25.0 and tile.repeats == 0
            if (tile.marked_at == frame and tile.covered) or (tile.skipped_until > frame and not urgent):
                continue
            low, high = extremes(pixels, start, width)
            could_be_a_tag = high - low > max(_least_contrast(noise), min(0.3 * faintest, 0.45 * high))
            if could_be_a_tag and tile.marked_at == frame and not urgent:
                # A tag here would have about the brightness and contrast of the known one beside it.
                known = tracks[tile.neighbour]
                white = min(known.black + 0.8 * known.gain, known.mean + known.spread)
                could_be_a_tag = high > white and high - low > 1.9 * known.spread
            if could_be_a_tag and has_changed(
                pixels, start, width, memory, index, quiet + 0.04 * (high - low)
            ):
                tile.grown_at, tile.depth, seeds[found] = -frame, 0, index
                found += 1
                tile.repeats += 1
                if tile.repeats < REPEATS and frame > 1:
                    forget(memory, index)
                    continue
            elif could_be_a_tag:
                continue  # keep the old pixels, so that a slow change accumulates
            tile.repeats = 0
            remember(pixels, start, width, memory, index)
    return found, replaced


@kernel
def _sweep(region: Record, turn: int, width: int, height: int, contrast: float) -> None:
    """For tags too faint to be seeds: overlapping bands in turn, then the whole picture for large ones."""
    band, step = turn % (SWEEP_BANDS + 1), height // SWEEP_BANDS + 1
    if band < SWEEP_BANDS:
        top, bottom = max(0, band * step - 2 * TILE), min(height, (band + 1) * step + 2 * TILE)
        _set_region(region, (0, top, width, bottom), contrast, THOROUGH)
    else:
        _set_region(region, (0, 0, width, height), contrast, (0, 0, THOROUGH[2]))


@kernel
def plan_shade_search(frame: int, tracks: Records, regions: Records, step: int) -> int:
    """Keeps the regions worth another search with a different threshold for shade, and returns their count.

    That is in a sweep, or when a tag shows that the picture has deep shade.
    """
    wanted, kept = frame % SWEEP_EVERY == 0, 0
    for track in tracks:
        wanted |= track.lighting == PATCHY and track.evenness < DEEP_SHADE_EVENNESS
    for index in range(len(regions) if wanted else 0):
        if regions[index].kinds[0] & _SHADE:
            regions[kept] = regions[index]
            regions[kept].shade_step = step
            _set_kinds(regions[kept], (_SHADE, 0, 0))
            kept += 1
    return kept


@kernel
def plan_search(
    picture: Raster,
    frame: int,
    tracks: Records,
    count: int,
    tiles: Records,
    memory: Bytes,
    queues: Integers,
    regions: Records,
) -> int:
    """`frame` counts from 1, and `queues` is (2, tiles.size + 64) scratch. Returns the count of regions."""
    pixels, width, height = picture
    seeds, queue, everything = queues[0], queues[1], (0, 0, width, height)
    if min(width, height) < 4 * TILE:
        _set_region(regions[0], everything, 4.0, THOROUGH)
        return 1
    noise = estimate_noise(picture, queue[:64])
    contrast = _least_contrast(noise)
    faintest, largest, seen, lost, planned, area = 255.0 if count else 0.0, 0.0, 0, 0, 0, 0
    for index in range(count):
        track = tracks[index]
        faintest, largest = min(faintest, track.gain), max(largest, max(half_widths(track.pose)))
        if track.missed == 0:
            mark_tag(track, index, tiles, frame)
            seen += 1
        elif track.missed == 1:
            lost += 1
            if planned < tiles.size:
                left, top, right, bottom = bounds(track.pose, 1.5)
                area += _set_region(
                    regions[planned], padded_box(left, top, right, bottom, width, height), contrast, THOROUGH
                )
                planned += 1
    urgent = lost > 0 or seen == 0 or frame == 2  # this may be a cut to another picture
    found, replaced = _find_seeds(picture, frame, tracks, tiles, memory, seeds, noise, faintest, urgent)
    if frame == 1 or lost > seen or (seen == 0 and replaced > CUT_SHARE * tiles.size):
        _set_region(regions[0], everything, contrast, THOROUGH)
        return 1
    thorough, reach = lost > 0, max(4, int(3.0 * largest / TILE))
    for seed in seeds[:found]:
        row, column = divmod(seed, tiles.shape[1])
        if tiles[row, column].grown_at != frame:
            low, high = extremes(pixels, tile_start(width, height, column, row), width)
            queue[0] = seed
            box, by_known_tag = grow(picture, tiles, queue, frame, reach, max(contrast, 0.55 * (high - low)))
            # A moving robot changes the tiles round it in every frame, so those get one threshold only.
            routine = by_known_tag and not lost
            area += _set_region(
                regions[planned],
                box,
                max(contrast, 0.3 * faintest) if routine else contrast,
                ROUTINE if routine else THOROUGH,
            )
            planned, thorough = planned + 1, thorough or not routine
    # A tile is searched every frame or every third, and must meet every turn either way.
    turn = TURNS[(frame + frame // 3) % len(TURNS)]
    if area > 0.6 * width * height:
        planned = min(lost, tiles.size) + 1
        _set_region(regions[planned - 1], everything, contrast, turn if thorough else ROUTINE)
    elif area > BUSY_SHARE * width * height:
        for region in regions[lost:planned]:
            if region.kinds[2]:
                _set_kinds(region, turn)
    if frame % SWEEP_EVERY == 0:
        _sweep(regions[planned], frame // SWEEP_EVERY, width, height, contrast)
        planned += 1
    return planned

"""One frame's work: follow the known tags, choose where to search, read what turns up."""

import numpy as np

from aprilcam.errors import InvalidArgument
from aprilcam.model.compiling import entry_kernel
from aprilcam.vision.blobs import APRON, RUN, SHADE_STEPS, WORD, pitch_of
from aprilcam.vision.candidates import CANDIDATE, REGION, SearchScratch, find_candidates
from aprilcam.vision.catalogue import Catalogue
from aprilcam.vision.changes import SAMPLES, TILE
from aprilcam.vision.following import follow, merge
from aprilcam.vision.identification import SPARE_TRACKS, identify
from aprilcam.vision.interlacing import is_combed
from aprilcam.vision.planning import plan_search, plan_shade_search
from aprilcam.vision.reacquisition import reacquire
from aprilcam.vision.simd import BYTE_LANES
from aprilcam.vision.state import (
    REJECTION,
    REJECTIONS,
    TRACK,
    WORK,
    Bytes,
    Floats,
    Integers,
    Raster,
    Records,
    aligned_record,
)
from aprilcam.vision.tiles import TILE_STATE

MAX_SIDE_PX = 16384
SMALLEST_SIDE_PX = 8

Plan = tuple[Records, Bytes, Integers, Records]  # `tiles`, `memory`, `queues` and `regions`: see planning.py


@entry_kernel
def _advance(
    picture: Raster,
    negative: bool,
    seconds: float,
    frame: int,
    tracks: Records,
    count: int,
    found: int,
    plan: Plan,
    search: SearchScratch,
    candidates: Records,
    books: Records,
    codes: Floats,
    rejections: Records,
    workspace: Records,
    patch: Bytes,
) -> tuple[int, int, bool]:
    """Returns the count of tracks, a count of candidates if `tracks` is full, and whether rows alternate.

    `found` is -1, or that count of candidates, to go on reading them with more room.
    """
    work, (tiles, memory, queues, regions) = workspace[0], plan
    if found < 0:
        follow(picture, seconds, tracks, count, work, patch)
        work.planned = plan_search(picture, frame, tracks, count, tiles, memory, queues, regions)
        work.combed, work.followed = is_combed(picture, regions[: work.planned]), count
        found = work.searches = 0
    while True:
        count = identify(
            picture, frame, candidates[:found], tracks, count, books, codes, rejections, work, patch
        )
        if count + SPARE_TRACKS > len(tracks):
            return count, found, False
        if work.searches == len(SHADE_STEPS) or not work.planned:
            break
        if work.searches:
            work.planned = plan_shade_search(
                frame, tracks[:count], regions[: work.planned], SHADE_STEPS[work.searches]
            )
        planned, unused = regions[: work.planned], candidates[found:]
        found += find_candidates(picture, negative, planned, patch, search, unused, work)
        work.searches += 1
    known = merge(tracks, work.followed, count)
    count = reacquire(picture, frame, candidates[:found], tracks, known, work, patch)
    return merge(tracks, known, count), 0, bool(work.combed)


class Scene:
    """All that is remembered about pictures of one size, and the kernels' scratch space for them."""

    def __init__(self, catalogue: Catalogue, height: int, width: int) -> None:
        if max(height, width) > MAX_SIDE_PX:
            raise InvalidArgument(f"a picture of {width}x{height} is over the limit of {MAX_SIDE_PX} a side")
        self.books = catalogue.books
        self.negative = catalogue.negative
        self.shape = (height, width)
        self.frame = 0
        self.count = 0
        self.tracks = np.zeros(64, TRACK)
        self.combed = False  # in the latest frame
        tiles = np.zeros((-(-height // TILE), -(-width // TILE)), TILE_STATE)
        plan: Plan = (
            tiles,
            np.zeros(tiles.size * SAMPLES, np.uint8),
            np.empty((2, tiles.size + 64), np.int32),
            np.empty(2 * tiles.size + 2, REGION),
        )
        size = (height + 2) * (width + 2 * APRON + BYTE_LANES)
        search: SearchScratch = (
            np.zeros((3, size // 4 + 4 * (width + 4 * BYTE_LANES)), np.uint8),
            np.empty(height * width // 7 + 2 * width, RUN),
            np.zeros((2, pitch_of(width) // BYTE_LANES), WORD),
            np.zeros(pitch_of(width) // BYTE_LANES, np.int64),
            np.zeros(pitch_of(width), np.int32),
            np.zeros((height, 2), np.int32),
            np.zeros((2 * height, 2)),
            np.zeros(8),
        )
        candidates, rejections = np.empty(4 * tiles.size + 64, CANDIDATE), np.empty(REJECTIONS, REJECTION)
        books, codes, workspace, patch = (
            self.books,
            catalogue.codes,
            aligned_record(WORK),
            np.zeros(size, np.uint8),
        )
        self._arrays = plan, search, candidates, books, codes, rejections, workspace, patch

    def advance(self, gray: Bytes, seconds: float) -> None:
        if min(gray.shape) < SMALLEST_SIDE_PX:
            return
        pixels = (~gray if self.negative else gray).ravel().view()
        pixels.flags.writeable = False  # one compiled signature, whoever owns the memory
        picture = pixels, gray.shape[1], gray.shape[0]
        self.frame += 1
        unread = -1
        while unread:
            self.count, unread, combed = _advance(
                picture, self.negative, seconds, self.frame, self.tracks, self.count, unread, *self._arrays
            )
            if unread:
                self.tracks = np.concatenate([self.tracks, np.zeros_like(self.tracks)], dtype=TRACK)
        self.combed = combed

"""One frame's work: follow the known tags, choose where to search, read what turns up."""

import numpy as np

from aprilcam.errors import InvalidArgument
from aprilcam.vision.blobs import APRON, RUN, WORD, pitch_of
from aprilcam.vision.candidates import CANDIDATE, REGION, SearchScratch, find_candidates
from aprilcam.vision.catalogue import Catalogue
from aprilcam.vision.changes import SAMPLES, TILE
from aprilcam.vision.following import follow, merge
from aprilcam.vision.identification import SPARE_TRACKS, identify
from aprilcam.vision.interlacing import is_combed
from aprilcam.vision.planning import plan_search
from aprilcam.vision.reacquisition import reacquire
from aprilcam.vision.simd import BYTE_LANES
from aprilcam.vision.state import REJECTION, REJECTIONS, TRACK, WORK, Bytes, aligned_record
from aprilcam.vision.tiles import TILE_STATE

MAX_SIDE_PX = 16384
SMALLEST_SIDE_PX = 8


class Scene:
    """All that is remembered about pictures of one size, and the kernels' scratch space for them."""

    def __init__(self, catalogue: Catalogue, height: int, width: int) -> None:
        if max(height, width) > MAX_SIDE_PX:
            raise InvalidArgument(f"a picture of {width}x{height} is over the limit of {MAX_SIDE_PX} a side")
        self.books, self.codes = catalogue.books, catalogue.codes
        self.negative = catalogue.negative
        self.shape = (height, width)
        self.frame = 0
        self.count = 0
        self.tracks = np.zeros(64, TRACK)
        self.work = aligned_record(WORK)
        self.rejections = np.zeros(REJECTIONS, REJECTION)
        self.combed = False  # in the latest frame
        self.tiles = np.zeros((-(-height // TILE), -(-width // TILE)), TILE_STATE)
        self.memory = np.zeros(self.tiles.size * SAMPLES, np.uint8)
        self.queues = np.zeros((2, self.tiles.size + 64), np.int32)
        self.regions = np.zeros(2 * self.tiles.size + 2, REGION)
        self.candidates = np.zeros(4 * self.tiles.size + 64, CANDIDATE)
        size = (height + 2) * (width + 2 * APRON + BYTE_LANES)
        self.patch = np.zeros(size, np.uint8)  # a copy of part of the picture, perhaps shrunken
        self.search_scratch: SearchScratch = (
            np.zeros((3, size // 4 + 4 * (width + 4 * BYTE_LANES)), np.uint8),
            np.empty(height * width // 7 + 2 * width, RUN),
            np.zeros((2, pitch_of(width) // BYTE_LANES), WORD),
            np.zeros(pitch_of(width), np.int32),
            np.zeros((height, 2), np.int32),
            np.zeros((2 * height, 2)),
            np.zeros(8),
        )

    def advance(self, gray: Bytes, seconds: float) -> None:
        if min(gray.shape) < SMALLEST_SIDE_PX:
            return
        pixels = (~gray if self.negative else gray).ravel().view()
        pixels.flags.writeable = False  # one compiled signature, whoever owns the memory
        picture = pixels, gray.shape[1], gray.shape[0]
        known, scratch = self.count, (self.work, self.patch)
        self.frame += 1
        follow(picture, seconds, self.tracks, known, *scratch)
        planned = plan_search(
            picture, self.frame, self.tracks, known, self.tiles, self.memory, self.queues, self.regions
        )
        regions = self.regions[:planned]
        self.combed = is_combed(picture, regions)
        found = find_candidates(
            picture, self.negative, regions, self.patch, self.search_scratch, self.candidates
        )
        candidates = self.candidates[:found]
        while found:
            self.count = identify(
                picture,
                self.frame,
                candidates,
                self.tracks,
                self.count,
                self.books,
                self.codes,
                self.rejections,
                *scratch,
            )
            if self.count + SPARE_TRACKS <= len(self.tracks):
                break
            self.tracks = np.concatenate([self.tracks, np.zeros_like(self.tracks)], dtype=TRACK)
        known = merge(self.tracks, known, self.count)
        count = reacquire(picture, self.frame, candidates, self.tracks, known, *scratch)
        self.count = merge(self.tracks, known, count)

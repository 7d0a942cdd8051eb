"""One frame's work: follow the known tags, choose where to search, read what turns up."""

from collections.abc import Collection, Mapping

import numpy as np

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.artwork import tag_cells
from aprilcam.model.tags import DEFAULT_DICTIONARIES, FAMILIES, Detections, Family
from aprilcam.vision.blobs import APRON
from aprilcam.vision.candidates import CANDIDATE, REGION, SearchScratch, find_candidates
from aprilcam.vision.changes import SAMPLES, TILE
from aprilcam.vision.codebook import build_codebook
from aprilcam.vision.following import follow, merge, report
from aprilcam.vision.frame_timer import FrameTimer
from aprilcam.vision.identification import SPARE_TRACKS, identify
from aprilcam.vision.planning import plan_search
from aprilcam.vision.reacquisition import reacquire
from aprilcam.vision.simd import BYTE_LANES
from aprilcam.vision.state import TRACK, WORK, Bytes, Raster, aligned_record
from aprilcam.vision.tiles import TILE_STATE

MAX_SIDE_PX = 16384
SMALLEST_SIDE_PX = 8


class _Scene:
    """All that is remembered about pictures of one size, and the kernels' scratch space for them."""

    def __init__(self, height: int, width: int) -> None:
        if max(height, width) > MAX_SIDE_PX:
            raise InvalidArgument(f"a picture of {width}x{height} is over the limit of {MAX_SIDE_PX} a side")
        self.shape = (height, width)
        self.frame = 0
        self.count = 0
        self.tracks = np.zeros(64, TRACK)
        self.work = aligned_record(WORK)
        self.tiles = np.zeros((-(-height // TILE), -(-width // TILE)), TILE_STATE)
        self.memory = np.zeros(self.tiles.size * SAMPLES, np.uint8)
        self.queues = np.zeros((2, self.tiles.size + 64), np.int32)
        self.regions = np.zeros(2 * self.tiles.size + 2, REGION)
        self.candidates = np.zeros(4 * self.tiles.size + 64, CANDIDATE)
        size = (height + 2) * (width + 2 * APRON + BYTE_LANES)
        self.patch = np.zeros(size, np.uint8)  # a copy of part of the picture, perhaps shrunken
        self.search_scratch: SearchScratch = (
            np.zeros((3, size // 4 + 4 * (width + 4 * BYTE_LANES)), np.uint8),
            np.zeros((height * width // 7 + 2 * width, 6), np.int32),
            np.zeros((height, 2), np.int32),
            np.zeros((2 * height, 2)),
            np.zeros(8),
        )


class Tracker:
    """Follows the tags of one camera. The first update, and any after a cut, searches the whole picture."""

    def __init__(
        self,
        dictionaries: Mapping[Family, str] | None = None,
        allowed_ids: Mapping[Family, Collection[int]] | None = None,
    ) -> None:
        for family in (*(dictionaries or {}), *(allowed_ids or {})):
            if family not in FAMILIES:
                raise InvalidArgument(f"no tag family {family!r}; there are: {listing(FAMILIES)}")
        # A family that is given the other's usual dictionary takes it over.
        owners = {
            name: family
            for family, name in DEFAULT_DICTIONARIES.items()
            if family not in (dictionaries or {})
        }
        owners.update({name: family for family, name in (dictionaries or {}).items()})
        self._families = list(owners.values())
        self._books, self._codes = build_codebook(list(owners))
        # Other ids are still followed, which is cheaper than finding them again and again.
        numbers = np.arange(self._books["count"].max())
        allowed = [list((allowed_ids or {}).get(family, numbers)) for family in self._families]
        self._allowed = np.array([np.isin(numbers, ids) for ids in allowed], np.uint8)
        self._scene: _Scene | None = None
        self._timer = FrameTimer()

    def update(self, gray: Bytes, stamp_seconds: float) -> Detections:
        if gray.ndim != 2 or gray.dtype != np.uint8:
            raise InvalidArgument(
                f"expected a grey picture of uint8, not {gray.dtype} with shape {gray.shape}"
            )
        if self._scene is None or self._scene.shape != gray.shape:
            self._scene = _Scene(*gray.shape)
        seconds = self._timer.seconds_since_last(stamp_seconds)
        scene = self._scene
        if min(gray.shape) >= SMALLEST_SIDE_PX:
            pixels = gray.ravel().view()
            pixels.flags.writeable = False  # one compiled signature, whoever owns the memory
            self._advance(scene, seconds, (pixels, gray.shape[1], gray.shape[0]))
        ids = np.empty((2, scene.count), np.int32)
        corners, sigmas = np.empty((scene.count, 4, 2)), np.empty(scene.count)
        rows = report(scene.tracks, scene.count, self._allowed, ids, corners, sigmas)
        families = [self._families[book] for book in ids[0, :rows].tolist()]
        return Detections(families, ids[1, :rows], corners[:rows], sigmas[:rows])

    def _advance(self, scene: _Scene, seconds: float, picture: Raster) -> None:
        known, scratch = scene.count, (scene.work, scene.patch)
        scene.frame += 1
        follow(picture, seconds, scene.tracks, known, self._books, *scratch)
        planned = plan_search(
            picture, scene.frame, scene.tracks, known, scene.tiles, scene.memory, scene.queues, scene.regions
        )
        regions = scene.regions[:planned]
        found = find_candidates(picture, regions, scene.patch, scene.search_scratch, scene.candidates)
        candidates = scene.candidates[:found]
        while found:
            scene.count = identify(
                picture, candidates, scene.tracks, scene.count, self._books, self._codes, *scratch
            )
            if scene.count + SPARE_TRACKS <= len(scene.tracks):
                break
            scene.tracks = np.concatenate([scene.tracks, np.zeros_like(scene.tracks)], dtype=TRACK)
        known = merge(scene.tracks, known, scene.count)
        count = reacquire(picture, scene.frame, candidates, scene.tracks, known, self._books, *scratch)
        scene.count = merge(scene.tracks, known, count)


def warm_up() -> None:
    """Compiles every kernel, or loads it from the cache."""
    cells = np.pad(tag_cells("apriltag", 0), 1, constant_values=1)
    Tracker().update(np.kron(cells, np.full((4, 4), 255, np.uint8)).astype(np.uint8), 0.0)

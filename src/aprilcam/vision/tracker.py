"""Turns a camera's frames into named tags."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.artwork import tag_cells
from aprilcam.model.dictionaries import AUTO, Dictionary, parse_dictionary
from aprilcam.model.tags import DEFAULT_DICTIONARIES, FAMILIES, Detections, Family
from aprilcam.vision.catalogue import Election, catalogue_of, every_dictionary, is_negative
from aprilcam.vision.following import report
from aprilcam.vision.frame_timer import FrameTimer
from aprilcam.vision.interlacing import field_picture
from aprilcam.vision.merging import between_fields, joined, only, outermost, supplemented
from aprilcam.vision.scene import Scene
from aprilcam.vision.state import Bytes

INTERLACED_FRAMES = 30  # for how long after a comb was seen the fields are read as well

Dictionaries = Mapping[Family, str] | Sequence[str] | str
AllowedIds = Mapping[Family, Collection[int]]


class _Reader:
    """Follows the tags that are dark on light, or those that are light on dark."""

    def __init__(self, owners: Mapping[Dictionary, Family], allowed_ids: AllowedIds, auto: bool) -> None:
        self._catalogue = catalogue_of(tuple(owners), auto)
        self._families, self._names = list(owners.values()), list(map(str, owners))
        self._election = Election(self._catalogue) if auto else None
        self._meanings = self._catalogue.likeliest.copy()
        self._scenes: list[Scene] = []  # of the frame, then of its two fields
        self._interlaced_frames = 0
        # Other ids are still followed, which is cheaper than finding them again and again.
        for family, numbers in allowed_ids.items():
            of_family = np.array([owner == family for owner in self._families])[self._meanings["kind"]]
            self._meanings["allowed"][of_family] = np.isin(self._meanings["number"][of_family], list(numbers))

    def update(self, gray: Bytes, seconds: float) -> Detections:
        if not self._scenes or self._scenes[0].shape != gray.shape:
            self._scenes = [Scene(self._catalogue, *gray.shape)]
        found = self._read(self._scenes[0], gray, seconds)
        self._interlaced_frames = INTERLACED_FRAMES if self._scenes[0].combed else self._interlaced_frames - 1
        if self._interlaced_frames <= 0:
            del self._scenes[1:]
            return found
        fields = [field_picture(gray, parity) for parity in range(2)]
        if len(self._scenes) == 1:
            self._scenes += [Scene(self._catalogue, *field.shape) for field in fields]
        even, odd = (self._read(*pair, seconds) for pair in zip(self._scenes[1:], fields, strict=True))
        return supplemented(found, between_fields(even, odd))

    def _read(self, scene: Scene, gray: Bytes, seconds: float) -> Detections:
        scene.advance(gray, seconds)
        ids = np.empty((3, scene.count), np.int32)
        corners, sigmas = np.empty((scene.count, 4, 2)), np.empty(scene.count)
        arguments = scene.tracks, scene.count, scene.books, self._meanings, ids, corners, sigmas
        rows = report(*arguments)
        if self._election and self._election.settle(ids[2, :rows].tolist(), self._meanings):
            report(*arguments)
        kinds = ids[0, :rows].tolist()
        families, names = [self._families[kind] for kind in kinds], [self._names[kind] for kind in kinds]
        return Detections(families, ids[1, :rows], corners[:rows], sigmas[:rows], names)


def _owners(dictionaries: Dictionaries) -> dict[Dictionary, Family]:
    if dictionaries == AUTO:
        return {kind: kind.family for kind in every_dictionary()}
    if isinstance(dictionaries, Mapping):
        # A family that is given the other's usual dictionary takes it over.
        usual = {family: name for family, name in DEFAULT_DICTIONARIES.items() if family not in dictionaries}
        return {parse_dictionary(name): family for family, name in (*usual.items(), *dictionaries.items())}
    names = [dictionaries] if isinstance(dictionaries, str) else dictionaries
    return {kind: kind.family for kind in map(parse_dictionary, names)}


class Tracker:
    """Follows the tags of one camera. The first update, and any after a cut, searches the whole picture.

    `dictionaries` replaces the usual dictionary of a family, or lists all those to read, or is "auto".
    """

    def __init__(
        self, dictionaries: Dictionaries | None = None, allowed_ids: AllowedIds | None = None
    ) -> None:
        for family in (*(dictionaries if isinstance(dictionaries, Mapping) else ()), *(allowed_ids or {})):
            if family not in FAMILIES:
                raise InvalidArgument(f"no tag family {family!r}; there are: {listing(FAMILIES)}")
        owners, auto = _owners(dictionaries or {}), dictionaries == AUTO
        # Under "auto" a pattern's id is known only after the election.
        self._allowed_ids: AllowedIds
        early, self._allowed_ids = ({}, allowed_ids or {}) if auto else (allowed_ids or {}, {})
        groups = [{k: f for k, f in owners.items() if is_negative(k) == side} for side in (False, True)]
        self._readers = [_Reader(group, early, auto) for group in groups if group]
        self._timer = FrameTimer()

    def update(self, gray: Bytes, stamp_seconds: float) -> Detections:
        if gray.ndim != 2 or gray.dtype != np.uint8:
            raise InvalidArgument(
                f"expected a grey picture of uint8, not {gray.dtype} with shape {gray.shape}"
            )
        seconds = self._timer.seconds_since_last(stamp_seconds)
        if len(self._readers) == 1:
            return self._readers[0].update(gray, seconds)
        found = joined([reader.update(gray, seconds) for reader in self._readers])
        allowed = [number in self._allowed_ids.get(family, [number]) for family, number in found.ids]
        return only(found, [all(pair) for pair in zip(allowed, outermost(found), strict=True)])


def warm_up() -> None:
    """Compiles every kernel, or loads it from the cache."""
    cells = np.pad(tag_cells("apriltag", 0), 1, constant_values=1)
    Tracker().update(np.kron(cells, np.full((4, 4), 255, np.uint8)).astype(np.uint8), 0.0)

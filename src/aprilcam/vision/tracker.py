"""Turns a camera's frames into named tags."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.artwork import tag_cells
from aprilcam.model.dictionaries import AUTO, Dictionary, parse_dictionary
from aprilcam.model.tags import DEFAULT_DICTIONARIES, FAMILIES, Detections, Family
from aprilcam.vision.catalogue import Election, catalogue_of, every_dictionary, is_negative
from aprilcam.vision.following import report
from aprilcam.vision.frame_timer import FrameTimer
from aprilcam.vision.scene import Scene
from aprilcam.vision.state import Bytes

Dictionaries = Mapping[Family, str] | Sequence[str] | str
AllowedIds = Mapping[Family, Collection[int]]


class _Reader:
    """Follows the tags that are dark on light, or those that are light on dark."""

    def __init__(self, owners: Mapping[Dictionary, Family], allowed_ids: AllowedIds, auto: bool) -> None:
        self._catalogue = catalogue_of(tuple(owners))
        self._negative = is_negative(self._catalogue.kinds[0])
        self._families, self._names = list(owners.values()), list(map(str, owners))
        self._election = Election(self._catalogue) if auto else None
        self._meanings = self._catalogue.likeliest.copy()
        self._scene: Scene | None = None
        # Other ids are still followed, which is cheaper than finding them again and again.
        for family, numbers in allowed_ids.items():
            of_family = np.array([owner == family for owner in self._families])[self._meanings["kind"]]
            self._meanings["allowed"][of_family] = np.isin(self._meanings["number"][of_family], list(numbers))

    def update(self, gray: Bytes, seconds: float) -> Detections:
        if self._scene is None or self._scene.shape != gray.shape:
            self._scene = Scene(self._catalogue, *gray.shape)
        scene = self._scene
        scene.advance(~gray if self._negative else gray, seconds)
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


def _joined(parts: Sequence[Detections]) -> Detections:
    return Detections(
        [family for part in parts for family in part.families],
        np.concatenate([part.numbers for part in parts]),
        np.concatenate([part.corners for part in parts]),
        np.concatenate([part.sigmas for part in parts]),
        [name for part in parts for name in part.dictionaries],
    )


def _only(found: Detections, keep: Sequence[bool]) -> Detections:
    rows = np.flatnonzero(keep)
    return replace(
        found,
        families=list(compress(found.families, keep)),
        numbers=found.numbers[rows],
        corners=found.corners[rows],
        sigmas=found.sigmas[rows],
        dictionaries=list(compress(found.dictionaries, keep)),
    )


def _outermost(found: Detections) -> list[bool]:
    """Part of a tag can look like a smaller tag of the opposite colours."""
    outlines, centres = found.corners.astype(np.float32), found.centres
    areas = np.array([cv2.contourArea(outline) for outline in outlines])
    near = np.linalg.norm(centres[:, None] - centres, axis=2) < np.sqrt(areas)
    keep = [True] * len(found)
    for inner, outer in zip(*np.nonzero(near & (areas[:, None] < areas)), strict=True):
        keep[inner] &= cv2.pointPolygonTest(outlines[outer], centres[inner].tolist(), False) < 0
    return keep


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
        found = _joined([reader.update(gray, seconds) for reader in self._readers])
        allowed = [number in self._allowed_ids.get(family, [number]) for family, number in found.ids]
        return _only(found, [all(pair) for pair in zip(allowed, _outermost(found), strict=True)])


def warm_up() -> None:
    """Compiles every kernel, or loads it from the cache."""
    cells = np.pad(tag_cells("apriltag", 0), 1, constant_values=1)
    Tracker().update(np.kron(cells, np.full((4, 4), 255, np.uint8)).astype(np.uint8), 0.0)

"""Reads frames with the dictionaries that were asked for, and notices when other tags are in view."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from aprilcam.cameras.frames import Frame, Picture, Pixels
from aprilcam.cameras.tag_advice import beyond_dictionary, describe, tally
from aprilcam.model.dictionaries import AUTO, Dictionary, parse_dictionary
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Detections, Family, TagId
from aprilcam.vision import Tracker

_SAME_TAG_PX = 4.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 10.0, 300.0  # between searches for other kinds of tag


def _flipped(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels[:, ::-1])


def _as_filmed(name: str, turned_back: bool) -> str:
    kind = parse_dictionary(name)
    return str(replace(kind, mirrored=kind.mirrored != turned_back))


class TagReader:
    """`names` are those of `--dictionary`. They beat the camera's document, which beats the playfield's.

    No camera takes a mirrored picture, so none can be calibrated. With a playfield, such a picture is
    therefore turned back before it is read.
    """

    def __init__(
        self,
        names: Sequence[str],
        camera: CameraDocument,
        playfield: Playfield | None = None,
        robots: Collection[TagId] = (),
    ) -> None:
        self.auto = AUTO in names
        self._markers = set(playfield.markers if playfield else ())
        self._required = {tag for tag in self._markers if playfield and playfield.markers[tag].required}
        self.expected = self._markers | set(robots)
        stored = DEFAULT_DICTIONARIES | (playfield.dictionaries if playfield else {}) | camera.dictionaries
        named = [] if self.auto else list(dict.fromkeys(map(parse_dictionary, names)))
        self.dictionaries: dict[Family, list[Dictionary]] = {
            family: [kind for kind in named if kind.family == family] or [parse_dictionary(name)]
            for family, name in stored.items()
        }
        kinds = [kind for each in self.dictionaries.values() for kind in each]
        self._mirrored = bool(playfield) and not self.auto and any(kind.mirrored for kind in kinds)
        read = {
            family: [str(replace(kind, mirrored=False) if self._mirrored else kind) for kind in each]
            for family, each in self.dictionaries.items()
        }
        if self.auto:
            self._tracker = Tracker(AUTO, camera.allowed_ids)
        elif len(kinds) > len(read):
            self._tracker = Tracker([name for each in read.values() for name in each], camera.allowed_ids)
        else:
            # A default is left unnamed, so that the other family may take it over.
            own = {family: name for family, (name,) in read.items() if name != DEFAULT_DICTIONARIES[family]}
            self._tracker = Tracker(own, camera.allowed_ids)
        self._allowed_ids = camera.allowed_ids
        self.unreadable = "" if self.auto else beyond_dictionary(self.expected, self.dictionaries)
        self._others = ""
        self._never_read, self._has_read = set(self.expected), False
        self._searched_at, self._pause_s = -math.inf, _FIRST_PAUSE_S
        self._latest = Detections([], np.empty(0, np.int32), np.empty((0, 4, 2)), np.empty(0))

    def read(self, frame: Frame) -> tuple[Frame, Detections]:
        """Also gives the frame that the corners are in."""
        if frame.detections is not None:
            self._latest = frame.detections
            return frame, self._latest
        if self._mirrored:
            shown = frame.picture
            turned = Picture(lambda: _flipped(shown.gray), lambda: _flipped(shown.colour()))
            frame = replace(frame, picture=turned)
        self._latest = self._tracker.update(frame.gray, frame.stamp)
        return frame, self._latest

    @property
    def lacks_tags(self) -> bool:
        """In the frame last read."""
        return not len(self._latest) or not self.expected.issubset(self._latest.ids) or self.sees_mirrored

    @property
    def sees_mirrored(self) -> bool:
        """Whether markers were read, under `auto`, from a picture that has yet to be turned back."""
        read = len(self._markers.intersection(self._latest.ids))
        return self.auto and 2 * self._upright_markers(self._latest) < read

    @property
    def advice(self) -> str:
        """Why tags are lacking, as far as `look_for_others` could tell."""
        return (self._others or self.unreadable) if self.lacks_tags else ""

    def kinds_read(self) -> Counter[Dictionary]:
        return tally(self.names_as_filmed())

    def names_as_filmed(self) -> list[str]:
        """The dictionary of each tag last read, as it is in the camera's own picture."""
        return [_as_filmed(name, self._mirrored) for name in self._latest.dictionaries]

    def lacks_markers(self, seen: set[TagId]) -> bool:
        return not self._required <= seen

    def describe(self, found: Counter[Dictionary]) -> str:
        return describe(found, settled=not self._markers.isdisjoint(self._latest.ids))

    def search_is_due(self, now_s: float) -> bool:
        """Whether to call `look_for_others` on a live camera's latest frame; if so, it counts as called.

        A tag that has been read is of a known kind, wherever it is now. While the playfield can be read, a
        robot that has yet to appear is most likely on a shelf, so the searches for it grow rare.
        """
        self._never_read.difference_update(self._latest.ids)
        self._has_read |= bool(len(self._latest))
        stuck = not self._has_read or not self._required.isdisjoint(self._never_read) or self.sees_mirrored
        urgent = stuck or bool(self.advice)  # advice must not outlast its cause
        if not (urgent or self._never_read):
            return False
        if now_s < self._searched_at + (_FIRST_PAUSE_S if urgent else self._pause_s):
            return False
        self._searched_at = now_s
        self._pause_s = _FIRST_PAUSE_S if urgent else min(3 * self._pause_s, _LONGEST_PAUSE_S)
        return True

    def look_for_others(self, gray: Pixels) -> None:
        """In the frame last read. It takes many frames' time, and may run on another thread."""
        read, mirrored = self._latest, self._mirrored
        found = Tracker(AUTO).update(gray, 0.0)
        if self._markers and 2 * self._upright_markers(found) < len(self._markers):
            turned = Tracker(AUTO).update(_flipped(gray), 0.0)
            if self._upright_markers(turned) > self._upright_markers(found):
                found, mirrored = turned, not mirrored
        if self.auto:
            self._mirrored = mirrored
            return
        unread = [
            (tag, name)
            for tag, name, centre in zip(found.ids, found.dictionaries, found.centres, strict=True)
            if tag.number in self._allowed_ids.get(tag.family, [tag.number])
            if mirrored != self._mirrored
            or not (np.abs(read.centres - centre).max(axis=1) < _SAME_TAG_PX).any()
        ]
        kinds = tally(_as_filmed(name, mirrored) for _, name in unread)
        # One search may find a faint tag that another missed, which is no matter of dictionaries.
        kinds = Counter({kind: count for kind, count in kinds.items() if not self._reads(kind)})
        lacking = {tag.number for tag in self.expected.difference(read.ids)}
        wanted = not len(read) or any(tag.number in lacking for tag, _ in unread)
        settled = bool(self._upright_markers(found))
        self._others = f"in view but not read, {describe(kinds, settled)}" if kinds and wanted else ""

    def _reads(self, kind: Dictionary) -> bool:
        own = self.dictionaries[kind.family]
        return any(tally([str(kind), str(each)]).keys() == {each} for each in own)

    def _upright_markers(self, found: Detections) -> int:
        named = zip(found.ids, found.dictionaries, strict=True)
        return len(self._markers & {tag for tag, name in named if not parse_dictionary(name).mirrored})

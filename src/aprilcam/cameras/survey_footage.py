"""Recordings as footage for a survey."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from aprilcam.calibration.survey.footage import Footage
from aprilcam.cameras.frames import Frame
from aprilcam.cameras.recording import Recording
from aprilcam.cameras.tag_advice import storable, tally
from aprilcam.cameras.tag_reader import TagReader
from aprilcam.errors import UnreadableSource
from aprilcam.geometry.lens import Lens
from aprilcam.model.dictionaries import AUTO, parse_dictionary
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Detections, Family
from aprilcam.vision import Tracker

_GLIMPSE = 0.1  # of the frames with tags: a dictionary that is seen in fewer was only passing by

Play = Callable[[Recording], Iterable[Frame]]


def read_footage(
    recordings: Sequence[Recording], names: Sequence[str], lens: Lens | None, play: Play = Recording.ahead
) -> tuple[list[Footage], dict[Family, str]]:
    """Also gives the dictionaries that the playfield must name: of each family, that of the most tags."""
    camera = CameraDocument(name="recording")
    footage = [_read(each, TagReader(names or [AUTO], camera), lens, play) for each in recordings]
    frames = [seen for each in footage for _, seen in each.frames]
    tags = {pair for seen in frames for pair in zip(seen.dictionaries, seen.numbers.tolist(), strict=True)}
    shown = Counter(name for seen in frames for name in set(seen.dictionaries))
    lasting = {name for name, count in shown.items() if count > _GLIMPSE * max(shown.values())}
    chosen = storable(tally(name for name, _ in sorted(tags) if name in lasting))
    own = {family: name for family, name in chosen.items() if name != DEFAULT_DICTIONARIES[family]}
    if any(parse_dictionary(name).mirrored for name in own.values()):
        # A reader that has a playfield turns a mirrored picture back, as it will be when tracking.
        surface = {"width_cm": 1, "height_cm": 1}
        field = Playfield.parse({"name": "survey", "playfield": surface, "dictionaries": own})
        return [_read(each, TagReader([], camera, field), lens, play) for each in recordings], own
    kept = {name for name, _ in tags if any(_holds(each, name) for each in chosen.values())}
    return [
        replace(each, frames=[(at, _only(seen, kept)) for at, seen in each.frames]) for each in footage
    ], own


def _holds(dictionary: str, name: str) -> bool:
    return tally([dictionary, name]) == Counter({parse_dictionary(dictionary): 2})


def _only(seen: Detections, dictionaries: set[str]) -> Detections:
    rows = [row for row, name in enumerate(seen.dictionaries) if name in dictionaries]
    return Detections(
        [seen.families[row] for row in rows], seen.numbers[rows], seen.corners[rows], seen.sigmas[rows]
    )


def _read(recording: Recording, reader: TagReader, lens: Lens | None, play: Play) -> Footage:
    frames, sizes = [], set()
    for frame in play(recording):
        frames.append((frame.stamp, reader.read(frame)[1]))
        sizes.add((frame.gray.shape[1], frame.gray.shape[0]))
    if len(sizes) > 1:
        raise UnreadableSource(
            f"{recording.path}: its pictures differ in size; give each size as a source of its own"
        )
    return Footage(str(recording.path), sizes.pop(), lens, frames)


def unread_dictionaries(picture: bytes, read: Sequence[str]) -> list[str]:
    """For each family, the dictionary of the most tags in an encoded picture, unless it is being read."""
    found = Tracker(AUTO).update(np.asarray(Image.open(BytesIO(picture)).convert("L")), 0.0)
    commonest = storable(tally(found.dictionaries)).values()
    # A camera that reads mirrored tags serves its picture already turned back.
    upright = [str(replace(parse_dictionary(name), mirrored=False)) for name in read]
    return [name for name in commonest if not any(_holds(each, name) for each in upright)]

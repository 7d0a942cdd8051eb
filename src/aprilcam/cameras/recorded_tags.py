"""The tags in each frame of a recording, and what to say of their dictionaries."""

from collections.abc import Callable, Iterable, Iterator

from aprilcam.cameras.frames import Frame
from aprilcam.cameras.tag_advice import tally
from aprilcam.cameras.tag_reader import TagReader
from aprilcam.errors import NotCalibrated
from aprilcam.model.tags import Detections, TagId


def read_recording(
    reader: TagReader, frames: Iterable[Frame], tell: Callable[[str], None]
) -> Iterator[tuple[Frame, Detections]]:
    """Raises if the playfield's markers are of a dictionary that is not being read."""
    kinds: dict[tuple[str, int], None] = {}
    seen: set[TagId] = set()
    advice, search_at = "", 0
    for index, filmed in enumerate(frames):
        frame, found = reader.read(filmed)
        seen.update(found.ids)
        if index >= search_at and not advice and (not seen or reader.expected - seen or reader.sees_mirrored):
            search_at = 4 * index + 8  # so that searches cost little however long the recording is
            reader.look_for_others(frame.gray)
            if reader.auto:
                frame, found = reader.read(filmed)  # the search may have shown that it is mirrored
            advice = reader.advice
            if advice and reader.lacks_markers(seen):
                raise NotCalibrated(f"cannot calibrate: {advice}")
        if reader.auto:
            kinds.update(dict.fromkeys(zip(reader.names_as_filmed(), found.numbers.tolist(), strict=True)))
        yield frame, found
    if kinds:
        tell(reader.describe(tally(name for name, _ in kinds)))
    if problem := "; ".join(filter(None, ["" if seen else "no tags found", advice])):
        tell(problem)

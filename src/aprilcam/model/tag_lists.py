"""Lists of tags, and distances between them, as people type them."""

import math
import re
from typing import NamedTuple

from aprilcam.errors import InvalidArgument
from aprilcam.model.tags import Family, TagId

MAX_LISTED = 5000
_ITEM = re.compile(r"(?:(aruco|apriltag)[:_]?)?(\d{1,5})(?:-(\d{1,5}))?")
_DISTANCE_EXAMPLE = "write it like aruco:1,aruco:5=161.2, in centimetres"


class Distance(NamedTuple):
    """Between the centres of two markers."""

    first: TagId
    second: TagId
    length_cm: float


def parse_tags(text: str, family: Family | None = None) -> list[TagId]:
    """`aruco:1-8,12,apriltag:1`, in the order given. A family holds until the next is named."""
    tidy = re.sub(r"\s*([:-])\s*", r"\1", text.lower().replace("\N{EN DASH}", "-"))
    tags: dict[TagId, None] = {}
    for part in re.sub(r"(aruco|apriltag)\s+", r"\1:", tidy).replace(",", " ").split() or [text]:
        match = _ITEM.fullmatch(part)
        if match and match[1]:
            family = "aruco" if match[1] == "aruco" else "apriltag"
        if not (match and family):
            raise InvalidArgument(f"{part!r:.40} names no tag; write tags like aruco:1-8,apriltag:1")
        first, last = int(match[2]), int(match[3] or match[2])
        if last < first:
            raise InvalidArgument(f"the range {part} runs backwards; write {last}-{first}")
        tags |= dict.fromkeys(TagId(family, number) for number in range(first, last + 1))
        if len(tags) > MAX_LISTED:
            raise InvalidArgument(f"a list holds at most {MAX_LISTED} tags")
    return list(tags)


def parse_distance(text: str) -> Distance:
    pair, _, length = text.partition("=")
    try:
        length_cm = float(length.strip().removesuffix("cm"))
    except ValueError:
        raise InvalidArgument(f"{text!r:.80} is not a distance; {_DISTANCE_EXAMPLE}") from None
    tags = parse_tags(pair)
    if len(tags) != 2 or not 0 < length_cm < math.inf:
        raise InvalidArgument(
            f"a distance needs two different markers and a length above 0; {_DISTANCE_EXAMPLE}"
        )
    return Distance(tags[0], tags[1], length_cm)

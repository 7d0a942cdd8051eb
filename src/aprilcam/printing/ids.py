"""Lists of tag ids as people type them."""

import re

from aprilcam.errors import InvalidArgument

_ID_OR_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_DASH = re.compile(r"\s*[-\N{EN DASH}]\s*")


def parse_ids(text: str, count: int, dictionary: str) -> list[int]:
    """`3-5,300` in the order given, each once: two copies of a tag on one table cannot be told apart."""
    ids: dict[int, None] = {}
    for part in _DASH.sub("-", text).replace(",", " ").split() or [text]:
        match = _ID_OR_RANGE.fullmatch(part)
        if not match:
            raise InvalidArgument(f"{part!r:.40} is not a tag id or a range; write ids like 3-5,300")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise InvalidArgument(f"the range {part} runs backwards; write {last}-{first}")
        if last >= count:
            raise InvalidArgument(f"the dictionary {dictionary} has ids 0 to {count - 1}, not {last}")
        ids.update(dict.fromkeys(range(first, last + 1)))
    return list(ids)

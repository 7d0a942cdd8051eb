"""What to tell a user whose tags are not of the dictionaries that are being read."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from aprilcam.errors import listing
from aprilcam.model.dictionaries import CODE_NAMES, Dictionary, parse_dictionary
from aprilcam.model.tags import Family, TagId

_AMBIGUOUS = (
    "; a mirrored aruco_original tag reads as another valid id, so if the picture is mirrored, "
    "name aruco_original:mirrored"
)


def _series(kind: Dictionary) -> tuple[object, ...]:
    """4x4_50 is the start of 4x4_100, and so on."""
    return kind.codes[:3] if kind.codes[1] == "x" else kind.codes, kind.inverted, kind.mirrored, kind.border2


def tally(names: Iterable[str]) -> Counter[Dictionary]:
    """Tags by dictionary. A series is counted under the largest that any of its tags needs."""
    kinds = list(map(parse_dictionary, names))
    largest = {_series(kind): kind for kind in sorted(kinds, key=lambda kind: kind.size)}
    return Counter(largest[_series(kind)] for kind in kinds)


def storable(found: Counter[Dictionary]) -> dict[Family, str]:
    """The commonest of each family, as a document's `dictionaries`."""
    return {kind.family: str(kind) for kind, _ in reversed(found.most_common())}


def describe(found: Counter[Dictionary], settled: bool = False) -> str:
    """`settled` says that a playfield has shown which way round the picture is."""
    counts = " and ".join(f"{count} tag{'s' * (count != 1)} of {kind}" for kind, count in found.most_common())
    options = " ".join(f"--dictionary {kind}" for kind, _ in found.most_common())
    ambiguous = not settled and any(kind.mirror_ambiguous and not kind.mirrored for kind in found)
    return (
        f'{counts}: pass `{options}`, or put `"dictionaries": {json.dumps(storable(found))}` in the playfield'
        + _AMBIGUOUS * ambiguous
    )


def beyond_dictionary(tags: Collection[TagId], read: Mapping[Family, Sequence[Dictionary]]) -> str:
    """Empty if the dictionaries that are read hold every one of the tags."""
    for family, kinds in read.items():
        kind = max(kinds, key=lambda kind: kind.size)
        if beyond := [tag.number for tag in tags if tag.family == family and tag.number >= kind.size]:
            others = (replace(kind, codes=name) for name in CODE_NAMES)
            larger = [one for one in others if _series(one) == _series(kind) and one.size > max(beyond)]
            fix = f"`--dictionary {larger[0]}`" if larger else "their own `--dictionary`"
            return (
                f"{kind} has ids 0 to {kind.size - 1}, so it cannot hold {family} {listing(beyond):.200}: "
                f"pass {fix}, or name it under `dictionaries` in the playfield"
            )
    return ""

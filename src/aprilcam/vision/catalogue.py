"""Every pattern that a tracker looks for, and which tags each one may be.

Kernels know only patterns: a dark square on a light ground, with cells inside it or round it. A mirrored tag
is another pattern, and a white-on-black tag is a pattern in the picture's negative. Dictionaries of one
layout share a book, in which a pattern that several of them hold appears once.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from aprilcam.model.artwork import Cells, dictionary_cells
from aprilcam.model.dictionaries import CODE_NAMES, STANDARD, Dictionary
from aprilcam.vision.codebook import build_codebook
from aprilcam.vision.state import Integers, Records

# What a pattern is taken for. The tag's front-left corner is the pattern's corner `first`, and the rest
# follow clockwise if `step` is 1. `kind` indexes the catalogue's dictionaries.
MEANING = np.dtype([(name, "i4") for name in ("pattern", "kind", "number", "first", "step", "allowed")])

VOTE_MEMORY = 200  # patterns


def every_dictionary() -> list[Dictionary]:
    """The likeliest first: unmirrored before mirrored of the same size, small before large."""
    forms = list(product((False, True), repeat=3))
    kinds = [Dictionary(codes, *form) for codes in CODE_NAMES for form in forms]
    kinds = [kind for kind in kinds if not (kind.codes == STANDARD and kind.border2)]
    return sorted(
        kinds, key=lambda kind: (kind.size + 100 * (kind.codes == "16h5")) * (1 + 7 * kind.mirrored)
    )


def is_negative(kind: Dictionary) -> bool:
    """Whether its square is light on dark."""
    return kind.inverted != (kind.codes == STANDARD)


def _patterns(kind: Dictionary) -> Cells:
    return dictionary_cells(str(Dictionary(kind.codes, kind.codes == STANDARD, kind.mirrored, kind.border2)))


def _keys(cells: Cells) -> tuple[Integers, Integers]:
    """For each tag, the first tag that looks the same, and the quarter turns between them."""
    free = cells.min(axis=0) != cells.max(axis=0)
    free |= np.rot90(free) | np.rot90(free, 2) | np.rot90(free, 3)
    weights = 1 << np.arange(free.sum(), dtype=np.int64)
    keys = np.array([np.rot90(cells, turn, axes=(1, 2))[:, free] @ weights for turn in range(4)])
    _, firsts, groups = np.unique(keys.min(axis=0), return_index=True, return_inverse=True)
    return firsts[groups].astype(np.int32), (keys == keys[0, firsts[groups]]).argmax(axis=0)


def _caution(kind: Dictionary) -> float:
    """A key's letter has a wide black border, and printed symbols are mostly dark on light.

    The keys round a key can pass for the cells outside a standard tag's square.
    """
    layout = 2.2 if kind.border2 else 1.8 if kind.codes == STANDARD else 1.0
    return 1.05 * layout * (1.25 if is_negative(kind) else 1.0)


class Catalogue:
    """Of dictionaries that are all dark on light, or all light on dark. Earlier ones win a shared pattern."""

    def __init__(self, kinds: Sequence[Dictionary], auto: bool) -> None:
        self.kinds, self.negative = kinds, is_negative(kinds[0])
        layouts = defaultdict[tuple[int, bool], list[int]](list)
        for index, kind in enumerate(kinds):
            layouts[kind.cells_across, kind.border2].append(index)
        books, meanings, likeliest, start = [], [], [], 0
        for (across, _), members in layouts.items():
            cells = np.concatenate([_patterns(kinds[index]) for index in members])
            twins, turns = _keys(cells)
            distinct, patterns = np.unique(twins, return_inverse=True)
            rows = np.zeros(len(cells), MEANING)
            rows["pattern"], rows["allowed"] = start + patterns, 1
            rows["kind"] = np.repeat(members, [kinds[index].size for index in members])
            rows["number"] = np.concatenate([np.arange(kinds[index].size) for index in members])
            mirrored = np.array([kind.mirrored for kind in kinds])[rows["kind"]]
            rows["first"], rows["step"] = (mirrored - turns) % 4, np.where(mirrored, 3, 1)
            books.append((cells[distinct], across))
            meanings.append(rows)
            likeliest.append(rows[distinct])
            start += len(distinct)
        self.books, self.codes = build_codebook(books, self.negative)
        self.books["caution"] = [_caution(kinds[members[0]]) if auto else 1.0 for members in layouts.values()]
        self.likeliest: Records = np.concatenate(likeliest)
        everything = np.concatenate(meanings)
        self._meanings = everything[np.argsort(everything["pattern"], kind="stable")]
        self._starts = np.searchsorted(self._meanings["pattern"], np.arange(start + 1))

    def meanings_of(self, pattern: int) -> Records:
        return self._meanings[self._starts[pattern] : self._starts[pattern + 1]]


@lru_cache(maxsize=16)
def catalogue_of(kinds: tuple[Dictionary, ...], auto: bool) -> Catalogue:
    return Catalogue(kinds, auto)


class Election:
    """Settles a pattern that several dictionaries hold, by the other tags that this camera has shown."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._seen: dict[int, Records] = {}

    def _series(self, meaning: Records) -> tuple[str, bool, bool]:
        """4x4_50 is the start of 4x4_1000, so they vote together."""
        kind = self._catalogue.kinds[meaning["kind"]]
        return kind.codes.split("_")[0] if "x" in kind.codes else kind.codes, kind.border2, kind.mirrored

    def settle(self, patterns: Sequence[int], meanings: Records) -> bool:
        """Updates `meanings`, which has a row for each pattern, if a new pattern is in view; says if so."""
        if self._seen.keys() >= set(patterns):
            return False
        if len(self._seen) > VOTE_MEMORY:
            self._seen.clear()
        self._seen.update({pattern: self._catalogue.meanings_of(pattern) for pattern in patterns})
        series = [set(map(self._series, options)) for options in self._seen.values()]
        votes = Counter(name for names in series for name in names)
        mirrors = Counter(mirrored for names in series for mirrored in {name[2] for name in names})
        for pattern, options in self._seen.items():
            scores = [(votes[name], mirrors[name[2]]) for name in map(self._series, options)]
            meanings[pattern] = options[scores.index(max(scores))]
        return True

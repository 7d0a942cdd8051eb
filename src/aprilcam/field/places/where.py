"""From a phrase to the features that a person would point at."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

from rapidfuzz import process
from rapidfuzz.distance import OSA

from aprilcam.field.annotations.colors import rgba
from aprilcam.field.places import words
from aprilcam.field.places.features import features_of
from aprilcam.field.places.records import Feature
from aprilcam.model.documents.playfield import Playfield

EXACT, ROUGH = 2, 1
_KIND_WORDS = {"april_tag": ["apriltag", "tag"], "aruco_tag": ["aruco", "tag"]}
_GENERAL = {
    *words.KINDS, *words.COMPASS, *words.SIZES, *words.COMMON_COLORS, *words.SYNONYMS, *words.NEGATIONS,
    "corner",
}  # fmt: skip

Traits = dict[str, int]  # how well each word describes one feature


@dataclass
class _Query:
    # Words of one group are alternatives ("red and blue dots"); every group must hold.
    groups: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    excluded: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    plural: bool = False

    @property
    def understood(self) -> bool:
        """An unknown word ("blue triangle") fails the query, unless the other words identify a feature."""
        return not self.unknown or len(self.groups) > 1 or any(":" in group for group in self.groups)

    def score(self, traits: Traits) -> int:
        fits = [max(traits.get(word, 0) for word in group) for group in self.groups.values()]
        refused = any(traits.get(word) == EXACT for word in self.excluded)
        return 0 if refused or 0 in fits else sum(fits)


def where(playfield: Playfield, phrase: str) -> list[Feature]:
    features = features_of(playfield)
    literal = phrase.strip().casefold()
    named = [feature for feature in features if literal in (feature.slug.casefold(), feature.name.casefold())]
    if named and literal not in _GENERAL:
        return named
    described = [(feature, _traits(feature, playfield)) for feature in features]
    query = _parse(phrase, {word for _, traits in described for word in traits})
    scored = [(query.score(traits), feature) for feature, traits in described if query.understood]
    best = max((score for score, _ in scored), default=0)
    matches = [(score, feature) for score, feature in scored if score and (query.plural or score == best)]
    spoken = set(words.joined(words.split(phrase)))

    def rank(match: tuple[int, Feature]) -> tuple[float, ...]:
        score, feature = match
        outward = math.hypot(feature.position.x, feature.position.y) if "corner" in query.groups else 0
        return -score, not spoken.issuperset(words.joined(words.split(feature.name))), -outward

    return [feature for _, feature in sorted(matches, key=rank)]


def _traits(feature: Feature, playfield: Playfield) -> Traits:
    traits: Traits = {}
    declared = {"color": feature.color, "compass": feature.cardinal, "number": feature.id is not None}
    for word in words.joined(words.split(feature.slug)) + words.joined(words.split(feature.name)):
        # A slug may name an old colour, so declared fields outrank it.
        traits[word] = ROUGH if declared.get(_group(word)) else EXACT
        if word.isdecimal() and feature.id is not None:
            del traits[word]
    compass = words.joined(words.split(feature.cardinal or "")) or [_compass_word(feature, playfield)]
    rough = [side for side in ("north", "south", "east", "west") for word in compass if side in word]
    exact = [*_KIND_WORDS.get(feature.kind, [feature.kind]), *compass]
    exact += words.joined(words.split(f"{feature.color or ''} {feature.size or ''}"))
    exact += ["corner"] if len(rough) == 2 else []
    exact += [] if feature.id is None else [str(feature.id)]
    rough += filter(None, [words.common_color(feature.color or "")])
    return dict.fromkeys(rough, ROUGH) | traits | dict.fromkeys(exact, EXACT)


def _compass_word(feature: Feature, playfield: Playfield) -> str:
    across, up = feature.position.x / playfield.width_cm, feature.position.y / playfield.height_cm
    north_south = "north" if up > 1 / 8 else "south" if up < -1 / 8 else ""
    east_west = "east" if across > 1 / 8 else "west" if across < -1 / 8 else ""
    return north_south + east_west or "center"


def _group(word: str) -> str:
    for group, members in (("kind", words.KINDS), ("compass", words.COMPASS), ("size", words.SIZES)):
        if word in members:
            return group
    if word.isdecimal():
        return "number"
    return "corner" if word == "corner" else "color" if rgba(word) else f"name:{word}"


def _parse(phrase: str, on_field: set[str]) -> _Query:
    query = _Query()
    known = _GENERAL | on_field | words.FILLER | set(words.NUMBERS)
    spelled = []
    for given in words.split(phrase):
        for part in [given] if given in known else re.findall(r"\d+|\D+", given):
            word, plural = _corrected(part, known)
            query.plural |= plural or word in ("all", "every")
            spelled.append(word)
    spelled = words.joined(spelled)
    negated = False
    for index, word in enumerate(spelled):
        after_noun = index > 0 and (spelled[index - 1] in ("id", "number") or _is_noun(spelled[index - 1]))
        if word in words.NUMBERS and word not in on_field and (word != "one" or after_noun):
            word = str(words.NUMBERS.index(word))
        if word in words.NEGATIONS:
            negated = True
        elif word in words.FILLER and not (word in on_field and after_noun and index == len(spelled) - 1):
            continue
        elif word not in known and _group(word).startswith("name:"):
            query.unknown.append(word)
        elif negated:
            query.excluded.append(word)
            negated = False
        else:
            query.groups[_group(word)].append(word)
    return query


def _is_noun(word: str) -> bool:
    return word not in words.FILLER and _group(word).startswith(("kind", "name:"))


def _corrected(word: str, known: set[str]) -> tuple[str, bool]:
    """The known word that was meant, and whether it was a plural."""
    if word in known or rgba(word):
        return word, False
    if word.isdecimal():
        return str(int(word)), False
    stems = [word.removesuffix(ending) for ending in ("s", "es") if word.endswith(ending)]
    for stem in stems:
        if stem in known:
            return stem, True
    # Among short words one changed letter makes another word, so only slips of order or length count.
    choices = sorted(
        (other for other in known if len(other) > 2), key=lambda other: (other in words.FILLER, other)
    )
    for attempt in (word, *stems):
        cutoff = 2 if len(attempt) > 6 else 1
        for other, _, _ in process.extract(attempt, choices, scorer=OSA.distance, score_cutoff=cutoff):
            if len(attempt) > 4 or len(other) != len(attempt) or sorted(other) == sorted(attempt):
                return (other, attempt != word) if len(attempt) > 2 else (word, False)
    return word, False

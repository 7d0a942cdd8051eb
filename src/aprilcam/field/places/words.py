"""The words that people use for things on a playfield, each reduced to one spelling."""

import colorsys
import re

from aprilcam.field.annotations.colors import rgba
from aprilcam.model.text import without_accents

KINDS = {"dot", "rectangle", "apriltag", "aruco", "tag"}
COMPASS = {"north", "south", "east", "west", "northeast", "northwest", "southeast", "southwest", "center"}
SIZES = {"large", "medium", "small"}
NEGATIONS = {"not", "except", "non", "isnt", "arent"}
COMMON_COLORS = {
    "red", "orange", "yellow", "green", "cyan", "blue", "purple", "magenta", "pink", "brown", "black",
    "white", "gray", "violet",
}  # fmt: skip
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]

_SPELLINGS = {
    "dot": "spot circle disc disk blob",
    "rectangle": "rect square box block patch",
    "apriltag": "april",
    "tag": "marker fiducial",
    "north": "top upper northern northernmost topmost",
    "south": "bottom lower southern southernmost",
    "east": "right eastern easternmost rightmost",
    "west": "left western westernmost leftmost",
    "northeast": "ne northeastern",
    "northwest": "nw northwestern",
    "southeast": "se southeastern",
    "southwest": "sw southwestern",
    "center": "centre central middle origin",
    "large": "big bigger larger biggest largest",
    "small": "little tiny smaller smallest",
    "gray": "grey",
}
SYNONYMS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}
_FILLER = """a all an and any are at can color colored colour coloured could do does drive each every
    feature field find for get give go hand i id in is it its list locate located location look looking me
    move my near no number of on one or our playfield please position s show side table tell that the there
    these thing this those to us want we what whats where wheres which with would you edge"""
FILLER = set(_FILLER.split())
_HUES = [(15, "red"), (45, "orange"), (70, "yellow"), (165, "green"), (195, "cyan"), (260, "blue"),
         (290, "purple"), (335, "magenta"), (361, "red")]  # fmt: skip


def split(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", without_accents(text).casefold().replace("'", "").replace("\u2019", ""))


def joined(words: list[str]) -> list[str]:
    """Standard spellings, with `north west` and `april tag` each made one word."""
    result: list[str] = []
    for given in words:
        word = SYNONYMS.get(given, given)
        last = result[-1] if result else ""
        pair = next((both for both in (last + word, word + last) if both in COMPASS), None) if last else None
        if pair:
            result[-1] = pair
        elif not (word == "tag" and last in ("apriltag", "aruco")):
            result.append(word)
    return result


def common_color(css: str) -> str | None:
    """What a person would call `navy` or `#1e90ff`."""
    parts = rgba(css) or rgba("".join(split(css)))
    if parts is None:
        return None
    hue, saturation, value = colorsys.rgb_to_hsv(*parts[:3])
    if value < 0.2 or saturation < 0.2:
        return "black" if value < 0.2 else "white" if value > 0.85 else "gray"
    return next(name for limit, name in _HUES if hue * 360 < limit)

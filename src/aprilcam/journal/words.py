"""The words that an event is found by, and the words of a question.

Terms that start with 0 are made up here, so that a robot's number is never taken for a distance or a time.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

EVERYTHING = "0all"
MAX_QUERY_WORDS = 8

_WORD = re.compile(r"[^\W_]+")
_TAG = re.compile(r"(apriltag|aruco)_(\d+)")
_ASKED_ROBOT = re.compile(r"\b(robot|bot|tag|marker|april\s?tag|aruco)[\s_#-]*(?:number\s*|id\s*)?0*(\d+)\b")
_NAMES = ("robot", "other", "marker", "zone", "gate", "path", "layer", "camera", "id", "index")
_FILLER = frozenset(
    _WORD.findall(
        "a about after an and any are at before between by clip clips cm did do does find for from had "
        "happen happened has have how in into is it its just last latest me moment of on recent robot robots "
        "s show that the there this time to video was were what when where which while who why with"
    )
)
_SYNONYMS = {
    "near_miss": "almost nearly close call collide collision crash bump hit",
    "collision": "collide crash bump hit contact",
    "gate_crossed": "line passed",
    "stall": "stuck blocked jammed wall",
    "tag_lost": "lose hidden covered disappeared vanished",
    "tag_appeared": "found seen",
    "path_departed": "off wandered missed goal",
    "path_completed": "finished goal success",
    "waypoint_reached": "arrived goal",
    "zone_left": "leave exit",
    "drive_started": "moved began",
    "drive_ended": "stopped",
}


class Query(NamedTuple):
    robots: list[str]  # every hit must be about all of these
    words: list[str]


def exact_term(field: str, value: str) -> str:
    """It ends in a digit, which keeps the stemmer off it."""
    return f"0{field}{''.join(_WORD.findall(value.lower()))}0"


def words_of(kind: str, payload: Mapping[str, Any]) -> str:
    prose = f"{kind} {_SYNONYMS.get(kind, '')} {payload.get('label', '')} {payload.get('why_line', '')}"
    words = {word for word in _WORD.findall(prose.lower()) if not word.isdigit()} - _FILLER
    words |= {EVERYTHING, exact_term("kind", kind)}
    words.update(_WORD.findall(" ".join(str(payload[key]) for key in _NAMES if payload.get(key)).lower()))
    words.update(
        exact_term("drive", payload[key]) for key in ("drive_id", "other_drive_id") if payload.get(key)
    )
    for name in (*(payload.get(key) for key in ("robot", "other", "marker")), *payload.get("tags", ())):
        if isinstance(name, str) and (number := re.search(r"\d+$", name)):
            if name != payload.get("marker"):
                words.add(f"0robot{int(number[0])}")
            if tag := _TAG.fullmatch(name):
                words |= {f"0tag{tag[2]}", f"0{tag[1]}{tag[2]}"}
    return " ".join(sorted(words))


def parse_query(text: str) -> Query:
    text = text.lower()
    prefixes = {"bot": "robot", "marker": "tag"}
    robots = [
        f"0{prefixes.get(kind, ''.join(kind.split()))}{number}" for kind, number in _ASKED_ROBOT.findall(text)
    ]
    words = [word for word in _WORD.findall(_ASKED_ROBOT.sub(" ", text)) if word not in _FILLER]
    return Query(robots[:MAX_QUERY_WORDS], list(dict.fromkeys(words))[:MAX_QUERY_WORDS])

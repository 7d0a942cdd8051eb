"""Where clips lie and what lies beside them."""

import json
from pathlib import Path
from typing import Any

from aprilcam.journal.entries import notability
from aprilcam.model.paths import state_dir

FORMAT_VERSION = 1
_EVENTS_NAMED = 2
SIDECARS = ("chapters", "buttons", "poses")


def clips_dir() -> Path:
    return state_dir() / "clips"


def sidecar(clip: Path, kind: str) -> Path:
    return clip.with_suffix(f".{kind}.json")


def read_chapters(clip: Path) -> dict[str, Any] | None:
    """None for a video that is not one of ours, or whose chapters are gone or damaged."""
    try:
        chapters = json.loads(sidecar(clip, "chapters").read_bytes())
        if chapters["format"] != FORMAT_VERSION:
            return None
        return {**chapters, "clip": clip.name, "label": _label(chapters["chapters"])}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _label(chapters: list[dict[str, Any]]) -> str:
    """What is in a clip: its most notable events, or else the robots in view."""
    events = [chapter for chapter in chapters if chapter["kind"] != "clip"]
    if not events:
        robots = [name for chapter in chapters for name in chapter["payload"].get("tags", ())]
        seen = ", ".join(robots) if len(robots) <= 4 else f"{len(robots)} robots"
        return f"{seen or 'no robot'} in view, and no event"
    named = sorted(events, key=lambda chapter: -notability(chapter["kind"]))[:_EVENTS_NAMED]
    more = [f"{len(events) - len(named)} more"] * (len(events) > len(named))
    return "; ".join([chapter["label"] for chapter in named] + more)


def list_clips(folder: Path) -> list[dict[str, Any]]:
    """The chapters file of each clip, newest first."""
    return [found for clip in sorted(folder.glob("*.mp4"), reverse=True) if (found := read_chapters(clip))]

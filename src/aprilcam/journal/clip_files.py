"""Where clips lie and what lies beside them."""

import json
from pathlib import Path
from typing import Any

from aprilcam.model.paths import state_dir

FORMAT_VERSION = 1
SIDECARS = ("chapters", "buttons", "poses")


def clips_dir() -> Path:
    return state_dir() / "clips"


def sidecar(clip: Path, kind: str) -> Path:
    return clip.with_suffix(f".{kind}.json")


def read_chapters(clip: Path) -> dict[str, Any] | None:
    """None for a video that is not one of ours, or whose chapters are gone or damaged."""
    try:
        chapters = json.loads(sidecar(clip, "chapters").read_bytes())
        return chapters | {"clip": clip.name} if chapters["format"] == FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def list_clips(folder: Path) -> list[dict[str, Any]]:
    """The chapters file of each clip, newest first."""
    return [found for clip in sorted(folder.glob("*.mp4"), reverse=True) if (found := read_chapters(clip))]

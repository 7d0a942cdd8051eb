"""Changes that the field announces, worded for the timeline, with bursts merged."""

from dataclasses import dataclass, field, replace
from typing import Any

from aprilcam.journal.entries import Entry, one_line

MERGE_S = 1.0


def _label(kind: str, payload: dict[str, Any]) -> str:
    if kind == "annotation_changed":
        what = " ".join(str(payload[key]) for key in ("shape", "id") if payload.get(key)) or "annotations"
        layer = f" in layer {payload['layer']}" if payload.get("layer") else ""
        return f"{what} {payload.get('action', 'changed')}{layer}"
    subject = next(
        (payload[key] for key in ("camera", "playfield", "robot", "tag") if payload.get(key)), None
    )
    cause = payload.get("detail") or payload.get("reason") or payload.get("action")
    return kind.replace("_", " ") + (f": {subject}" if subject else "") + (f" ({cause})" if cause else "")


@dataclass
class _Burst:
    until: float
    held: list[Entry] = field(default_factory=list)


class Notices:
    """An agent that redraws at every frame makes one event a second, with a count of the changes."""

    def __init__(self) -> None:
        self._bursts: dict[tuple[Any, ...], _Burst] = {}

    def add(
        self, notice_id: str, kind: str, stamp: float, payload: dict[str, Any], now: float
    ) -> list[Entry]:
        label = one_line(str(payload.get("label") or _label(kind, payload)))
        entry = Entry(kind, stamp, payload | {"label": label}, notice_ids=(notice_id,))
        if kind == "annotation_changed":
            key = tuple(str(payload.get(part)) for part in ("playfield", "layer", "action"))
            if burst := self._bursts.get(key):
                burst.held.append(entry)
                return []
            self._bursts[key] = _Burst(now + MERGE_S)
        return [entry]

    def due(self, now: float) -> list[Entry]:
        merged = []
        for key, burst in list(self._bursts.items()):
            if burst.until > now:
                continue
            del self._bursts[key]
            if burst.held:
                self._bursts[key] = _Burst(now + MERGE_S)
                merged.append(_merged(burst.held))
        return merged


def _merged(entries: list[Entry]) -> Entry:
    last = entries[-1]
    if len(entries) == 1:
        return last
    label = f"{last.payload['label']}, the last of {len(entries)} such changes"
    notice_ids = tuple(notice_id for entry in entries for notice_id in entry.notice_ids)
    return replace(
        last, payload=last.payload | {"label": label, "count": len(entries)}, notice_ids=notice_ids
    )

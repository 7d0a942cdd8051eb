"""Field markers that are hidden, and that come back."""

from collections.abc import Callable, Collection

from aprilcam.journal.debounce import Debounced
from aprilcam.journal.entries import Entry

LOSE_S = 2.0  # robots drive over markers all the time
RETURN_S = 0.5


class MarkerWatch:
    def __init__(self, playfield: str, emit: Callable[[Entry], None]) -> None:
        self._playfield, self._emit = playfield, emit
        self._markers: dict[str, Debounced] = {}
        self._steady_view: list[str] | None = None  # a view that changes nothing

    def keep_only(self, names: Collection[str]) -> None:
        self._markers = {name: seen for name, seen in self._markers.items() if name in names}
        self._steady_view = None

    def interrupt(self) -> None:
        for seen in self._markers.values():
            seen.interrupt()

    def update(self, stamp: float, in_view: list[str]) -> None:
        if in_view == self._steady_view:
            return
        for name in in_view:
            if name not in self._markers:
                self._markers[name] = Debounced(RETURN_S, LOSE_S, state=True)
        for name, seen in self._markers.items():
            if seen.update(name in in_view, stamp):
                kind, deed = (
                    ("tag_appeared", "came back into") if seen.state else ("tag_lost", "was lost from")
                )
                payload = {
                    "label": f"marker {name} {deed} view",
                    "marker": name,
                    "playfield": self._playfield,
                }
                self._emit(Entry(kind, seen.changed_at, payload))
        self._steady_view = in_view if all(seen.is_steady for seen in self._markers.values()) else None

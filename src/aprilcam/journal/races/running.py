"""Every playfield's race, fed by the journal's own events. Its caller holds the recorder's lock."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from aprilcam.journal.entries import Entry
from aprilcam.journal.races.records import Race
from aprilcam.journal.races.results import RaceFiles
from aprilcam.journal.races.timing import RaceTiming


def full_name(layer: str | None, name: str) -> str:
    """A surveyed zone has no layer."""
    return f"{layer}/{name}" if layer else name


class Races:
    def __init__(self, files: RaceFiles, emit: Callable[[Entry], None]) -> None:
        self.files = files
        self._emit = emit
        self._running: dict[str, RaceTiming] = {}
        self._changed: set[str] = set()
        self._unsaved: dict[int, Race] = {}

    def start(self, rules: Race) -> Race:
        self.stop(rules.playfield, rules.started_at, "another race was started")
        self._running[rules.playfield] = RaceTiming(rules, partial(self._announce, rules))
        self._changed.add(rules.playfield)
        self._announce(rules, "race_started", rules.started_at, f"{rules.name} started")
        return rules

    def stop(self, playfield: str, stamp: float, outcome: str) -> Race | None:
        if (timing := self._running.pop(playfield, None)) is None:
            return None
        race = timing.result().model_copy(update={"running": False, "outcome": outcome})
        self._unsaved[race.number] = race
        leader = f"; {race.standings[0].robot} came first" if race.standings else ""
        self._announce(race, "race_ended", stamp, f"{race.name} ended: {outcome}{leader}")
        return race

    def stop_all(self, stamp: float, outcome: str) -> None:
        for playfield in list(self._running):
            self.stop(playfield, stamp, outcome)

    def hear(self, entry: Entry) -> None:
        payload = entry.payload
        if entry.type not in ("gate_crossed", "zone_entered") or payload["playfield"] not in self._running:
            return
        playfield, robot = payload["playfield"], payload["robot"]
        timing = self._running[playfield]
        if entry.type == "zone_entered":
            changed = timing.enter(robot, full_name(payload["layer"], payload["zone"]), entry.timestamp)
        else:
            sign = 1 if payload["direction"] == "forward" else -1
            changed = timing.cross(robot, full_name(payload["layer"], payload["gate"]), sign, entry.timestamp)
        if changed:
            self._changed.add(playfield)
            if timing.everyone_finished:
                self.stop(playfield, entry.timestamp, "everyone finished")

    def rename(self, new_names: Mapping[str, str]) -> None:
        for playfield, timing in self._running.items():
            timing.rename(new_names)
            self._changed.add(playfield)

    def in_memory(self, number: int) -> Race | None:
        running = (timing.result() for timing in self._running.values() if timing.rules.number == number)
        return next(running, None) or self._unsaved.get(number)

    def unsaved(self) -> list[Race]:
        for playfield in self._changed & self._running.keys():
            race = self._running[playfield].result()
            self._unsaved[race.number] = race
        self._changed.clear()
        return list(self._unsaved.values())

    def saved(self, race: Race) -> None:
        if self._unsaved.get(race.number) is race:
            del self._unsaved[race.number]

    def _announce(self, race: Race, kind: str, stamp: float, label: str, **details: Any) -> None:
        self._emit(
            Entry(kind, stamp, {"label": label, "playfield": race.playfield, "race": race.number} | details)
        )

"""Starting, stopping and reading races."""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Annotated

from pydantic import Field

from aprilcam.errors import InvalidArgument, UnknownPlace
from aprilcam.field.places.robot_names import only_match, some_of
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.races.records import MAX_GATES, Laps, PenaltySeconds, Race
from aprilcam.journal.races.running import full_name
from aprilcam.journal.recorder import Recorder
from aprilcam.model.text import on_one_line

MAX_LISTED = 100
Names = Annotated[list[str], Field(max_length=1000)]


class RaceAnswers:
    """`field` gives the newest snapshot, once the recorder has been fed whatever has arrived."""

    def __init__(self, recorder: Recorder, field: Callable[[], FieldSnapshot]) -> None:
        self._recorder, self._races, self._field = recorder, recorder.races, field

    def start_race(
        self,
        playfield: str,
        gates: Names,
        laps: Laps,
        penalty_zones: Names,
        penalty_s: PenaltySeconds,
        robots: Names,
        name: Annotated[str, Field(max_length=100)],
    ) -> Race:
        playfield = self._field().playfield(playfield).name
        with self._recorder.lock:
            field, names = self._recorder.fields[playfield], self._recorder.robot_names(playfield)
            drawn = [(gate.layer, gate.name) for gate in field.layout.gates]
            zones = [zone.key for zone in field.layout.zones if not zone.is_waypoint]
            order = [_named("gate", each, drawn) for each in gates] or [full_name(*gate) for gate in drawn]
            _check_order(order)
            rules = {
                "penalty_zones": list(dict.fromkeys(_named("zone", each, zones) for each in penalty_zones)),
                "robots": list(dict.fromkeys(names.require(each, may_be_new=True) for each in robots)),
            }
            number = self._races.files.new_number()
            return self._races.start(
                Race(
                    number=number,
                    name=on_one_line(name).strip() or f"Race {number}",
                    playfield=playfield,
                    running=True,
                    gates=order,
                    laps=laps,
                    penalty_zones=rules["penalty_zones"],
                    penalty_s=penalty_s,
                    robots=rules["robots"],
                    started_at=self._recorder.pose_time(playfield),
                )
            )

    def stop_race(self, playfield: str) -> Race | None:
        playfield = self._field().playfield(playfield).name
        with self._recorder.lock:
            return self._races.stop(playfield, self._recorder.pose_time(playfield), "it was stopped")

    def get_race(self, playfield: str, number: int | None) -> Race | None:
        field = self._field()
        if number is None:
            playfield = field.playfield(playfield).name
            return next((race for race in self._newest_first() if race.playfield == playfield), None)
        if race := self._race(number):
            return race
        latest = next(self._newest_first(), None)
        raise InvalidArgument(
            f"no race {number}; " + (f"the latest is {latest.number}" if latest else "none was run")
        )

    def list_races(self) -> list[Race]:
        return [
            race.model_copy(
                update={"standings": [one.model_copy(update={"splits": []}) for one in race.standings[:1]]}
            )
            for race in islice(self._newest_first(), MAX_LISTED)
        ]

    def _newest_first(self) -> Iterator[Race]:
        return filter(None, map(self._race, self._races.files.newest_first()))

    def _race(self, number: int) -> Race | None:
        with self._recorder.lock:
            race = self._races.in_memory(number)
        return race or self._races.files.load(number)


def _named(kind: str, phrase: str, keys: list[tuple[str | None, str]] | list[tuple[str, str]]) -> str:
    known = [full_name(*key) for key in keys]
    matches = [phrase] if phrase in known else [full_name(*key) for key in keys if key[1] == phrase]
    if not matches:
        raise UnknownPlace(f"no {kind} is called {phrase!r:.80}; {kind}s: {some_of(known)}")
    return only_match(phrase, matches)


def _check_order(gates: list[str]) -> None:
    if not gates:
        raise InvalidArgument("a race needs a gate; draw one on the live page or with draw_gate")
    if len(gates) > MAX_GATES:
        raise InvalidArgument(f"a race has at most {MAX_GATES} gates, not {len(gates)}")
    for gate, following in pairwise(gates):
        if gate == following:
            raise InvalidArgument(f"{gate} is listed twice in a row; to go round it again, give more laps")

"""Races on disk, a file each, and as CSV."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path

from aprilcam.journal.races.records import Race
from aprilcam.model.spreadsheet import as_text
from aprilcam.model.storage import restore, store_encoded


class RaceFiles:
    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        self._folder, self._report = folder, report
        # An unreadable file keeps its number, so that it can be mended and put back.
        stems = {path.name.partition(".")[0] for path in folder.glob("*.json*")}
        self.numbers = sorted(int(stem) for stem in stems if stem.isdecimal())

    def new_number(self) -> int:
        self.numbers.append(max(self.numbers, default=0) + 1)
        return self.numbers[-1]

    def save(self, race: Race) -> None:
        store_encoded(self._folder / f"{race.number}.json", race.model_dump_json())

    def load(self, number: int) -> Race | None:
        race = restore(self._folder / f"{number}.json", Race.model_validate, self._report)
        # A race under way is answered from memory, so one that is running here was cut off.
        if race and race.running:
            return race.model_copy(update={"running": False, "outcome": "the journal was restarted"})
        return race

    def newest_first(self) -> Iterator[int]:
        return reversed(list(self.numbers))


def as_csv(race: Race) -> str:
    """A row a robot, with each lap's time and then the time at each gate."""
    longest = max((each.splits for each in race.standings), key=len, default=[])
    laps = max((each.laps for each in race.standings), default=0)
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(
        ["race", "rank", "robot", "finished", "laps", "time_s", "penalties", "penalty_s", "best_lap_s"]
        + [f"lap_{lap + 1}_s" for lap in range(laps)]
        + [f"lap {split.lap} at {split.gate} (s)" for split in longest]
    )
    for each in race.standings:
        times = [each.best_lap_s, *each.lap_times_s, *[None] * (laps - each.laps)]
        times += [split.time_s for split in each.splits] + [None] * (len(longest) - len(each.splits))
        table.writerow(
            [as_text(race.name), each.rank, as_text(each.robot), "yes" if each.finished else "no", each.laps]
            + [f"{each.time_s:.3f}", each.penalties, f"{each.penalty_s:g}"]
            + ["" if seconds is None else f"{seconds:.3f}" for seconds in times]
        )
    return text.getvalue()

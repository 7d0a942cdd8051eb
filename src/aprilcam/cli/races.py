"""`aprilcam race` and `aprilcam course`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import (
    DaemonFlag,
    JsonFlag,
    PlayfieldFlag,
    print_json,
    print_table,
    refuse_both_formats,
)
from aprilcam.errors import InvalidArgument
from aprilcam.model.command import COMMAND

if TYPE_CHECKING:
    from aprilcam.journal.races.records import Race


def start(
    gates: Annotated[list[str] | None, Argument(help="In order. By default every gate, as drawn.")] = None,
    laps: Annotated[int, Option(help="One ends at the last gate; more go round to the first.")] = 1,
    penalty_zone: Annotated[list[str] | None, Option(help="A zone that costs time. Repeatable.")] = None,
    penalty_s: Annotated[float, Option(help="Seconds added for each entry.")] = 5,
    robot: Annotated[list[str] | None, Option(help="Only this robot. Repeatable.")] = None,
    name: Annotated[str, Option(help="A title for the results.")] = "",
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Start a race. Each robot's clock starts when it crosses the first gate."""
    client = connect(daemon)
    race = client.start_race(gates or (), laps, penalty_zone or (), penalty_s, robot or (), name, playfield)
    _print_race(race, json)


def stop(playfield: PlayfieldFlag = "", daemon: DaemonFlag = None, json: JsonFlag = False) -> None:
    race = connect(daemon).stop_race(playfield)
    _print_race(race, json) if race or json else print("No race is running.")


def show(
    number: Annotated[int | None, Argument(help="From `race list`. By default the latest.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV: a row a robot, with laps and splits.")] = False,
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    from aprilcam.journal.races import results

    refuse_both_formats(as_csv, json)
    race = connect(daemon).get_race(number, playfield)
    if race is None and not json:
        raise InvalidArgument(f"no race has been run here; see `{COMMAND} race start`")
    sys.stdout.write(results.as_csv(race)) if race and as_csv else _print_race(race, json)


def list_races(daemon: DaemonFlag = None, json: JsonFlag = False) -> None:
    races = connect(daemon).list_races()
    if json:
        return print_json(races)
    rows = (
        (
            race.number,
            datetime.fromtimestamp(race.started_at).isoformat(" ", "minutes"),
            race.name,
            race.playfield,
            race.outcome or "running",
            race.standings[0].robot if race.standings else None,
        )
        for race in races
    )
    print_table(("number", "started", "name", "playfield", "outcome", "leader"), rows)


def save_course(
    file: Annotated[Path, Argument(help="A JSON file to write.")],
    layer: Annotated[str | None, Option(help="Only this layer.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
) -> None:
    """Save the drawings that do not expire: gates, zones, paths and the rest."""
    from aprilcam.model.documents.files import write_document

    if file.exists() and not force:
        raise InvalidArgument(f"{file} exists; choose another name, or replace it with --force")
    course = connect(daemon).get_course(playfield, layer)
    if not course["annotations"]:
        raise InvalidArgument("nothing is drawn there, so there is no course to save")
    write_document(file, course)
    print(f"Saved {len(course['annotations'])} drawings to {file}.")


def load_course(
    file: Annotated[Path, Argument(help="From `course save`, or written by hand in JSON or YAML.")],
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
) -> None:
    """Draw a saved course and keep it. Drawings of the same layer and id are replaced; others stay."""
    from aprilcam.field.annotations.course import Course

    course = Course.load(file).as_data()
    print(f"Drew and kept {connect(daemon).load_course(course, playfield)} drawings.")


def _print_race(race: "Race | None", json: bool) -> None:
    if json or race is None:
        return print_json(race)
    print(f"{race.name}: {race.laps} x {', '.join(race.gates)} ({race.outcome or 'running'})")
    rows = (
        (
            each.rank,
            each.robot,
            each.laps,
            f"{each.time_s:.3f}",
            each.best_lap_s and f"{each.best_lap_s:.3f}",
            each.penalties,
            each.next_gate or "finished",
        )
        for each in race.standings
    )
    if race.standings:
        print_table(("rank", "robot", "laps", "time s", "best lap s", "penalties", "next gate"), rows)

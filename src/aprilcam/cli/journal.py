"""Reading the journal, and saving clips."""

import csv
import json as json_text
import sys
import time
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, refuse_both_formats, tell
from aprilcam.errors import ConnectionFailed
from aprilcam.model.spreadsheet import as_text

if TYPE_CHECKING:
    from aprilcam.journal.records import Event

RECENT_EVENTS = 20
PAGE = 500
POLL_MS = 5000
_CSV_WORDS = ("robot", "other", "playfield", "drive_id", "label")


def _time_of_day(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).isoformat(" ", "milliseconds")[:-2]


def _print_event(event: "Event", json: bool) -> None:
    if json:
        print_json(event)
    else:
        label = event.payload.get("why_line") or event.payload["label"]
        print(f"{event.seq:>6}  {_time_of_day(event.timestamp)}  {event.type:<19}  {label}", flush=True)


def _csv_row(event: "Event") -> list[object]:
    payload = event.payload
    words = (as_text(str(payload.get(key) or "")) for key in _CSV_WORDS)
    places = (payload.get(key) for key in ("x_cm", "y_cm"))
    return [event.seq, f"{event.timestamp:.6f}", event.type, *words, *places, json_text.dumps(payload)]


def events(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing events as they happen.")
    ] = False,
    since: Annotated[
        int | None, typer.Option(min=0, help="All after this sequence number, instead of the latest 20.")
    ] = None,
    types: Annotated[str, typer.Option(help="Only these, comma-separated, from the whole journal.")] = "",
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print an event a row, from the whole journal.")
    ] = False,
    json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Print what has happened on the field, oldest first. With --json, an event a line."""
    refuse_both_formats(as_csv, json)
    table = csv.writer(sys.stdout, lineterminator="\n")
    with connect(daemon) as client:
        latest, whole = client.get_health().seq, (types or as_csv) and not follow
        cursor = since if since is not None else 0 if whole else max(0, latest - RECENT_EVENTS)
        if as_csv:
            table.writerow(["seq", "timestamp", "type", *_CSV_WORDS, "x_cm", "y_cm", "payload"])
        connected = True
        while True:
            try:
                page = client.subscribe_events(cursor, types, PAGE, POLL_MS if follow else 0)
            except ConnectionFailed as error:
                if not follow:
                    raise
                if connected:
                    tell(f"{error}; waiting for it")
                connected = False
                time.sleep(1)
                continue
            if page.dropped:
                tell(f"{page.dropped} older events are no longer kept")
            if as_csv:
                table.writerows(map(_csv_row, page.events))
                sys.stdout.flush()
            else:
                for event in page.events:
                    _print_event(event, json)
            cursor, connected = page.next_since, True
            if not follow and len(page.events) < PAGE:
                return
            time.sleep(page.poll_again_ms / 1000)


def clip(
    seconds: Annotated[float, typer.Option("--seconds", "-s", help="How far back, from 1 to 30.")] = 10,
    camera: Annotated[str | None, typer.Option(help="Its name or number, where there are several.")] = None,
    json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Save the last seconds as an MP4 on the daemon's host, and print its path."""
    with connect(daemon) as client:
        saved = client.export_clip(seconds, camera)
    if json:
        print_json(saved)
    else:
        print(saved.path)


def drive(
    which: Annotated[
        str, typer.Argument(metavar="[DRIVE]", help="A drive's id, or a robot for its latest.")
    ] = "",
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print its poses and commands, a frame a row.")
    ] = False,
    json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Explain the active or latest drive, or export it for a spreadsheet."""
    refuse_both_formats(as_csv, json)
    with connect(daemon) as client:
        if as_csv:
            track = client.get_drive_track(which)
            names = list(map(as_text, (track.drive_id, track.robot, track.playfield)))
            table = csv.writer(sys.stdout)
            table.writerow(["drive_id", "robot", "playfield", *track.columns])
            table.writerows([*names, *row] for row in track.rows)
            return
        graph = client.get_drive_graph(which)
    if json:
        print_json(graph)
        return
    print(f"{graph.drive_id} ({graph.phase}): {graph.why_line}" if graph.drive_id else graph.why_line)
    if graph.nodes:
        print_table(["second", "what", "confirmed"], ((n.t_s, n.label, n.confirmed) for n in graph.nodes))


def search(
    words: Annotated[list[str], typer.Argument(help="Such as: robot 7 near miss")],
    json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Find moments in the clips, or else in the journal."""
    with connect(daemon) as client:
        found = client.search_clips(" ".join(words))
    if json:
        print_json(found)
        return
    rows = ((_time_of_day(hit.timestamp), hit.label, hit.drive_id, hit.clip, hit.t_s) for hit in found.hits)
    print_table(["when", "what", "drive", "clip", "second"], rows)

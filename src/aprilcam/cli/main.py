"""The table of commands. Their modules import heavy libraries late, since all load for any one command."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.help import HELP
from aprilcam.bringup.network import NAMESPACE_VARIABLE, client_environment
from aprilcam.cli import (
    accuracy,
    camera,
    daemon,
    demo,
    doctor,
    driving,
    journal,
    lens,
    mcp,
    mount_calibration,
    mounts,
    offline,
    playfield,
    printing,
    races,
    reprocess,
    survey,
    takes,
    view,
)
from aprilcam.model.command import COMMAND

GROUPS = {
    "daemon": "Start, stop and inspect tracking.",
    "camera": "See, set and calibrate cameras.",
    "playfield": "Make, store and query playfields.",
    "course": "Save and load what has been drawn.",
    "race": "Time robots through gates.",
    "record": "Record trials as takes.",
    "tags": "Print tags, and mount them on robots.",
}
COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "demo": (demo.demo, "Watch simulated robots through the real pipeline."),
    "daemon start": (daemon.start, "Start tracking."),
    "daemon stop": (daemon.stop, "Stop tracking."),
    "daemon status": (daemon.status, "Show the daemon's processes and cameras."),
    "view": (view.view, "Print the live page's address, serving it if need be."),
    "doctor": (doctor.doctor, "Name what is wrong, and how to fix it."),
    "accuracy": (accuracy.accuracy, "Measure this rig's jitter, errors and latency."),
    "tags generate": (printing.generate_tags, "Make a sheet of tags to print."),
    "tags import": (mounts.import_tags, "Take tag names and sizes from an apriltag_ros file."),
    "playfield new": (printing.new, "Make a playfield, its markers and a drawing of where they go."),
    "playfield survey": (survey.survey, "Find where the markers lie, with no tape survey."),
    "playfield adopt": (survey.adopt, "Store where a misplaced marker is now seen."),
    "events": (journal.events, "Print or follow what happened on the field."),
    "clip": (journal.clip, "Save the last seconds as a video."),
    "drive": (journal.drive, "Explain a drive, or export it as CSV."),
    "search": (journal.search, "Find moments in clips and the journal."),
    "record start": (takes.start, "Start a take."),
    "record stop": (takes.stop, "End the take, and sum it up."),
    "record list": (takes.list_takes, "List the takes."),
    "export": (takes.export, "Write a take's trajectories as CSV, TUM or Parquet."),
    "report": (takes.report, "Make a page of a take's figures."),
    "reprocess": (reprocess.reprocess, "Make a take from another with new settings, or from videos."),
    "detect": (offline.detect, "Find the tags in pictures."),
    "track": (offline.track, "Turn a recording into poses."),
    "camera list": (camera.list_cameras, "List the cameras and their state."),
    "camera probe": (camera.probe, "Look again for attached cameras."),
    "camera image": (camera.image, "Save the camera's newest picture."),
    "camera tags": (camera.tags, "Show the tags in view."),
    "camera config": (camera.config, "Show, change or tune a camera's config."),
    "camera calibrate": (camera.calibrate, "Calibrate from the playfield's markers."),
    "camera locate": (camera.locate, "Settle the camera's height."),
    "camera forget": (camera.forget, "Remove a camera that is no longer used."),
    "camera lens": (lens.lens, "Calibrate a lens from a chessboard or a board of tags."),
    "playfield list": (playfield.list_playfields, "List the playfields."),
    "playfield config": (playfield.config, "Show a playfield's document, or store one."),
    "playfield where": (playfield.where, "Find a dot, rectangle or marker by a phrase."),
    "playfield annotations": (playfield.annotations, "List or clear what has been drawn."),
    "tags mount": (mounts.mount, "Say where a tag sits on its robot."),
    "tags calibrate": (mount_calibration.calibrate, "Find where a tag sits by watching its robot."),
    "course save": (races.save_course, "Save the drawings to a file."),
    "course load": (races.load_course, "Draw and keep a saved course."),
    "race start": (races.start, "Start a race through the gates."),
    "race stop": (races.stop, "End the race, and show its results."),
    "race show": (races.show, "Show a race's leaderboard, or export it as CSV."),
    "race list": (races.list_races, "List the races that have been run."),
    "poses": (driving.poses, "Send poses as short lines: stdout, UDP or serial."),
    "follow": (driving.follow, "Drive robots along their paths."),
    "guide": (mcp.guide, "Print the guide for agents, or for robot programs."),
    "mcp": (mcp.mcp, "Serve MCP on stdio."),
}


def root_command() -> Any:
    app = typer.Typer(
        help="Motion capture for robots from a camera over a table.",
        add_completion=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    groups = {name: typer.Typer(help=summary, no_args_is_help=True) for name, summary in GROUPS.items()}
    for name, group in groups.items():
        app.add_typer(group, name=name)
    for path, (function, summary) in COMMANDS.items():
        parent, _, name = path.rpartition(" ")
        groups.get(parent, app).command(name, help=function.__doc__ or summary, short_help=summary)(function)
    root, namespace = typer.main.get_command(app), _namespace_option()
    for path, command in commands_of(root):
        if path.startswith("daemon") or any(option.name == "daemon" for option in command.params):
            command.params.append(namespace)
    return root


def commands_of(root: Any) -> Iterator[tuple[str, Any]]:
    for path in COMMANDS:
        parent, _, name = path.rpartition(" ")
        yield path, root.commands.get(parent, root).commands[name]


def _namespace_option() -> Any:
    """It sets the variable that every client reads, so no command has to pass it on."""

    def choose(namespace: str | None) -> None:
        if namespace:
            os.environ[NAMESPACE_VARIABLE] = namespace

    option = typer.Option(help=HELP["namespace"], callback=choose, expose_value=False)

    def holder(namespace: Annotated[str | None, option] = None) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    return typer.main.get_command(app).params[0]


def main() -> None:
    # BLAS threads slow the start, and the arrays here are too small to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with one_line_exit():
        # A daemon takes its network from the user's own environment.
        if sys.argv[1:2] != ["daemon"]:
            os.environ.update(client_environment())
        root_command().main(prog_name=COMMAND)

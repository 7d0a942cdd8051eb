"""Finds the command that was typed, and imports only that one."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from aprilcam.errors import AprilCamError

SUMMARY = "Motion capture for robots from a camera over a table."

# What is typed: (module in this package, function, help line).
COMMANDS = {
    "demo": ("demo", "demo", "Watch simulated robots through the real pipeline."),
    "daemon start": ("daemon", "start", "Start tracking."),
    "daemon stop": ("daemon", "stop", "Stop tracking."),
    "daemon status": ("daemon", "status", "Show the daemon's processes and cameras."),
    "view": ("view", "view", "Print the live page's address, serving it if need be."),
    "doctor": ("doctor", "doctor", "Name what is wrong, and how to fix it."),
    "tags generate": ("printing", "generate_tags", "Make a sheet of tags to print."),
    "tags import": ("cameras", "import_tags", "Take tag names and sizes from an apriltag_ros file."),
    "playfield new": ("printing", "new", "Make a playfield, its markers and a drawing of where they go."),
    "events": ("journal", "events", "Print or follow what happened on the field."),
    "clip": ("journal", "clip", "Save the last seconds as a video."),
    "drive": ("journal", "drive", "Explain a drive, or export it as CSV."),
    "search": ("journal", "search", "Find moments in clips and the journal."),
    "detect": ("offline", "detect", "Find the tags in pictures."),
    "track": ("offline", "track", "Turn a recording into poses."),
    "camera list": ("camera", "list_cameras", "List the cameras and their state."),
    "camera probe": ("camera", "probe", "Look again for attached cameras."),
    "camera image": ("camera", "image", "Save the camera's newest picture."),
    "camera tags": ("camera", "tags", "Show the tags in view."),
    "camera config": ("camera", "config", "Show, change or tune a camera's config."),
    "camera calibrate": ("camera", "calibrate", "Calibrate from the playfield's markers."),
    "camera locate": ("camera", "locate", "Settle the camera's height."),
    "camera lens": ("lens", "lens", "Calibrate a lens from a ChArUco board."),
    "playfield list": ("playfield", "list_playfields", "List the playfields."),
    "playfield config": ("playfield", "config", "Show a playfield's document, or store one."),
    "playfield where": ("playfield", "where", "Find a dot, rectangle or marker by a phrase."),
    "playfield annotations": ("playfield", "annotations", "List or clear what has been drawn."),
    "tags mount": ("mounts", "mount", "Say where a tag sits on its robot."),
    "guide": ("mcp", "guide", "Print the guide for agents, or for robot programs."),
    "mcp": ("mcp", "mcp", "Serve MCP on stdio."),
}


def command(path: str) -> Any:
    """The click command for one row of the table."""
    import typer

    module, function, summary = COMMANDS[path]
    implementation = getattr(import_module(f"aprilcam.cli.{module}"), function)
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = {"help_option_names": ["-h", "--help"]}
    app.command(path, help=implementation.__doc__ or summary, context_settings=settings)(implementation)
    return typer.main.get_command(app)


def usage(group: str = "") -> str:
    paths = [path for path in COMMANDS if not group or path.split()[0] == group]
    width = max(map(len, paths))
    rows = "\n".join(f"  {path:{width}}  {COMMANDS[path][2]}" for path in paths)
    return f"Usage: aprilcam COMMAND [OPTIONS]\n\n{SUMMARY}\n\nCommands (each takes --help):\n{rows}"


def run(arguments: Sequence[str]) -> int:
    for words in (2, 1):
        path = " ".join(arguments[:words])
        if path in COMMANDS:
            from aprilcam.bringup.network import client_environment

            if not path.startswith("daemon"):
                os.environ.update(client_environment())
            command(path).main(list(arguments[words:]), prog_name=f"aprilcam {path}")
    group = arguments[0] if arguments and any(p.startswith(f"{arguments[0]} ") for p in COMMANDS) else ""
    rest = list(arguments[bool(group) :])
    if rest in ([], ["-h"], ["--help"]):
        print(usage(group))
        return 0
    from difflib import get_close_matches

    typed = " ".join(arguments[: bool(group) + 1])
    guesses = [f"did you mean `{guess}`?" for guess in get_close_matches(typed, COMMANDS, 1)]
    print(f"aprilcam: no command {typed!r}; {(*guesses, 'see `aprilcam --help`')[0]}", file=sys.stderr)
    return 2


def main() -> None:
    # BLAS threads slow the start, and the arrays here are too small to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(run(sys.argv[1:]))
    except AprilCamError as error:
        sys.exit(f"aprilcam: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

"""`aprilcam doctor`."""

import shutil
import textwrap
from typing import Annotated

import typer

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json


def doctor(
    camera: Annotated[str | None, typer.Argument(help="Check only this camera.")] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Name what is wrong, and how to fix it. Exits with 1 if there is a fault, and 0 for warnings alone."""
    with connect(daemon) as client:
        checkup = client.doctor(camera)
    if json:
        print_json(checkup)
    else:
        for finding in checkup.findings:
            print(
                f"{finding.severity.upper()} {finding.code}"
                + (f" ({finding.camera})" if finding.camera else "")
            )
            _print_wrapped("  Cause: ", finding.cause)
            _print_wrapped("  Fix:   ", finding.fix)
            print()
        for note in checkup.notes:
            _print_wrapped("", note)
        if checkup.healthy:
            print("Nothing is wrong.")
    if any(finding.severity == "fault" for finding in checkup.findings):
        raise typer.Exit(1)


def _print_wrapped(label: str, text: str) -> None:
    width = shutil.get_terminal_size(fallback=(10_000, 0)).columns
    printable = "".join(filter(str.isprintable, text))
    indent = " " * len(label)
    print(
        textwrap.fill(
            printable, width, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False
        )
    )

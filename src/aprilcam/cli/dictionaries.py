"""The `--dictionary` option."""

from typing import Annotated

import typer

from aprilcam.bringup.help import HELP
from aprilcam.model.dictionaries import checked_names

DictionaryOption = Annotated[
    list[str] | None,
    typer.Option("--dictionary", metavar="NAME", help=HELP["dictionary"], callback=checked_names),
]

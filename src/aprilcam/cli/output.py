"""Tables for people and JSON for programs."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aprilcam.errors import InvalidArgument
from aprilcam.model.text import on_one_line

if TYPE_CHECKING:
    from rich.table import Table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
DaemonFlag = Annotated[
    str | None, typer.Option("--daemon", "-d", metavar="HOST[:DOMAIN_ID]", help="A daemon elsewhere.")
]
PlayfieldFlag = Annotated[str, typer.Option(help="Needed only where there are several.", show_default=False)]


def tell(text: str) -> None:
    print(f"aprilcam: {text}", file=sys.stderr)


def refuse_both_formats(as_csv: bool, as_json: bool) -> None:
    if as_csv and as_json:
        raise InvalidArgument("give --csv or --json, not both")


def print_json(value: Any) -> None:
    from pydantic_core import to_json

    print(to_json(value).decode(), flush=True)


def make_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    return table


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console

    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a pipe has no edge to wrap at
    console.print(make_table(headers, rows))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{round(value, 2) + 0.0:.2f}"  # adding zero drops the sign of -0.00
    return "-" if value is None else on_one_line(str(value))

"""Tables for people and JSON for programs."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.table import Table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
DaemonFlag = Annotated[
    str | None, typer.Option("--daemon", "-d", metavar="HOST[:DOMAIN_ID]", help="A daemon elsewhere.")
]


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
    # Control characters in someone else's label could rewrite the terminal.
    return "-" if value is None else "".join(c if c.isprintable() else " " for c in str(value))

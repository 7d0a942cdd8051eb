"""Recording takes, and what is made from them."""

import enum
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, tell

if TYPE_CHECKING:
    from aprilcam.takes.records import TakeSummary
    from aprilcam.takes.take import Take

TakeArgument = Annotated[str, typer.Argument(metavar="TAKE", help="A take's name, or its folder.")]
RobotsFlag = Annotated[
    list[str] | None, typer.Option("--robot", metavar="NAME", help="Only this; repeatable.")
]


class TableFormat(str, enum.Enum):
    csv = "csv"
    tum = "tum"
    parquet = "parquet"


class FigureFormat(str, enum.Enum):
    svg = "svg"
    pdf = "pdf"


def start(
    name: Annotated[str, typer.Argument(help="One that no take has yet.")],
    pictures: Annotated[bool, typer.Option("--pictures", help="Also each camera's own JPEGs.")] = False,
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also this topic, such as /robot/odom or /*/odom; repeatable."),
    ] = None,
    as_json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Record every pose, event and command, until `record stop`."""
    with connect(daemon) as client:
        take = client.start_recording(name, pictures, topic)
    if as_json:
        print_json(take)
    else:
        print(f"recording to {take.path}")


def stop(as_json: JsonFlag = False, daemon: DaemonFlag = None) -> None:
    with connect(daemon) as client:
        take = client.stop_recording()
    if as_json:
        _tell_problems(take)
        print_json(take)
    else:
        print_take(take)


def list_takes(as_json: JsonFlag = False, daemon: DaemonFlag = None) -> None:
    """List the takes, newest first. With no daemon running, those stored on this machine."""
    from aprilcam.bringup.registry import running_daemons_at
    from aprilcam.takes import folders

    with connect(daemon) as client:
        target = client.target
        here = running_daemons_at(target.domain, target.namespace)
        served = target.host or any(each.role != "camera" for each in here)
        takes = client.list_takes() if served else folders.list_takes(*folders.takes_dirs())
    if as_json:
        print_json(takes)
        return
    rows = (
        (
            take.name, datetime.fromtimestamp(take.started_at).isoformat(" ", "seconds"), take.duration_s,
            len(take.robots), take.size_bytes / 1e6, "; ".join([take.state, *take.problems]),
        )
        for take in takes
    )  # fmt: skip
    print_table(("name", "started", "seconds", "robots", "MB", "state"), rows)


def export(
    take: TakeArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file, or for tum a folder.")],
    kind: Annotated[
        TableFormat | None, typer.Option("--format", help="Default: parquet for a .parquet file, else csv.")
    ] = None,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Estimate forwards and backwards, and add accelerations.")
    ] = False,
    robot: RobotsFlag = None,
) -> None:
    """Write a take's trajectories: a row a pose, or for tum a file a robot. Needs no daemon."""
    from aprilcam.takes.export import export

    kind = kind or (TableFormat.parquet if output.suffix.lower() == ".parquet" else TableFormat.csv)
    export(opened(take), kind.value, output, smooth, robot or ())


def report(
    take: TakeArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: <take>.html here.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also save each figure as a file in it.")
    ] = None,
    figure_format: FigureFormat = FigureFormat.svg,
    robot: RobotsFlag = None,
) -> None:
    """Make one self-contained page of a take's figures, and print its path. Needs no daemon."""
    from aprilcam.takes.report import write_report

    source = opened(take)
    output = output or Path(f"{source.summary.name}.html")
    write_report(source, output, figures, figure_format.value, robot or ())
    print(output)


def opened(reference: str | Path) -> "Take":
    from aprilcam.takes.take import Take

    take = Take(reference)
    _tell_problems(take.summary)
    return take


def print_take(take: "TakeSummary") -> None:
    _tell_problems(take)
    print(f"{take.path}: {take.duration_s:.1f} s, {take.frames} frames, {take.size_bytes / 1e6:.1f} MB")
    rows = (
        (it.name, it.poses, it.distance_cm, it.mean_speed, it.max_speed, it.gaps, it.longest_gap_s)
        for it in take.robots
    )
    print_table(("robot", "poses", "distance cm", "mean cm/s", "max cm/s", "gaps", "longest gap s"), rows)


def _tell_problems(take: "TakeSummary") -> None:
    for problem in take.problems:
        tell(f"take {take.name}: {problem}")

"""`aprilcam accuracy`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, tell
from aprilcam.cli.playfield import PlayfieldArgument
from aprilcam.errors import InvalidArgument

_EVERY = 3  # of the map's cells, in the printed table


def accuracy(
    playfield: PlayfieldArgument = "",
    seconds: Annotated[float, Option(help="How long to watch.")] = 3.0,
    picture: Annotated[
        Path | None, Option("--map", metavar="FILE", help="Save the error map as a .png.")
    ] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Measure this rig's jitter, errors, rate and latency, and word them for a paper's methods."""
    if picture and picture.suffix.lower() != ".png":
        raise InvalidArgument(f"{picture} should end in .png")
    measured = connect(daemon).measure_accuracy(playfield, seconds)
    if picture:
        from aprilcam.field.views.error_picture import error_map_png
        from aprilcam.model.storage import write_atomically

        write_atomically(picture, error_map_png(measured.error_map))
    for warning in measured.warnings:
        tell(warning)
    if json:
        return print_json(measured)
    headers = (
        "camera",
        "jitter mm",
        "jitter degrees",
        "left-out error mm",
        "rate Hz",
        "dropped",
        "latency ms",
    )
    rows = (
        (
            each.camera, _mm(each.jitter_cm), each.yaw_jitter_rad and math.degrees(each.yaw_jitter_rad),
            _mm(each.left_out_error_cm), each.rate_hz, each.dropped_frames, each.latency_s * 1000,
        )
        for each in measured.cameras
    )  # fmt: skip
    print_table(headers, rows)
    if measured.disagreement_cm is not None:
        print(f"The cameras disagree by {measured.disagreement_cm * 10:.2f} mm RMS.")
    grid = measured.error_map
    print("\nExpected error on the floor, mm RMS:")
    print_table(
        ("y \\ x cm", *(f"{x:.0f}" for x in grid.xs[1::_EVERY])),
        (
            (f"{y:.0f}", *map(_mm, row[1::_EVERY]))
            for y, row in list(zip(grid.ys, grid.errors_cm, strict=True))[1::_EVERY]
        ),
    )
    print(f"\n{measured.methods}")


def _mm(length_cm: float | None) -> float | None:
    return length_cm and length_cm * 10

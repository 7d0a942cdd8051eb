"""`aprilcam camera`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, tell
from aprilcam.errors import InvalidArgument
from aprilcam.model.command import COMMAND

if TYPE_CHECKING:
    from aprilcam.client import Client
    from aprilcam.field.views.records import Encoding
    from aprilcam.model.records import Calibrated, Camera, ReferenceTag, TagFrame

CameraArgument = Annotated[
    str, Argument(help="Name or number; needed only where there are several.", show_default=False)
]
_ENCODINGS: dict[str, "Encoding"] = {".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png"}


def list_cameras(daemon: DaemonFlag = None, json: JsonFlag = False) -> None:
    cameras = connect(daemon).list_cameras()
    print_json(cameras) if json else _print_cameras(cameras)


def probe(daemon: DaemonFlag = None, json: JsonFlag = False) -> None:
    found = connect(daemon).probe_cameras()
    if json:
        return print_json(found)
    _print_cameras(found.cameras)
    for skipped in found.skipped:
        print(f"Skipped {skipped.backend}: {skipped.reason}")


def image(
    camera: CameraArgument = "",
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .jpg or .png file, or - for stdout. Default: a new file here."),
    ] = None,
    deskewed: Annotated[bool, Option("--deskewed", help="Top-down, north up.")] = False,
    overlay: Annotated[bool, Option("--overlay", help="Draw a grid, tag ids and annotations.")] = False,
    max_width: Annotated[int | None, Option(help="Shrink to this many pixels across.")] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    from datetime import datetime

    from aprilcam.model.storage import write_atomically

    to_stdout = output == Path("-")
    encoding = "jpeg" if output is None or to_stdout else _ENCODINGS.get(output.suffix.lower())
    if encoding is None:
        raise InvalidArgument(f"{output} should end in .jpg or .png")
    picture = connect(daemon).get_frame(camera, deskewed, encoding, overlay, max_width)
    if to_stdout:
        sys.stdout.buffer.write(picture.data)
        return
    path = output or Path(f"frame-{datetime.now():%Y%m%d-%H%M%S-%f}.jpg")
    write_atomically(path, picture.data)
    if json:
        return print_json({"path": path, **picture.model_dump(mode="json", exclude={"data", "note"})})
    print(f"Saved {path} ({picture.width}x{picture.height}).")


def tags(
    camera: CameraArgument = "",
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on until Ctrl-C; JSON has a frame a line.")
    ] = False,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    from rich.console import Console

    client = connect(daemon)
    shown_at = None
    for frame in client.stream_tags(camera) if follow else [client.get_tags(camera)]:
        if json:
            print_json(frame)
        elif shown_at is None or abs(frame.timestamp - shown_at) >= 0.25:
            if follow:
                Console().clear()
            _print_tags(frame)
            shown_at = frame.timestamp


def config(
    camera: CameraArgument = "",
    file: Annotated[Path | None, Option(help="Push this camera document.")] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Such as playfield=table-1 or settings.exposure=25."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Find the shortest exposure that reads the tags well.")
    ] = False,
    save: Annotated[bool, Option("--save", help="Keep the live config over restarts.")] = False,
    reset: Annotated[bool, Option("--reset", help="Go back to the stored config.")] = False,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Show or change a camera's config. A change lasts until the daemon stops, unless it is saved."""
    from aprilcam.cli.documents import print_document, with_changes
    from aprilcam.model.documents import CameraDocument

    if reset and (file or changes or tune or save):
        raise InvalidArgument("--reset goes alone")
    given = CameraDocument.load(file).as_data() if file else None
    client = connect(daemon)
    document = client.get_camera_config(camera or (given or {}).get("name", ""))
    name = document["name"]
    if given or changes:
        pushed = with_changes(given or document, changes or [])
        if pushed.get("name") != name:
            raise InvalidArgument(f"the document is for {pushed.get('name')!r}, not for {name}")
        client.set_camera_config(pushed)
    if tune:
        from aprilcam.cli.tuning import tune as tune_exposure

        print(tune_exposure(client, name), file=sys.stderr)
    finish = (
        client.reset_camera_config
        if reset
        else client.save_camera_config
        if save
        else client.get_camera_config
    )
    print_document(finish(name), json)
    if (given or changes or tune) and not save:
        print(
            f"Until the daemon stops; keep it with `{COMMAND} camera config {name} --save`.",
            file=sys.stderr,
        )


def calibrate(
    camera: CameraArgument = "",
    estimate_intrinsics: Annotated[
        bool | None, Option(help="Fit the lens. Default: when the markers determine it.", show_default=False)
    ] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Calibrate from the playfield's markers now, and show how well each fits. Exits with 1 if refused."""
    client = connect(daemon)
    _report(client, camera, client.calibrate(camera, estimate_intrinsics), json)


def locate(
    camera: CameraArgument = "",
    height_cm: Annotated[float | None, Option(help="From the field up to the lens.")] = None,
    reference: Annotated[
        list[str] | None,
        Option(
            metavar="FAMILY:NUMBER,z=CM,...",
            help="A tag at a measured height, with its size_cm or its x and y: apriltag:7,z=20,size_cm=5.",
        ),
    ] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Settle the camera's height, so that raised tags are placed correctly. Exits with 1 if refused."""
    if height_cm is None and not reference:
        raise InvalidArgument("give --height-cm, or one or more --reference tags")
    references = [_reference(text) for text in reference or []]
    client = connect(daemon)
    _report(client, camera, client.locate_camera(camera, height_cm, references), json)


def _reference(text: str) -> "ReferenceTag":
    from pydantic import ValidationError

    from aprilcam.model.documents.base import first_problem
    from aprilcam.model.records import ReferenceTag

    tag, *measures = text.replace(" ", "").lower().split(",")
    family, _, number = tag.rpartition(":")
    fields: dict[str, Any] = dict(measure.partition("=")[::2] for measure in measures)
    for key in fields.keys() - {"x", "y", "z", "size_cm"}:
        raise InvalidArgument(f"--reference {text}: {key!r} is not one of z=, x=, y= and size_cm=")
    try:
        return ReferenceTag.model_validate({"family": family or "apriltag", "number": number, **fields})
    except ValidationError as error:
        raise InvalidArgument(f"--reference {text}: {first_problem(error)}") from None


def _report(client: "Client", camera: str, result: "Calibrated", json: bool) -> None:
    if json:
        print_json(result)
    elif not result.succeeded:
        tell(str(result.reason))
    elif calibration := client.get_calibration(camera):
        columns = ("family", "number", "error_mm", "leave_one_out_error_mm", "measured_size_mm")
        rows = ([marker[column] for column in columns] for marker in calibration["markers"])
        print_table(("family", "number", "error mm", "left out mm", "size mm"), rows)
        place = f"is not located; see `{COMMAND} camera locate`"
        if position := calibration["camera_position"]:
            place = f"is located, {position['height_cm']:.0f} cm up"
        print(f"Calibrated to {calibration['error_mm']:.2f} mm. The camera {place}.")
        print(*calibration["warnings"], f"Picture of the fit: {calibration['fit_picture']}", sep="\n")
    if not result.succeeded:
        raise typer.Exit(1)


def _print_cameras(cameras: "list[Camera]") -> None:
    def row(camera: "Camera") -> tuple[object, ...]:
        calibrated = "stale" if camera.calibration_stale else camera.calibrated
        note = camera.detail or camera.calibration_detail
        return camera.number, camera.name, camera.state, camera.playfield, calibrated, camera.located, note

    print_table(("number", "name", "state", "playfield", "calibrated", "located", "note"), map(row, cameras))


def _print_tags(frame: "TagFrame") -> None:
    rows = (
        (
            *(record.tag.family, record.tag.number, record.robot),
            *((record.world.x, record.world.y) if record.world else (None, None)),
            *(record.yaw_rad, record.speed, record.pixel.x, record.pixel.y),
        )
        for record in frame.tags
    )
    print_table(("family", "number", "robot", "x cm", "y cm", "yaw rad", "cm/s", "x px", "y px"), rows)
    if frame.calibration_stale:
        print(f"The calibration is stale; `{COMMAND} camera list` says why.")


def forget(
    camera: Annotated[str, typer.Argument(help="Its name or number.")], daemon: DaemonFlag = None
) -> None:
    """Remove a camera that gives no frames, with its stored config, calibration and lens."""
    with connect(daemon) as client:
        client.forget_camera(camera)

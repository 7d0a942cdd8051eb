"""`camera lens`: a lens from a waved board, a recording of one, or a file."""

from __future__ import annotations

import io
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, tell
from aprilcam.errors import FrameThrottled, InvalidArgument, NotCalibrated
from aprilcam.model.dictionaries import AUTO, checked_names

if TYPE_CHECKING:
    from aprilcam.calibration.lens_fit import FittedLens
    from aprilcam.cameras.frames import Frame
    from aprilcam.client import Client
    from aprilcam.printing.charuco import CharucoBoard

_PRINTED_DICTIONARY = "5x5_100"
_LIVE_INTERVAL_S = 0.25
_RECORDING_INTERVAL_S = 0.1
# 10 by 7 squares of 23 mm fit both A4 and Letter.
_PRINTED_DPI, _PRINTED_WIDTH_PX = 300, 3000


def _file(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=help)
    return option


def lens(
    camera: Annotated[
        str | None, typer.Argument(help="The daemon's camera that is to have the lens.")
    ] = None,
    recording: Annotated[Path | None, _file("A video or folder to use in place of the live camera.")] = None,
    file: Annotated[Path | None, _file("A ROS or OpenCV lens file to use as it is.")] = None,
    output: Annotated[Path | None, _file("Also write the lens here, as ROS's YAML.")] = None,
    print_board: Annotated[Path | None, _file("Write the board as a .pdf or .png, and stop.")] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Drop the camera's stored lens.")] = False,
    squares: Annotated[str, typer.Option(metavar="COLUMNSxROWS", help="Of the board to print.")] = "10x7",
    dictionary: Annotated[
        str, typer.Option(metavar="NAME", help="The board's tags. With auto, 5x5_100 is printed.")
    ] = AUTO,
    seconds: Annotated[float, typer.Option(min=1, help="The longest time to watch a live camera.")] = 120,
    daemon: DaemonFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Calibrate a lens: wave a flat board under the camera. A chessboard, a ChArUco board or a Kalibr
    grid of any size is recognised by itself; --print-board makes one."""
    from aprilcam.geometry.lens_files import load_lens, save_lens

    if sum(map(bool, (recording, file, print_board, forget))) > 1:
        raise InvalidArgument("give only one of --recording, --file, --print-board and --forget")
    if print_board:
        _write_board(_board(squares, _PRINTED_DICTIONARY if dictionary == AUTO else dictionary), print_board)
        return
    if not (camera or recording or file):
        raise InvalidArgument("name a camera, or give --recording, --file or --print-board")
    with ExitStack() as stack:
        client = stack.enter_context(connect(daemon)) if camera else None
        # An unknown camera is better found now than after minutes of waving.
        name = client.get_camera_config(camera)["name"] if client and camera else "camera"
        if client and forget:
            client.set_lens(name, None)
            return
        quality = {}
        if file:
            found = load_lens(file)
        else:
            frames = _recorded(recording) if recording else _live(client, name, seconds)
            fitted = _fit(checked_names([dictionary]), frames, stop_when_enough=not recording)
            found = fitted.lens
            quality = {"error_px": fitted.error_px, "views": fitted.views, "coverage": fitted.coverage}
        if output:
            save_lens(found, output, name)
        if client:
            client.set_lens(name, found)
        elif not output:
            tell("the lens is not kept: name a camera or give --output")
    if as_json:
        print_json({"lens": found, **quality})
        return
    centre = f"({found.cx:.1f}, {found.cy:.1f})"
    print(f"{found.width}x{found.height}, focal length {found.fx:.1f} px, centre {centre}")
    print(found.distortion_model, *(f"{term:.5f}" for term in found.coefficients))
    if quality:
        print(
            "{views} views covering {coverage:.0%} of the picture, {error_px:.2f} px error".format(**quality)
        )


def _board(squares: str, dictionary: str) -> CharucoBoard:
    from aprilcam.printing.charuco import CharucoBoard

    if not (match := re.fullmatch(r"(\d{1,3})x(\d{1,3})", squares.strip().lower())):
        raise InvalidArgument(f"--squares should look like 10x7, not {squares!r}")
    return CharucoBoard(int(match[1]), int(match[2]), dictionary)


def _write_board(board: CharucoBoard, path: Path) -> None:
    from PIL import Image

    from aprilcam.model.storage import write_atomically

    if path.suffix.lower() not in (".pdf", ".png"):
        raise InvalidArgument(f"{path}: the board is written as .pdf or .png")
    content = io.BytesIO()
    picture = Image.fromarray(board.picture(_PRINTED_WIDTH_PX)).convert("1")
    picture.save(content, path.suffix[1:].upper(), dpi=(_PRINTED_DPI, _PRINTED_DPI))
    write_atomically(path, content.getvalue())
    print(path)


def _recorded(path: Path) -> Iterator[Frame]:
    from aprilcam.cameras.recording import Recording

    recording, due = Recording(path, warn=tell), 0.0
    for frame in recording.ahead():
        if recording.kind != "video" or frame.stamp >= due:
            due = frame.stamp + _RECORDING_INTERVAL_S * 0.99
            yield frame


def _live(client: Client | None, camera: str, seconds: float) -> Iterator[Frame]:
    from aprilcam.cameras.frames import Frame

    tell("move the board slowly over the whole picture, tilting it as you go")
    deadline = time.monotonic() + seconds
    while client and time.monotonic() < deadline:
        try:
            picture = client.get_frame(camera)
        except FrameThrottled as throttled:
            time.sleep(throttled.retry_after_s)
        else:
            yield Frame.of_jpeg(picture.timestamp, picture.data)
            time.sleep(_LIVE_INTERVAL_S)


def _fit(dictionaries: list[str], frames: Iterable[Frame], stop_when_enough: bool) -> FittedLens:
    from aprilcam.calibration.boards import find_board
    from aprilcam.calibration.lens_fit import LensSurvey
    from aprilcam.cameras.tag_reader import TagReader
    from aprilcam.model.documents import CameraDocument

    survey = None
    for frame in frames:
        height, width = frame.gray.shape
        survey = survey or LensSurvey((width, height))
        if survey.image_size != (width, height):
            raise NotCalibrated(f"the picture changes size, to {width}x{height}; a lens is for one size")
        # The board jumps from one view to the next, so each is searched afresh.
        _, tags = TagReader(dictionaries, CameraDocument(name="lens")).read(frame)
        if (view := find_board(frame.gray, tags)) and survey.offer(view):
            advice = survey.advice()
            tell(f"{len(survey.views)} views, {survey.coverage:.0%} covered: {advice or 'enough'}")
            if stop_when_enough and advice is None:
                try:
                    return survey.fit()
                except NotCalibrated as not_yet:
                    tell(str(not_yet))
    if survey is None:
        raise NotCalibrated("the camera gave no picture")
    return survey.fit()

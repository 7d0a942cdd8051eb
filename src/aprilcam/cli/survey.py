"""`playfield survey` and `playfield adopt`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.dictionaries import DictionaryOption
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, tell
from aprilcam.cli.playfield import PlayfieldArgument
from aprilcam.errors import FrameDisabled, InvalidArgument
from aprilcam.model.dictionaries import AUTO, parse_dictionary

if TYPE_CHECKING:
    from aprilcam.calibration.survey.surveying import SurveyRequest
    from aprilcam.cameras.frames import Frame
    from aprilcam.cameras.recording import Recording
    from aprilcam.client import Client
    from aprilcam.model.measurements import Surveyed

OutputOption = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write the playfield here.")
]


def survey(
    name: Annotated[str, Option(help="The playfield's name, such as table-1.")],
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="[SOURCE...]",
            help="A picture, folder or video for each camera; else the running cameras.",
        ),
    ] = None,
    markers: Annotated[
        str | None,
        Option(metavar="TAGS", help="Such as aruco:1-8,apriltag:1. Default: the still tags on the floor."),
    ] = None,
    distance: Annotated[
        str | None, Option(metavar="A,B=CM", help="Centre to centre, such as aruco:1,aruco:5=161.2.")
    ] = None,
    marker_size_cm: Annotated[
        float | None,
        Option(metavar="S", help="The black square's side. Default: as this machine printed it."),
    ] = None,
    output: OutputOption = None,
    dictionary: DictionaryOption = None,
    camera: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this running camera. Repeatable.")
    ] = None,
    seconds: Annotated[float, Option(help="How long to watch the running cameras.")] = 2.0,
    robots: Annotated[Path | None, Option(metavar="FILE", help="For recordings: a robots document.")] = None,
    lens: Annotated[
        Path | None, Option(metavar="FILE", help="For recordings: a ROS or OpenCV lens file.")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="N", help="For recordings. Default: a video's own, or 30.")
    ] = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Find where the markers lie, and write a playfield. The dictionary defaults to auto.

    From recordings it is written to NAME.json. From the running cameras it is stored, and they are linked.
    """
    from aprilcam.model.documents.files import DOCUMENT_SUFFIXES
    from aprilcam.model.names import checked_name

    try:
        checked_name(name)
    except ValueError as error:
        raise InvalidArgument(f"--name: {error}") from None
    if output and output.suffix.lower() not in DOCUMENT_SUFFIXES:
        raise InvalidArgument(f"{output} should end in .json or .yaml")
    if marker_size_cm is not None and not 0 < marker_size_cm < float("inf"):
        raise InvalidArgument(f"--marker-size-cm should be above 0, not {marker_size_cm:g}")
    if sources:
        if camera:
            raise InvalidArgument(
                "--camera chooses among the running cameras; give it or recordings, not both"
            )
        if output is None and (output := Path(f"{name}.json")).exists():
            raise InvalidArgument(f"{output} exists; choose another name, or replace it with -o {output}")
        request = _request(name, markers, distance, marker_size_cm, robots)
        surveyed = _of_recordings(sources, request, dictionary or [], lens, fps)
    else:
        if robots or lens or fps:
            raise InvalidArgument("--robots, --lens and --fps are for recordings; the daemon has its own")
        client = connect(daemon)
        _read_with(client, name, camera or [], dictionary or [AUTO])
        surveyed = client.survey_playfield(name, markers, distance, marker_size_cm, camera or [], seconds)
    _report(surveyed, output, json)
    if not (json or sources):
        print(f"Stored the playfield {name}, and linked {', '.join(surveyed.cameras)} to it.")


def adopt(
    playfield: PlayfieldArgument = "",
    markers: Annotated[
        str | None, Option(metavar="TAGS", help="Such as aruco:3. Default: any that is misplaced.")
    ] = None,
    output: OutputOption = None,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Store the places at which misplaced markers are now seen. The others, and the origin, stay."""
    surveyed = connect(daemon).adopt_markers(playfield, markers)
    _report(surveyed, output, json)
    if not (json or surveyed.markers):
        print("No marker in view is misplaced.")


def _request(
    name: str, markers: str | None, distance: str | None, size_cm: float | None, robots: Path | None
) -> SurveyRequest:
    from aprilcam.calibration.survey.surveying import SurveyRequest
    from aprilcam.model.documents import Robots
    from aprilcam.model.printed import printed_sizes
    from aprilcam.model.tag_lists import parse_distance, parse_tags

    return SurveyRequest(
        name,
        parse_tags(markers) if markers else (),
        parse_distance(distance) if distance else None,
        size_cm,
        Robots.load(robots) if robots else Robots(),
        printed_sizes(),
    )


def _of_recordings(
    sources: list[Path], request: SurveyRequest, names: list[str], lens: Path | None, fps: float | None
) -> Surveyed:
    from aprilcam.calibration.survey.surveying import survey as solve
    from aprilcam.cameras.recording import Recording
    from aprilcam.cameras.survey_footage import read_footage
    from aprilcam.geometry.lens_files import load_lens

    def play(recording: Recording) -> Iterator[Frame]:
        hidden = recording.kind == "picture" or not sys.stderr.isatty()
        frames, length = recording.ahead(), recording.length_hint
        with typer.progressbar(
            frames, length, label=recording.path.name, file=sys.stderr, hidden=hidden
        ) as shown:
            yield from shown

    recordings = [Recording(source, fps, tell) for source in dict.fromkeys(sources)]
    footage, dictionaries = read_footage(recordings, names, load_lens(lens) if lens else None, play)
    surveyed = solve(footage, request)
    named = {"dictionaries": dictionaries} if dictionaries else {}
    return surveyed.model_copy(update={"playfield": surveyed.playfield | named})


def _read_with(client: Client, playfield: str, cameras: list[str], names: list[str]) -> None:
    """Sets the running cameras to the named dictionaries, or to those of the tags in their pictures."""
    from aprilcam.field.surveys import default_cameras
    from aprilcam.model.tags import DEFAULT_DICTIONARIES

    playfields = {each["name"]: each for each in client.list_playfields()}
    for camera in cameras or default_cameras(client.list_cameras(), playfields, playfield):
        config = client.get_camera_config(camera)
        linked = playfields.get(config.get("playfield"), {})
        read = DEFAULT_DICTIONARIES | linked.get("dictionaries", {}) | config.get("dictionaries", {})
        kinds = _in_view(client, camera, list(read.values())) if AUTO in names else names
        wanted = {parse_dictionary(kind).family: kind for kind in kinds}
        if read | wanted != read:
            client.set_camera_config(config | {"dictionaries": read | wanted})
            tell(f"{camera} now reads {', '.join(wanted.values())}")


def _in_view(client: Client, camera: str, read: list[str]) -> list[str]:
    from aprilcam.cameras.survey_footage import unread_dictionaries

    try:
        return unread_dictionaries(client.get_frame(camera, encoding="png").data, read)
    except FrameDisabled:
        return []


def _report(surveyed: Surveyed, output: Path | None, as_json: bool) -> None:
    if output:
        from aprilcam.model.documents.files import write_document

        write_document(output, surveyed.playfield)
    for warning in surveyed.warnings:
        tell(warning)
    if as_json:
        return print_json(surveyed)
    moved = any(each.moved_cm for each in surveyed.markers)
    headers = ("family", "number", "x cm", "y cm", "sigma mm", "moved cm" if moved else "size cm")
    rows = [
        (
            *each.tag,
            each.position.x,
            each.position.y,
            each.sigma_cm * 10,
            each.moved_cm if moved else each.size_cm,
        )
        for each in surveyed.markers
    ]
    if rows:
        print_table(headers, rows)
    for tag, reason in surveyed.left_out.items():
        print(f"Left out {tag}: {reason}.")
    if output:
        print(f"Wrote {output}.")

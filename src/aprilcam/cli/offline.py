"""`detect` and `track`: pictures and recordings, with no daemon."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aprilcam.cli.dictionaries import DictionaryOption
from aprilcam.cli.output import JsonFlag, print_json, print_table, refuse_both_formats, tell
from aprilcam.cli.quick_start import head_start, seldom_collecting
from aprilcam.cli.tag_tables import optical_columns, optical_values, print_csv, print_summary, tags_in_order
from aprilcam.errors import AprilCamError, InvalidArgument

if TYPE_CHECKING:
    from aprilcam.model.documents import CameraDocument
    from aprilcam.poses import FusedFrame
    from aprilcam.poses.replay import Setup

CameraFile = Annotated[
    Path | None,
    typer.Option("--camera", metavar="FILE", help="A camera document: its position, lens and dictionaries."),
]
LensFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A ROS or OpenCV lens file.")]
RobotsFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A robots document.")]
TagSize = Annotated[
    float | None,
    typer.Option(metavar="S", help="Of tags with no size_cm. With a lens and no playfield, they get poses."),
]


def detect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Pictures.")],
    camera: CameraFile = None,
    dictionary: DictionaryOption = None,
    lens: LensFile = None,
    robots: RobotsFile = None,
    tag_size_cm: TagSize = None,
    as_json: JsonFlag = False,
) -> None:
    from aprilcam.cameras.frames import Frame
    from aprilcam.cameras.pictures import read_picture
    from aprilcam.cameras.tag_advice import storable
    from aprilcam.cameras.tag_reader import TagReader
    from aprilcam.poses import CameraPoses

    document = _camera_document(camera)
    setup = _setup(None, robots, document, None, _lens_file(lens, camera, document), tag_size_cm)
    rows, failed = [], False
    for file in files:
        try:
            gray = read_picture(file)
        except AprilCamError as error:
            tell(str(error))
            failed = True
            continue
        reader = TagReader(dictionary or [], document)
        _, detections = reader.read(Frame.of_pixels(0.0, gray))
        poses = CameraPoses()
        poses.configure(*setup)
        tags = tags_in_order(poses.update(detections, 0.0, (gray.shape[1], gray.shape[0])).to_record(0.0))
        for note in poses.bodies.notes(None):
            tell(f"{file}: {note}")
        found = reader.kinds_read()
        if not tags:
            reader.look_for_others(gray)
            tell("; ".join(filter(None, [f"{file}: no tags found", reader.advice])))
        elif reader.auto:
            tell(f"{file}: {reader.describe(found)}")
        if as_json:
            kinds = {"dictionaries": storable(found)} if reader.auto else {}
            print_json({"file": typer.format_filename(file), "tags": tags, **kinds})
        rows += [
            (file, tag.tag.family, tag.tag.number, tag.pixel.x, tag.pixel.y, *optical_values(tag, setup))
            for tag in tags
        ]
    if rows and not as_json:
        print_table(("file", "family", "number", "x px", "y px", *optical_columns(setup)), rows)
    if failed:
        raise typer.Exit(1)


def track(
    source: Annotated[Path, typer.Argument(help="A picture, a folder of pictures or a video.")],
    playfield: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A playfield document; without one, pixels only.")
    ] = None,
    robots: RobotsFile = None,
    camera_height_cm: Annotated[
        float | None, typer.Option(metavar="H", help="From the field up to the lens.")
    ] = None,
    lens: LensFile = None,
    tag_size_cm: TagSize = None,
    camera: CameraFile = None,
    dictionary: DictionaryOption = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="Default: a video's own times, or 30.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a TagFrame a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a row for each tag in each frame.")] = False,
) -> None:
    """Turn a recording into poses: calibrate from it, then report every frame."""
    from aprilcam.takes.folders import is_take

    refuse_both_formats(as_csv, as_json)
    if is_take(source):
        raise InvalidArgument(f"{source} is a take: `export` gives its poses, and `reprocess` new ones")
    with seldom_collecting():
        document = _camera_document(camera)
        lens = _lens_file(lens, camera, document)
        setup = _setup(playfield, robots, document, camera_height_cm, lens, tag_size_cm)
        frames = _tracked(
            source, fps, document, dictionary or [], setup, quiet=(as_json or as_csv) and sys.stdout.isatty()
        )
        if as_json:
            for frame in frames:
                print(frame.to_record(frame.states.stamp).model_dump_json())
        elif as_csv:
            print_csv((frame.to_record(frame.states.stamp) for frame in frames), setup)
        else:
            print_summary(frame.to_record(frame.states.stamp) for frame in frames)


def _camera_document(path: Path | None) -> CameraDocument:
    from aprilcam.model.documents import CameraDocument
    from aprilcam.model.documents.files import read_document

    data = read_document(path) if path else {}
    # With no daemon, nothing goes by the camera's name.
    return CameraDocument.parse({"name": "recording", **data} if isinstance(data, dict) else data, str(path))


def _lens_file(given: Path | None, camera: Path | None, document: CameraDocument) -> Path | None:
    return given or (camera.parent / document.lens if camera and document.lens else None)


def _setup(
    playfield: Path | None,
    robots: Path | None,
    camera: CameraDocument,
    height: float | None,
    lens: Path | None,
    tag_size_cm: float | None = None,
) -> Setup:
    from aprilcam.geometry.lens_files import load_lens
    from aprilcam.model.documents import Playfield, Robots
    from aprilcam.model.documents.clashes import refuse_mounted_markers
    from aprilcam.poses.replay import Setup

    position = camera.camera_position
    if height is not None:
        if not 0 < height < math.inf:
            raise InvalidArgument(f"--camera-height-cm should be above 0, not {height:g}")
        position = position.model_copy(update={"height_cm": height})
    setup = Setup(
        Playfield.load(playfield) if playfield else None,
        Robots.load(robots) if robots else Robots(),
        position,
        load_lens(lens) if lens else None,
    )
    if tag_size_cm is not None:
        if not (setup.lens or setup.playfield):
            raise InvalidArgument("--tag-size-cm gives poses only with the camera's lens: add --lens FILE")
        sized = setup.robots.as_data() | {"tag_size_cm": tag_size_cm}
        setup = setup._replace(robots=Robots.parse(sized, "--tag-size-cm"))
    refuse_mounted_markers(filter(None, [setup.playfield]), setup.robots.robots)
    return setup


def _tracked(
    source: Path, fps: float | None, camera: CameraDocument, names: list[str], setup: Setup, quiet: bool
) -> Iterator[FusedFrame]:
    from aprilcam.cameras.recording import Recording
    from aprilcam.model.printed import printed_sizes
    from aprilcam.poses import PlayfieldPoses
    from aprilcam.poses.replay import Seen, replay

    recording = Recording(source, fps, tell)

    def seen() -> Iterator[Seen]:
        with head_start(recording.ahead()) as decoded:
            from aprilcam.cameras.background import BackgroundWatch
            from aprilcam.cameras.recorded_tags import read_recording
            from aprilcam.cameras.tag_reader import TagReader
            from aprilcam.vision import warm_up

            reader = TagReader(names, camera, setup.playfield, setup.robots.by_tag)
            warm_up()
        background, markers = BackgroundWatch(), setup.playfield.markers if setup.playfield else {}
        hidden = quiet or recording.kind == "picture" or not sys.stderr.isatty()
        with typer.progressbar(
            decoded, recording.length_hint, show_pos=True, file=sys.stderr, hidden=hidden,
        ) as frames:  # fmt: skip
            for frame, detections in read_recording(reader, frames, lambda text: tell(f"{source}: {text}")):
                height, width = frame.gray.shape
                yield Seen(background.checked(frame.gray, detections, markers), frame.stamp, (width, height))

    fusion = PlayfieldPoses()
    for placed in replay(seen(), setup, tell, printed_sizes()):
        yield from fusion.update(camera.name, placed)

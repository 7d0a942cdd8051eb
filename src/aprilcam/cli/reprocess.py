"""`reprocess`: a take, or several videos together, to a new take."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import tee
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from aprilcam.cli.dictionaries import DictionaryOption
from aprilcam.cli.output import JsonFlag, print_json, tell
from aprilcam.cli.takes import opened, print_take
from aprilcam.errors import InvalidArgument, MalformedDocument, NotCalibrated

if TYPE_CHECKING:
    from aprilcam.calibration.calibration import Calibration
    from aprilcam.poses.replay import Seen
    from aprilcam.takes.detections import CameraFrame
    from aprilcam.takes.settings import FieldSettings
    from aprilcam.takes.take import Take

T = TypeVar("T")
_EACH = "Once for all cameras, or once for each in order."


def reprocess(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="A take, or videos of one playfield.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="TAKE", help="The new take's name, or a path for it.")
    ],
    playfield: Annotated[Path | None, typer.Option(metavar="FILE", help="A playfield document.")] = None,
    robots: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A robots document; a take's other mounts are kept.")
    ] = None,
    camera_height_cm: Annotated[list[float] | None, typer.Option(metavar="H", help=_EACH)] = None,
    lens: Annotated[list[Path] | None, typer.Option(metavar="FILE", help=_EACH)] = None,
    calibration: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="From a state folder, once for each camera.")
    ] = None,
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Calibrate from the take's own detections.")
    ] = False,
    start_s: Annotated[
        list[float] | None, typer.Option(metavar="S", help="When each video starts, if not together.")
    ] = None,
    dictionary: DictionaryOption = None,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="Default: a video's own times, or 30.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out poses again with other mounts, survey or calibration, and write them as a new take."""
    from aprilcam.bringup.replaying import take_of
    from aprilcam.geometry.lens_files import load_lens
    from aprilcam.model.documents import CameraDocument, Playfield, Robots
    from aprilcam.takes.detections import frames_of
    from aprilcam.takes.folders import checked_take_name, refuse_existing, takes_dir
    from aprilcam.takes.reprocessing import reprocessed
    from aprilcam.takes.rewriting import write_take
    from aprilcam.takes.settings import FieldSettings

    folder = refuse_existing(Path(output) if "/" in output else takes_dir() / checked_take_name(output))
    take = None
    if any(map(take_of, sources)):
        if len(sources) > 1 or start_s or dictionary or fps:
            raise InvalidArgument("a take goes alone, and without --start-s, --dictionary or --fps")
        take = opened(sources[0])
        settings = FieldSettings.of(take.field)
        cameras = [each.name for each in take.field.cameras if each.usable] or list(settings.cameras)
    elif playfield is None:
        raise InvalidArgument(f"{sources[0]!r:.200} is no take, and videos need --playfield")
    else:
        cameras = [f"camera-{number + 1}" for number in range(len(sources))]
        settings = FieldSettings({name: CameraDocument.parse({"name": name}) for name in cameras})

    if robots:
        settings.correct_mounts(Robots.load(robots))
    if playfield:
        settings.use_playfield(Playfield.load(playfield))
    if recalibrate:
        settings.calibrations.clear()
    for name, height_cm in _for_each(cameras, camera_height_cm, "--camera-height-cm"):
        settings.set_height(name, height_cm)
    for name, path in _for_each(cameras, lens, "--lens"):
        settings.set_lens(name, load_lens(path))
    for name, path in _for_each(cameras, calibration, "--calibration", shared=False):
        settings.use_calibration(name, _stored_calibration(path))

    changed = any((playfield, robots, camera_height_cm, lens, calibration, recalibrate))
    if take:
        for name in cameras * changed:
            _calibrate(settings, name, _seen_by(take, name))
        frames = frames_of(take)
    else:
        starts = dict(_for_each(cameras, start_s, "--start-s", shared=False))
        if not all(0 <= start < math.inf for start in starts.values()):
            raise InvalidArgument("--start-s should be 0 or more: give the earliest video 0")
        read = partial(_video_frames, settings, dictionary or [], fps)
        videos = [
            read(name, Path(path), starts.get(name, 0)) for name, path in zip(cameras, sources, strict=True)
        ]
        frames = heapq.merge(*videos, key=attrgetter("received"))
    summary = write_take(folder, reprocessed(frames, settings, not changed, tell), settings, take)
    (print_json if as_json else print_take)(summary)


def _for_each(
    cameras: list[str], values: Sequence[T] | None, option: str, shared: bool = True
) -> list[tuple[str, T]]:
    if not values:
        return []
    if shared and len(values) == 1:
        values = [*values] * len(cameras)
    if len(values) != len(cameras):
        raise InvalidArgument(f"give {option} once for each camera, in this order: {', '.join(cameras)}")
    return list(zip(cameras, values, strict=True))


def _stored_calibration(path: Path) -> Calibration:
    from aprilcam.calibration.calibration import Calibration
    from aprilcam.model.documents.files import read_document

    try:
        return Calibration.model_validate(read_document(path)["data"]["value"])
    except (LookupError, TypeError, ValueError):
        raise MalformedDocument(f"{path} is not a file from a state folder's calibrations/") from None


def _seen_by(take: Take, camera: str) -> Iterator[Seen]:
    from aprilcam.takes.detections import frames_of

    return (frame.seen for frame in frames_of(take) if frame.camera == camera)


def _calibrate(settings: FieldSettings, camera: str, frames: Iterator[Seen]) -> None:
    try:
        settings.calibrate(camera, frames)
    except NotCalibrated as error:
        raise NotCalibrated(f"{camera}: {error}") from None


def _video_frames(
    settings: FieldSettings,
    dictionaries: list[str],
    fps: float | None,
    camera: str,
    path: Path,
    start_s: float,
) -> Iterator[CameraFrame]:
    """Calibrates the camera at once, from the video's first frames."""
    from aprilcam.cameras.recorded_tags import read_recording
    from aprilcam.cameras.recording import Recording
    from aprilcam.cameras.tag_reader import TagReader
    from aprilcam.poses.replay import Seen
    from aprilcam.takes.detections import CameraFrame

    document = settings.cameras[camera]
    playfield = settings.playfields[document.playfield or ""]
    reader = TagReader(dictionaries, document, playfield, settings.robots.by_tag)
    found = read_recording(reader, Recording(path, fps, tell).ahead(), lambda text: tell(f"{path}: {text}"))
    first, every = tee(
        Seen(tags, frame.stamp + start_s, (frame.gray.shape[1], frame.gray.shape[0])) for frame, tags in found
    )
    _calibrate(settings, camera, first)
    return (CameraFrame(camera, seen, seen.stamp) for seen in every)

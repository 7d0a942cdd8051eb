"""What a user typed, checked and completed into options. The command line and the launch file share it."""

import importlib.util
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aprilcam.bringup.network import Target
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.replaying import replayed_cameras
from aprilcam.cameras.source_names import check_source
from aprilcam.errors import InvalidArgument, listing
from aprilcam.field.user_files import UserFiles
from aprilcam.model.documents import CameraDocument, CameraPosition, Playfield, Robots
from aprilcam.model.documents.base import first_problem
from aprilcam.model.documents.clashes import refuse_mounted_markers
from aprilcam.model.documents.files import DECIMAL_COMMA
from aprilcam.model.names import checked_name, refuse_collision
from aprilcam.model.options import DEFAULT_CAMERA, CameraOption, OdomLink
from aprilcam.model.paths import config_dir


def resolve_options(
    source: Sequence[str] | None = None, camera: Sequence[str] | None = None, **given: Any
) -> DaemonOptions:
    """Also opens each file that they name, so that a bad one is refused before anything starts."""
    chosen = source and (replayed_cameras(source, camera or []) or named_cameras(source, camera or []))
    options = checked_options(**given, cameras=chosen or [])
    playfields = [Playfield.load(options.playfield)] if options.playfield else []
    refuse_mounted_markers(playfields, Robots.load(options.robots).robots if options.robots else [])
    if options.role == "field" and source:
        raise InvalidArgument("the field role runs no camera, so it takes no source")
    if options.role == "camera" and (options.playfield or options.robots or options.camera_height_cm):
        raise InvalidArgument("give the playfield, the robots and the camera's height to the field's host")
    files = UserFiles.read(options.own_folder(config_dir())).cameras
    cameras = [] if options.role == "field" else options.cameras or configured_cameras(camera or [], files)
    named, heights = [each.name for each in cameras if each.name], len(options.heights_cm)
    if heights > 1 and named and not heights == len(named) == len(cameras):
        raise InvalidArgument(
            f"{heights} camera heights were given for the cameras {listing(named)}: give one for all, or "
            "one for each named camera"
        )
    return options.model_copy(
        update={
            "cameras": cameras if options.take else [_opened(each, files) for each in cameras],
            "playfield": options.playfield and options.playfield.absolute(),
            "robots": options.robots and options.robots.absolute(),
        }
    )


def checked_options(**given: Any) -> DaemonOptions:
    try:
        options = DaemonOptions(**{key: value for key, value in given.items() if value is not None})
        for height_cm in options.heights_cm:
            CameraPosition(height_cm=height_cm)
    except ValidationError as error:
        raise InvalidArgument(first_problem(error)) from None
    heights = given.get("camera_height_cm")
    if isinstance(heights, str) and re.fullmatch(r"\d+,\d", heights):
        raise InvalidArgument(f"camera_height_cm: {heights} {DECIMAL_COMMA}")
    if options.peers and options.network != "lan":
        raise InvalidArgument("peers on other hosts need the lan network")
    for peer in options.peers:
        if ":" in peer or "/" in peer or not Target.parse(peer or "localhost").host:
            raise InvalidArgument(f"a peer is another host's name or IPv4 address, not {peer!r}")
    for link in options.map_to_odom:
        OdomLink.parse(link)
        if not importlib.util.find_spec("tf2_ros"):
            raise InvalidArgument("map_to_odom needs tf2_ros, which comes with a ROS 2 distribution")
    return options


def configured_cameras(names: Sequence[str], files: dict[str, CameraDocument]) -> list[CameraOption]:
    """With no source given: those that the config folder describes, else whatever is attached."""
    names = names or [name for name, file in files.items() if file.source not in (None, "auto")]
    sources = [getattr(files.get(name), "source", None) or "auto" for name in names]
    if not names or ("auto" not in sources and any(file.source == "auto" for file in files.values())):
        sources.append("auto")
    return named_cameras(sources, names)


def named_cameras(sources: Sequence[str], names: Sequence[str]) -> list[CameraOption]:
    if len(names) > len(sources):
        raise InvalidArgument(f"{len(names)} camera names were given for {len(sources)} sources")
    cameras: list[CameraOption] = []
    for index, (source, name) in enumerate(zip_longest(sources, names)):
        if not name and source != "auto":
            name = f"{DEFAULT_CAMERA}-{index + 1}" if index else DEFAULT_CAMERA
        taken = [camera.name for camera in cameras]
        if (name or None) in taken:
            raise InvalidArgument(f"two cameras are called {name or 'auto'}")
        if name:
            try:
                refuse_collision("camera", checked_name(name), filter(None, taken))
            except ValueError as error:
                raise InvalidArgument(f"camera: {error}") from None
        cameras.append(CameraOption(source=source, name=name or None))
    return cameras


def _opened(camera: CameraOption, files: dict[str, CameraDocument]) -> CameraOption:
    lens = getattr(files.get(camera.name or DEFAULT_CAMERA), "lens", None)
    if lens:
        from aprilcam.geometry.lens_files import load_lens  # NumPy would add 50 ms to every start

        load_lens(Path(lens))
    return CameraOption(source=check_source(camera.source), name=camera.name, lens=lens and Path(lens))

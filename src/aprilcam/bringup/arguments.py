"""What a user typed, checked and completed into options. The command line and the launch file share it."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aprilcam.bringup.network import Target
from aprilcam.bringup.options import DaemonOptions
from aprilcam.cameras.source_names import check_source
from aprilcam.errors import InvalidArgument
from aprilcam.field.user_files import UserFiles
from aprilcam.model.documents import CameraDocument, CameraPosition, Playfield, Robots
from aprilcam.model.documents.base import first_problem
from aprilcam.model.names import checked_name, refuse_collision
from aprilcam.model.options import DEFAULT_CAMERA, CameraOption, OdomLink
from aprilcam.model.paths import config_dir
from aprilcam.model.sources import source_kind


def resolve_options(
    source: Sequence[str] | None = None, camera: Sequence[str] | None = None, **given: Any
) -> DaemonOptions:
    sources, names = source or [], camera or []
    try:
        options = DaemonOptions.model_validate(
            {key: value for key, value in given.items() if value is not None}
        )
        CameraPosition(height_cm=options.camera_height_cm)
        for name in names:
            checked_name(name)
    except ValidationError as error:
        raise InvalidArgument(first_problem(error)) from None
    except ValueError as error:
        raise InvalidArgument(f"camera: {error}") from None
    _check_network(options)
    if options.playfield:
        Playfield.load(options.playfield)
    if options.robots:
        Robots.load(options.robots)
    for link in options.map_to_odom:
        OdomLink.parse(link)
        if not importlib.util.find_spec("tf2_ros"):
            raise InvalidArgument("map_to_odom needs tf2_ros, which comes with a ROS 2 distribution")
    if options.role == "field" and sources:
        raise InvalidArgument("the field role runs no camera, so it takes no source")
    if options.role == "camera" and (options.playfield or options.robots or options.camera_height_cm):
        raise InvalidArgument("give the playfield, the robots and the camera's height to the field's host")
    files = {} if "sim" in sources else UserFiles.read(config_dir()).cameras
    return options.model_copy(
        update={
            "cameras": [] if options.role == "field" else _cameras(sources, names, files),
            "playfield": options.playfield and options.playfield.absolute(),
            "robots": options.robots and options.robots.absolute(),
        }
    )


def _check_network(options: DaemonOptions) -> None:
    if options.peers and options.network != "lan":
        raise InvalidArgument("peers on other hosts need the lan network")
    for peer in options.peers:
        if ":" in peer or not Target.parse(peer or "localhost").host:
            raise InvalidArgument(f"a peer is another host's name or IPv4 address, not {peer!r}")


def _cameras(
    sources: Sequence[str], names: Sequence[str], files: dict[str, CameraDocument]
) -> list[CameraOption]:
    if not sources:
        names = names or [name for name, file in files.items() if file.source not in (None, "auto")]
        sources = [getattr(files.get(name), "source", None) or "auto" for name in names]
        if not names or ("auto" not in sources and any(file.source == "auto" for file in files.values())):
            sources = [*sources, "auto"]
    if len(names) > len(sources):
        raise InvalidArgument(f"{len(names)} camera names were given for {len(sources)} sources")
    cameras: list[CameraOption] = []
    for index, source in enumerate(sources):
        name: str | None = f"{DEFAULT_CAMERA}-{index + 1}" if index else DEFAULT_CAMERA
        if index < len(names):
            name = names[index]
        elif source_kind(source) == "auto":
            name = None
        taken = [camera.name for camera in cameras]
        if name in taken:
            raise InvalidArgument(f"two cameras are called {name or 'auto'}")
        if name:
            refuse_collision("camera", name, filter(None, taken))
        lens = getattr(files.get(name or DEFAULT_CAMERA), "lens", None)
        if lens:
            from aprilcam.geometry.lens_files import load_lens

            load_lens(Path(lens))
        cameras.append(CameraOption(source=check_source(source), name=name, lens=lens and Path(lens)))
    return cameras

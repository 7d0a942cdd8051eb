"""`camera_node`, `field_node` and `journal_node`. Each imports only its own node, for memory and start-up."""

import logging
import sys
from pathlib import Path
from typing import Any

from aprilcam.bringup.arguments import configured_cameras
from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.startup import claim_field, daemon_id, start_node
from aprilcam.errors import AprilCamError, InvalidArgument
from aprilcam.field.store import Store
from aprilcam.field.user_files import UserFiles
from aprilcam.model.options import DEFAULT_CAMERA, CameraNodeOptions, CameraOption
from aprilcam.model.paths import config_dir, state_dir
from aprilcam.ros.process import run_node

logger = logging.getLogger(__name__)


def camera_node() -> None:
    from aprilcam.ros.nodes.camera.process import CameraHost

    node, options, given = start_node("camera_node")
    others = [text.partition("=") for text in given.get("other_cameras", [])]
    other_cameras = [CameraOption(name=name or None, source=source) for name, _, source in others]
    own = CameraNodeOptions.model_validate(
        dict(options) | {"cameras": [_camera(options, given)], "other_cameras": other_cameras}
    )
    run_node(node, before_exit=CameraHost(node, own).stop)


def _camera(options: DaemonOptions, given: dict[str, Any]) -> CameraOption:
    try:
        files = UserFiles.read(config_dir()).cameras
    except AprilCamError as error:
        # A file edited badly while the daemon runs must not keep a restarted camera from working.
        if not options.cameras:
            raise
        logger.warning("%s", error)
        files = {}
    cameras = options.cameras or configured_cameras(given.get("camera", []), files)
    if len(cameras) > 1:
        raise InvalidArgument("a camera_node runs one camera: choose it with `source` or `camera`")
    lens = given.get("lens") or getattr(files.get(cameras[0].name or DEFAULT_CAMERA), "lens", None)
    return cameras[0].model_copy(update={"lens": lens and Path(lens)})


def field_node() -> None:
    from aprilcam.ros.nodes.field.process import create

    node, options, _ = start_node("field_node")
    claim_field(options)
    if options.take:
        from aprilcam.takes.settings import FieldSettings
        from aprilcam.takes.take import Take

        FieldSettings.of(Take(options.take).field).put_in(Store(state_dir(), logger.warning))
    run_node(node, create(node, options, daemon_id(), on_loopback=options.network == "local"))


def journal_node() -> None:
    from aprilcam.ros.nodes.journal.process import create

    node, _, _ = start_node("journal_node")
    run_node(node, create(node))


if __name__ == "__main__":
    with one_line_exit():
        {main.__name__: main for main in (camera_node, field_node, journal_node)}[sys.argv[1]]()

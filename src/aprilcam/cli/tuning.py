"""The tuning behind `aprilcam camera config --tune`."""

import queue
import time
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, Any

from aprilcam.errors import CameraNotPresent, FrameDisabled, InvalidArgument

if TYPE_CHECKING:
    from aprilcam.cameras.frames import Pixels
    from aprilcam.cameras.tuning import Trial, Tuned
    from aprilcam.client import Client

_SETTLE_S = 0.3  # for a setting to reach the camera, and the frames in flight to pass
_STATUS_TIMEOUT_S = 5.0


def tune(client: "Client", camera: str | None) -> "Tuned":
    """Leaves the exposure found and its gain as the live config. If it fails, the config is as it was."""
    from aprilcam.cameras import jpeg
    from aprilcam.cameras.tuning import FRAMES_PER_TRIAL, score, sweep

    document = client.get_camera_config(camera or "")
    name, settings = document["name"], document.get("settings", {})
    client.get_tags(name)
    status = _next_status(client, name)
    if status["exposure"] is None:
        raise InvalidArgument(f"{name} has no exposure control to tune; only attached cameras can have one")
    # Automatic exposure has set the gain, which the camera forgets when it is unplugged.
    if status["gain"] is not None:
        settings = {"gain": status["gain"]} | settings

    def push(exposure: int) -> None:
        client.set_camera_config(
            document | {"settings": settings | {"auto_exposure": 1, "exposure": exposure}}
        )
        time.sleep(_SETTLE_S)

    def try_exposure(exposure: int) -> "tuple[Trial, Pixels | None]":
        push(exposure)
        with closing(client.stream_tags(name)) as frames:  # type: ignore[type-var]
            trial = score(exposure, list(islice(frames, FRAMES_PER_TRIAL)))
        try:
            return trial, jpeg.decode(client.get_frame(name, max_width=320).data, "GRAY")[:, :, 0]
        except FrameDisabled:
            return trial, None

    try:
        tuned = sweep(try_exposure, settings.get("fps") or 30.0)
        push(tuned.exposure)
        real = _next_status(client, name)["exposure"]  # a camera moves it into its own range
        if real not in (None, tuned.exposure):
            push(real)
            tuned = tuned.model_copy(update={"exposure": real})
    except BaseException:
        client.set_camera_config(document)
        raise
    return tuned.model_copy(update={"gain": settings.get("gain")})


def _next_status(client: "Client", camera: str) -> dict[str, Any]:
    from aprilcam.msg import CameraStatus
    from aprilcam.ros.convert import from_message
    from aprilcam.ros.graph import STATUS, topic

    heard: queue.Queue[Any] = queue.Queue()

    def keep(status: Any) -> None:
        if status.name == camera:
            heard.put(status)

    cancel = client.subscribe(CameraStatus, topic("camera_status"), keep, STATUS)
    try:
        return from_message(heard.get(timeout=_STATUS_TIMEOUT_S))
    except queue.Empty:
        raise CameraNotPresent(f"camera {camera} does not report its status") from None
    finally:
        cancel()

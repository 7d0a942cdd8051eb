"""Asks the cameras for the frames that they hold."""

import threading
from typing import Any

from aprilcam.errors import CameraNotPresent, ConnectionFailed
from aprilcam.model.frame_ring import RingPage
from aprilcam.ros.graph import CALLS, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import call
from aprilcam.srv import GetHeldFrames

_DISCOVERY_S = 1.0


class CameraFrames:
    def __init__(self, node: AprilCamNode) -> None:
        self._node = node
        self._clients: dict[str, Any] = {}
        self._connecting = threading.Lock()

    def connect(self, camera: str) -> Any:
        with self._connecting:
            if camera not in self._clients:
                name = topic("cameras", camera, "get_held_frames")
                self._clients[camera] = self._node.create_client(GetHeldFrames, name, qos_profile=CALLS)
            return self._clients[camera]

    def read(self, camera: str, timeout_s: float, from_s: float, count: int, pictures: bool) -> RingPage:
        client = self.connect(camera)
        if not (
            client.service_is_ready() or (timeout_s > _DISCOVERY_S and client.wait_for_service(_DISCOVERY_S))
        ):
            raise CameraNotPresent(f"{camera} is not running, so none of its frames are held")
        try:
            return RingPage(**call(client, timeout_s, from_s=from_s, count=count, pictures=pictures))
        except ConnectionFailed:
            raise CameraNotPresent(
                f"the process of {camera}, which holds its frames, does not answer"
            ) from None

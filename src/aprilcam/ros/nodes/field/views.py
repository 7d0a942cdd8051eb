"""`get_frame`, and the deskewed topics. Pictures are worked on away from the node's thread."""

import contextlib
import threading
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage

from aprilcam import srv
from aprilcam.errors import AprilCamError, CameraNotPresent, ConnectionFailed
from aprilcam.field.field import Field
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.views.records import FRAMES_A_SECOND, EncodedImage, Encoding, ViewRequest
from aprilcam.field.views.viewer import Viewer
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import CALLS, topic
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import call, serve

_CAMERA_TIMEOUT_S = 5.0
_STREAMED = ViewRequest(deskewed=True, max_width=1920)


class Views:
    def __init__(self, node: Node, field: Field, annotations: Annotations, sightings: Sightings) -> None:
        self._node, self._field = node, field
        self._viewer = Viewer(field, annotations.boards, sightings, self._fetch)
        self._sources: dict[str, Any] = {}
        self._publishers: dict[str, Any] = {}
        self._streams: dict[str, threading.Thread] = {}
        self._connecting = threading.Lock()
        serve(node, srv.GetFrame, "get_frame", self._viewer.get_frame, slow=True)

    def follow_cameras(self) -> None:
        for camera in self._field.snapshot().cameras:
            self._source(camera.name)
            if camera.name not in self._publishers:
                name = topic("cameras", camera.name, "deskewed", "compressed")
                self._publishers[camera.name] = self._node.create_publisher(
                    CompressedImage, name, QoSProfile(depth=1)
                )

    def start_streams_that_are_read(self) -> None:
        for camera, publisher in self._publishers.items():
            stream = self._streams.get(camera)
            if publisher.get_subscription_count() and not (stream and stream.is_alive()):
                self._streams[camera] = threading.Thread(target=self._stream, args=(camera,), daemon=True)
                self._streams[camera].start()

    def _source(self, camera: str) -> Any:
        with self._connecting:
            if camera not in self._sources:
                self._sources[camera] = self._node.create_client(
                    srv.GetImage, topic("cameras", camera, "get_image"), qos_profile=CALLS
                )
            return self._sources[camera]

    def _stream(self, name: str) -> None:
        publisher, published = self._publishers[name], None
        while publisher.get_subscription_count():
            due = time.monotonic() + 1 / FRAMES_A_SECOND
            # A camera that is away or uncalibrated sends nothing; list_cameras and /diagnostics say why.
            with contextlib.suppress(AprilCamError):
                camera = self._viewer.camera_for(name, _STREAMED)
                picture = self._viewer.picture(camera, _STREAMED)
                if picture.timestamp != published:
                    frame = self._field.snapshot().frame_of(camera.playfield or "")
                    fields = {
                        "timestamp": picture.timestamp,
                        "data": picture.data,
                        "format": "jpeg",
                        "frame_id": frame,
                    }
                    publisher.publish(to_message(CompressedImage, fields))
                    published = picture.timestamp
            time.sleep(max(due - time.monotonic(), 0))

    def _fetch(self, camera: str, encoding: Encoding) -> EncodedImage:
        try:
            answer = call(self._source(camera), _CAMERA_TIMEOUT_S, encoding=encoding)
        except ConnectionFailed:
            raise CameraNotPresent(f"the process of {camera} does not answer") from None
        return EncodedImage(**answer, encoding=encoding)

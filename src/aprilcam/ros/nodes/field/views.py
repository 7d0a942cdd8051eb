"""`get_frame`, and the deskewed topics. Pictures are worked on away from the node's thread."""

import contextlib
import threading
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage

from aprilcam import srv
from aprilcam.errors import AprilCamError, CameraNotPresent, ConnectionFailed, FrameDisabled, FrameThrottled
from aprilcam.field import Field
from aprilcam.field.places.coverage import absence, lack_of_calibration
from aprilcam.field.views.records import (
    FRAMES_A_SECOND,
    EncodedImage,
    Encoding,
    MaxBytes,
    MaxWidth,
    ViewRequest,
)
from aprilcam.model.rate_limit import RateLimit
from aprilcam.model.records import Camera, TagRecord
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import CALLS, topic
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import call, serve

_CAMERA_TIMEOUT_S = 5.0
_TRACKING_TIMEOUT_S = 0.5
_STREAMED = ViewRequest(deskewed=True, max_width=1920)


class Views:
    def __init__(self, node: Node, field: Field, annotations: Annotations) -> None:
        self._node, self._field, self._annotations = node, field, annotations
        self._limit = RateLimit(FRAMES_A_SECOND, 1.0, "get_frame", FrameThrottled)
        self._sources: dict[str, Any] = {}
        self._publishers: dict[str, Any] = {}
        self._streams: dict[str, threading.Thread] = {}
        self._connecting = threading.Lock()
        serve(node, srv.GetFrame, "get_frame", self._get_frame, slow=True)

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
                camera = self._able_camera(name, _STREAMED)
                picture = self._picture(camera, _STREAMED)
                if picture.timestamp != published:
                    frame = self._field.snapshot().frame_of(camera.playfield or "")
                    fields = {**vars(picture), "format": "jpeg", "frame_id": frame}
                    publisher.publish(to_message(CompressedImage, fields))
                    published = picture.timestamp
            time.sleep(max(due - time.monotonic(), 0))

    def _get_frame(
        self,
        camera: str,
        deskewed: bool,
        encoding: Encoding,
        overlay: bool,
        max_width: MaxWidth | None,
        max_bytes: MaxBytes | None,
        client_id: str,
    ) -> EncodedImage:
        view = ViewRequest(
            deskewed=deskewed, encoding=encoding, overlay=overlay, max_width=max_width, max_bytes=max_bytes
        )
        chosen = self._able_camera(camera, view)
        self._limit.admit(client_id)
        return self._picture(chosen, view)

    def _able_camera(self, reference: str, view: ViewRequest) -> Camera:
        snapshot = self._field.snapshot()
        if not snapshot.allow_frame:
            raise FrameDisabled("this daemon was started with allow_frame off; poses and tags still work")
        camera = snapshot.camera(reference)
        if not camera.usable:
            raise absence(camera)
        if view.deskewed and (camera.calibration_stale or not camera.calibrated):
            raise lack_of_calibration(camera)
        return camera

    def _picture(self, camera: Camera, view: ViewRequest) -> EncodedImage:
        try:
            answer = call(self._source(camera.name), _CAMERA_TIMEOUT_S, encoding=view.encoding)
        except ConnectionFailed:
            raise CameraNotPresent(f"the process of {camera.name} does not answer") from None
        source = EncodedImage(**answer, encoding=view.encoding)
        if view.takes_as_it_is(source):
            return source
        tags = self._tags_at(camera.name, source.timestamp) if view.overlay else []
        from aprilcam.field.views.render import Setting, render  # loads OpenCV

        calibration = None if camera.calibration_stale else self._field.calibration(camera.name)
        playfield = self._field.snapshot().playfields.get(camera.playfield or "")
        if view.deskewed and not (calibration and playfield):
            raise lack_of_calibration(camera)
        drawn = self._annotations.contents(playfield.name).annotations if playfield and view.overlay else []
        return render(source, view, Setting(calibration, playfield, tags, drawn))

    def _tags_at(self, camera: str, stamp: float) -> list[TagRecord]:
        """Those of the very frame in the picture, which may still be with the tracker."""
        history = self._field.live_camera(camera).history
        deadline = time.monotonic() + _TRACKING_TIMEOUT_S
        while history[-1][1].stamp < stamp - 1e-4 and time.monotonic() < deadline:
            time.sleep(0.002)
        with self._field.lock:
            nearest = min((placed for _, placed in history), key=lambda placed: abs(placed.stamp - stamp))
        return nearest.to_record(stamp).tags

"""A camera's picture topics. None is built unless it is read."""

import threading
from array import array
from contextlib import suppress

import numpy as np
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame
from aprilcam.cameras.newest import Newest
from aprilcam.errors import UnreadableSource
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.camera.held_frames import ClipFrames
from aprilcam.ros.nodes.camera.lens import CameraLens

_IMAGES_OUT = QoSProfile(depth=2)  # reliable, which best-effort readers can read too


def _may_hold(field: FieldSnapshot | None, allow_frame: bool) -> bool:
    return allow_frame and field is not None and field.allow_clip


class ImageTopics:
    """Colour and encoding are slow, so they are done on a thread that drops frames before tracking would."""

    def __init__(self, camera: str, node: AprilCamNode, lens: CameraLens, gray: bool) -> None:
        self._frame_id = node.optical_frame(camera)
        self._lens = lens
        self._gray = gray
        images = topic("cameras", camera, "image_raw")
        self._raw = node.create_publisher(Image, images, _IMAGES_OUT)
        self._compressed = node.create_publisher(CompressedImage, f"{images}/compressed", _IMAGES_OUT)
        self._info = node.create_publisher(CameraInfo, topic("cameras", camera, "camera_info"), STREAM)
        self._held = ClipFrames(camera, node)
        self._waiting: Newest[Frame] = Newest()
        self._stopping = threading.Event()
        self._builder: threading.Thread | None = None

    def publish(self, frame: Frame, field: FieldSnapshot | None, allow_frame: bool) -> None:
        if self._info.get_subscription_count():
            self._info.publish(self._camera_info(frame, field))
        self._held.allowed = _may_hold(field, allow_frame)
        if not allow_frame:
            return
        if frame.jpeg:
            self._share_jpeg(frame, frame.jpeg)
        if (not frame.jpeg and self._wants_jpeg()) or self._raw.get_subscription_count():
            if self._builder is None:
                self._builder = threading.Thread(target=self._build, name="images", daemon=True)
                self._builder.start()
            self._waiting.offer(frame)

    def tick(self, field: FieldSnapshot | None, allow_frame: bool) -> None:
        self._held.review(_may_hold(field, allow_frame))

    def stop(self) -> None:
        self._stopping.set()
        if self._builder:
            self._builder.join(timeout=1.0)

    def _build(self) -> None:
        while not self._stopping.is_set():
            frame, _ = self._waiting.take(READ_TIMEOUT_S)
            if frame is None:
                continue
            with suppress(UnreadableSource):
                if self._raw.get_subscription_count():
                    self._publish_raw(frame)
                if not frame.jpeg and self._wants_jpeg():
                    self._share_jpeg(frame, frame.picture.as_jpeg())

    def _header(self, frame: Frame) -> Header:
        return Header(stamp=to_time(frame.stamp), frame_id=self._frame_id)

    def _wants_jpeg(self) -> bool:
        return self._held.allowed or bool(self._compressed.get_subscription_count())

    def _share_jpeg(self, frame: Frame, data: bytes) -> None:
        self._held.add(frame.stamp, data)
        if self._compressed.get_subscription_count():
            header = self._header(frame)
            self._compressed.publish(CompressedImage(header=header, format="jpeg", data=array("B", data)))

    def _publish_raw(self, frame: Frame) -> None:
        pixels = np.ascontiguousarray(frame.gray if self._gray else frame.colour())
        height, width = pixels.shape[:2]
        encoding = "mono8" if pixels.ndim == 2 else "bgr8"
        header = self._header(frame)
        image = Image(header=header, height=height, width=width, encoding=encoding, step=pixels[0].size)
        image.data.frombytes(pixels.data.cast("B"))
        self._raw.publish(image)

    def _camera_info(self, frame: Frame, field: FieldSnapshot | None) -> CameraInfo:
        """A matrix of zeros is how ROS says that the lens is unknown."""
        height, width = frame.gray.shape
        info = CameraInfo(header=self._header(frame), width=width, height=height)
        if lens := self._lens.best(field, (width, height)):
            info.distortion_model, info.d = lens.distortion_model, list(lens.coefficients)
            info.k, info.r, info.p = lens.matrix, np.eye(3).ravel(), lens.projection
        return info

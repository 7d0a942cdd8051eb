"""One camera as ROS sees it: its status, its newest picture and the path of each frame."""

import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from dataclasses import field as default
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from aprilcam.cameras.capture import Capture
from aprilcam.cameras.frames import Frame, Source
from aprilcam.cameras.health import Notes
from aprilcam.cameras.sources import open_file, stream_opener
from aprilcam.errors import CameraNotPresent, FrameDisabled
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.documents.camera import CameraDocument
from aprilcam.model.options import CameraNodeOptions, CameraOption
from aprilcam.model.sources import redact, source_kind
from aprilcam.msg import CameraStatus
from aprilcam.ros.convert import printable, to_message
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.camera.images import ImageTopics
from aprilcam.ros.nodes.camera.lens import CameraLens
from aprilcam.ros.nodes.camera.tracker import CameraTracker
from aprilcam.ros.services import serve
from aprilcam.srv import GetImage
from aprilcam.takes.folders import is_take

if TYPE_CHECKING:
    from aprilcam.cameras.v4l2.naming import DeviceNames
    from aprilcam.cameras.v4l2.source import Learned
    from aprilcam.ros.nodes.camera.topic_source import TopicSource

FIELD_PATIENCE_S = 3.0
FIRST_FRAME_PATIENCE_S = 3.0
_log = logging.getLogger(__name__)


@dataclass
class Shared:
    """What the cameras of one process have in common."""

    options: CameraNodeOptions
    node: AprilCamNode
    status_publisher: Any
    kernels_loaded: threading.Event
    device_names: Callable[[], "DeviceNames"]
    instance: str = default(default_factory=lambda: uuid.uuid4().hex)
    field: FieldSnapshot | None = None
    field_heard: threading.Event = default(default_factory=threading.Event)
    stopping: threading.Event = default(default_factory=threading.Event)

    @property
    def allow_frame(self) -> bool:
        """Not before the field has said so."""
        return self.options.allow_frame and self.field is not None and self.field.allow_frame


class CameraDriver:
    def __init__(self, name: str, option: CameraOption, shared: Shared) -> None:
        self._name = name
        self._source = option.source
        self._kind = source_kind(option.source)
        self._is_device = self._kind in ("auto", "device")
        self._shared = shared
        self._notes = Notes()
        self._blank_document = CameraDocument(name=name)
        self._lens = CameraLens(name, option.lens, self._notes)
        self._tracker = CameraTracker(name, shared.node, shared.options, self._notes)
        self._images = ImageTopics(name, shared.node, self._lens, gray=self._tracker.needs_images)
        self._topic: TopicSource | None = None
        self._newest: Frame | None = None
        self._started = threading.Event()
        self._logged: tuple[str, str] = ("starting", "")
        self._announcing = threading.Lock()
        self._capture = Capture(
            self._opener(),
            self._on_frame,
            self.announce,
            device=self._is_device,
            stream=self._kind == "stream",
        )
        serve(shared.node, GetImage, f"cameras/{name}/get_image", self._get_image, slow=True)
        threading.Thread(target=self._start, name="start", daemon=True).start()

    def stop(self) -> None:
        self._capture.stop()
        self._images.stop()

    def tick(self) -> None:
        self._capture.watch()
        self._images.tick(self._shared.field, self._shared.allow_frame)
        if self._topic:
            self._topic.follow_info()
        self.announce()

    def announce(self) -> None:
        with self._announcing:
            state, detail = self._capture.condition
            if state != "starting":
                self._started.set()
            if state == "ok" and self._tracker.fault:
                state, detail = "silent", self._tracker.fault
            elif state == "ok":
                detail = str(self._notes)
            if (state, detail) != self._logged:
                self._logged = (state, detail)
                _log.info("camera %s: %s", self._name, ": ".join(filter(None, self._logged)))
            meter, now = self._capture.meter, time.monotonic()
            height, width = self._newest.gray.shape if self._newest else (0, 0)
            skew_s = self._topic.skew_s if self._topic else 0.0
            status = {
                "name": self._name,
                "host": socket.gethostname(),
                "instance": self._shared.instance,
                "source": printable(redact(self._source)),
                "identity": self._notes.identity,
                "state": state,
                "detail": printable(detail),
                "tag_advice": self._tracker.advice,
                "width": width,
                "height": height,
                "pixel_format": self._notes.pixel_format,
                "fps": meter.fps(now) if state == "ok" else 0.0,
                "frames": meter.frames,
                "dropped": meter.dropped,
                "age_s": meter.age_s(now),
                "latency_s": meter.latency_s(),
                "clock_skew_s": skew_s,
                "exposure": self._notes.exposure,
                "gain": self._notes.gain,
                "lens": self._lens.own,
            }
            self._shared.status_publisher.publish(to_message(CameraStatus, status))

    def _document(self) -> CameraDocument:
        documents = self._shared.field.camera_documents if self._shared.field else {}
        return documents.get(self._name, self._blank_document)

    def _opener(self) -> Callable[[], Source]:
        shared = self._shared
        if self._kind == "file" and is_take(Path(self._source)):
            from aprilcam.ros.nodes.camera.take_source import TakeSource

            return partial(TakeSource, self._source, self._name)
        if self._kind == "file":
            return partial(open_file, self._source, self._notes)
        if self._kind == "stream":
            return stream_opener(self._source)
        if self._kind == "sim":
            return self._open_simulator
        if self._kind == "topic":
            from aprilcam.ros.nodes.camera.topic_source import TopicSource

            name = self._source.removeprefix("topic:")
            topic = self._topic = TopicSource(name, shared.node, self._lens.take_info)
            return lambda: topic
        from aprilcam.cameras.v4l2.source import NamedDevice

        node = Path(self._source) if self._kind == "device" else None
        return NamedDevice(
            self._name,
            node,
            shared.device_names(),
            lambda: self._document().settings,
            self._notes,
            self._learned,
        ).open

    def _learned(self) -> "Learned":
        from aprilcam.cameras.v4l2.source import Learned

        field = self._shared.field
        if field is None or self._name not in field.calibrations:
            return Learned()
        known, readout = field.camera(self._name), field.calibrations[self._name].get("readout", {})
        readout_s = abs(readout.get("down_s", 0.0) + readout.get("across_s", 0.0))
        return Learned(known.calibrated and not known.calibration_stale, readout_s)

    def _open_simulator(self) -> Source:
        from aprilcam.ros.nodes.camera.sim_source import SimSource

        return SimSource(self._shared.node, self._shared.options)

    def _start(self) -> None:
        self._shared.kernels_loaded.wait()
        if self._is_device:  # or it would start in a mode that the field's settings replace at once
            self._shared.field_heard.wait(FIELD_PATIENCE_S)
        self._capture.start()

    def _on_frame(self, frame: Frame) -> None:
        shared = self._shared
        if offset_ms := self._document().settings.stamp_offset_ms:
            frame = replace(frame, stamp=frame.stamp + offset_ms / 1000)
        began = self._topic.arrival if self._topic else frame.stamp  # a topic's stamps are another clock's
        if shared.node.use_sim_time and not self._topic:
            frame = replace(frame, stamp=shared.node.now())
        field = shared.field
        self._newest = frame = self._tracker.track(frame, self._document(), field)
        self._capture.meter.record_latency(time.time() - began)
        self._images.publish(frame, shared.field, shared.allow_frame)

    def _get_image(self, encoding: Literal["", "jpeg", "png"]) -> dict[str, Any]:
        self._shared.field_heard.wait(FIELD_PATIENCE_S)
        if not self._shared.allow_frame:
            raise FrameDisabled(f"pictures from {self._name} are turned off on this daemon")
        self._started.wait(FIRST_FRAME_PATIENCE_S)
        frame, (state, detail) = self._newest, self._capture.condition
        if frame is None or state != "ok":
            raise CameraNotPresent(f"camera {self._name} gives no frames: {detail or state}")
        if encoding == "png":
            import cv2

            data = cv2.imencode(".png", frame.colour())[1].tobytes()
        else:
            data = frame.picture.as_jpeg()
        height, width = frame.gray.shape
        return {"timestamp": frame.stamp, "width": width, "height": height, "data": data}

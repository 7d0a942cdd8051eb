"""A camera's frames to detections: packed for the field first, then for whoever else reads them."""

import threading
import time
from typing import TYPE_CHECKING, Any

from apriltag_msgs.msg import AprilTagDetectionArray
from std_msgs.msg import Header

from aprilcam.cameras.background import BackgroundWatch
from aprilcam.cameras.frames import Frame
from aprilcam.cameras.health import Notes
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.documents.camera import CameraDocument
from aprilcam.model.options import DEFAULT_CAMERA, CameraNodeOptions
from aprilcam.model.tags import Detections
from aprilcam.msg import PackedDetections
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.camera.apriltag_ros import ApriltagRos, detection_array
from aprilcam.ros.packed import pack_detections

if TYPE_CHECKING:
    from aprilcam.cameras.tag_reader import TagReader

_CHECK_EVERY_S = 0.5


class CameraTracker:
    def __init__(self, camera: str, node: AprilCamNode, options: CameraNodeOptions, notes: Notes) -> None:
        self._camera, self._frame_id = camera, node.optical_frame(camera)
        self._packed = node.create_publisher(PackedDetections, topic("packed_detections"), STREAM)
        detections = topic("cameras", camera, "detections")
        self._standard = node.create_publisher(AprilTagDetectionArray, detections, STREAM)
        # Cameras that `auto` finds after the first had no name when apriltag_ros was started for each.
        planned = camera == (options.cameras[0].name or DEFAULT_CAMERA)
        outside = planned and options.detector == "apriltag_ros"
        self._outside = ApriltagRos(camera, node, notes) if outside else None
        self._names, self._notes = options.dictionary, notes
        self._reader: TagReader | None = None
        self._field: FieldSnapshot | None = None
        self._check_at = 0.0
        self._background = BackgroundWatch()
        self.advice = ""
        self._made_for: tuple[Any, ...] = ()
        self._frame_index = -1

    @property
    def needs_images(self) -> bool:
        return self._outside is not None

    @property
    def fault(self) -> str:
        return self._outside.fault if self._outside else ""

    def track(self, frame: Frame, document: CameraDocument, field: FieldSnapshot | None) -> Frame:
        """Returns the frame that the corners are in."""
        reader = self._reader_for(document, field)
        frame, found = reader.read(frame)
        index = self._frame_index = self._frame_index + 1
        camera, stamp, (height, width) = self._camera, frame.stamp, frame.gray.shape

        def publish(detections: Detections) -> None:
            if field:  # until it is heard, the camera's allow-list is unknown
                playfield = field.playfields.get(document.playfield or "")
                markers = playfield.markers if playfield and camera in field.calibrations else {}
                detections = self._background.checked(frame.gray, detections, markers)
                self._packed.publish(pack_detections(camera, detections, stamp, index, (width, height)))
            if self._standard.get_subscription_count():
                dictionaries = {family: kinds[0].codes for family, kinds in reader.dictionaries.items()}
                header = Header(stamp=to_time(stamp), frame_id=self._frame_id)
                self._standard.publish(detection_array(header, detections, dictionaries))

        if self._outside:
            self._outside.expect(stamp, found, document, publish)
        else:
            publish(found)
        self._watch_dictionaries(reader, frame)
        return frame

    def _reader_for(self, document: CameraDocument, field: FieldSnapshot | None) -> "TagReader":
        if self._reader and field is self._field:
            return self._reader
        playfield = field.playfields.get(document.playfield or "") if field else None
        robots = set(field.robots.by_tag) if field else set()
        wanted = (document.dictionaries, document.allowed_ids, playfield, robots)
        if self._reader is None or wanted != self._made_for:
            from aprilcam.cameras.tag_reader import TagReader  # loads the kernels

            if self._outside:
                document = document.model_copy(
                    update={"allowed_ids": document.allowed_ids | {"apriltag": []}}
                )
            self._reader, self._made_for = TagReader(self._names, document, playfield, robots), wanted
        self._field = field
        return self._reader

    def _watch_dictionaries(self, reader: "TagReader", frame: Frame) -> None:
        now = time.monotonic()
        if now < self._check_at or self._outside:
            return
        self._check_at, self.advice = now + _CHECK_EVERY_S, reader.advice
        found = reader.kinds_read() if reader.auto else None
        self._notes.remarks["dictionary"] = f"reading {reader.describe(found)}" if found else self.advice
        # Seldom, and off this thread: a search for every kind of tag takes several frames' time.
        if reader.search_is_due(now):
            threading.Thread(target=reader.look_for_others, args=(frame.gray.copy(),), daemon=True).start()

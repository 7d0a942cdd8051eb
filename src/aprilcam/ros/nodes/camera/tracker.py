"""A camera's frames to detections: packed for the field first, then for whoever else reads them."""

from typing import TYPE_CHECKING, Any

from apriltag_msgs.msg import AprilTagDetectionArray
from std_msgs.msg import Header

from aprilcam.cameras.frames import Frame
from aprilcam.cameras.health import Notes
from aprilcam.model.documents.camera import CameraDocument
from aprilcam.model.options import DEFAULT_CAMERA, CameraNodeOptions
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Detections
from aprilcam.msg import PackedDetections
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.camera.apriltag_ros import ApriltagRos, detection_array
from aprilcam.ros.packed import pack_detections

if TYPE_CHECKING:
    from aprilcam.vision import Tracker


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
        self._tracker: Tracker | None = None
        self._made_for: tuple[Any, ...] = ()
        self._frame_index = -1

    @property
    def needs_images(self) -> bool:
        return self._outside is not None

    @property
    def fault(self) -> str:
        return self._outside.fault if self._outside else ""

    def track(self, frame: Frame, document: CameraDocument, to_field: bool) -> None:
        """Until the field has been heard, the camera's allow-list is unknown, so nothing goes `to_field`."""
        found = self._tracker_for(document).update(frame.gray, frame.stamp)
        index = self._frame_index = self._frame_index + 1
        camera, stamp, (height, width) = self._camera, frame.stamp, frame.gray.shape

        def publish(detections: Detections) -> None:
            if to_field:
                self._packed.publish(pack_detections(camera, detections, stamp, index, (width, height)))
            if self._standard.get_subscription_count():
                dictionaries = DEFAULT_DICTIONARIES | document.dictionaries
                header = Header(stamp=to_time(stamp), frame_id=self._frame_id)
                self._standard.publish(detection_array(header, detections, dictionaries))

        if self._outside:
            self._outside.expect(stamp, found, document, publish)
        else:
            publish(found)

    def _tracker_for(self, document: CameraDocument) -> "Tracker":
        wanted = (document.dictionaries, document.allowed_ids)
        if self._tracker is None or wanted != self._made_for:
            from aprilcam.vision import Tracker

            allowed_ids = document.allowed_ids | {"apriltag": []} if self._outside else document.allowed_ids
            self._tracker, self._made_for = Tracker(document.dictionaries, allowed_ids), wanted
        return self._tracker

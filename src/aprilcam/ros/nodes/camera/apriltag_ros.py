"""apriltag_ros both ways: our detections in its message, and its detections in place of ours."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from apriltag_msgs.msg import AprilTagDetection, AprilTagDetectionArray, Point
from rclpy.node import Node
from std_msgs.msg import Header

from aprilcam.cameras.apriltag_ros import family_name, homographies, our_corners, their_corners
from aprilcam.cameras.health import Notes
from aprilcam.model.documents.camera import CameraDocument
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Detections, Family
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import STREAM, topic

PATIENCE_S = 2.0
_MAX_WAITING = 120
_SIGMA_PX = 0.1  # its messages do not say
# Consumers set thresholds of about 20 to 50 on this. Our tracker has already refused what is doubtful.
_DECISION_MARGIN = 100.0


def detection_array(
    header: Header, detections: Detections, dictionaries: Mapping[Family, str]
) -> AprilTagDetectionArray:
    corners = their_corners(detections.corners)
    tags = [
        AprilTagDetection(
            family=family_name(tag.family, dictionaries[tag.family]),
            id=tag.number,
            decision_margin=_DECISION_MARGIN,
            centre=Point(x=float(homography[0, 2]), y=float(homography[1, 2])),
            corners=[Point(x=x, y=y) for x, y in points],
            homography=homography.ravel(),
        )
        for tag, points, homography in zip(
            detections.ids, corners.tolist(), homographies(corners), strict=True
        )
    ]
    return AprilTagDetectionArray(header=header, detections=tags)


@dataclass(frozen=True)
class _Waiting:
    stamp: object
    markers: Detections
    document: CameraDocument
    publish: Callable[[Detections], None]


class ApriltagRos:
    """It reads no ArUco, which a field's markers mostly are, so each frame's wait here for its AprilTags."""

    def __init__(self, camera: str, node: Node, notes: Notes) -> None:
        self._topic = topic("cameras", camera, "apriltag_ros", "detections")
        self._notes = notes
        self._waiting: list[_Waiting] = []
        self._unanswered_since: float | None = None
        self._lock = threading.Lock()
        node.create_subscription(AprilTagDetectionArray, self._topic, self._on_detections, STREAM)

    @property
    def fault(self) -> str:
        since = self._unanswered_since
        if since is None or time.monotonic() - since < PATIENCE_S:
            return ""
        return f"frames come, but apriltag_ros publishes nothing on {self._topic}: see the daemon's log"

    def expect(
        self,
        stamp: float,
        markers: Detections,
        document: CameraDocument,
        publish: Callable[[Detections], None],
    ) -> None:
        with self._lock:
            self._waiting = [
                *self._waiting[-_MAX_WAITING:],
                _Waiting(to_time(stamp), markers, document, publish),
            ]
            self._unanswered_since = self._unanswered_since or time.monotonic()

    def _on_detections(self, message: AprilTagDetectionArray) -> None:
        with self._lock:
            stamps = [waiting.stamp for waiting in self._waiting]
            if message.header.stamp not in stamps:
                return
            place = stamps.index(message.header.stamp)
            frame, self._waiting, self._unanswered_since = (
                self._waiting[place],
                self._waiting[place + 1 :],
                None,
            )
        family = family_name("apriltag", (DEFAULT_DICTIONARIES | frame.document.dictionaries)["apriltag"])
        if family != family_name("apriltag", DEFAULT_DICTIONARIES["apriltag"]):
            self._notes.remarks["detector"] = f"apriltag_ros is run for 36h11 only, so no {family} is found"
        allowed = frame.document.allowed_ids.get("apriltag")
        tags = [
            tag
            for tag in message.detections
            if tag.family == family and (allowed is None or tag.id in allowed)
        ]
        corners = np.array([[(point.x, point.y) for point in tag.corners] for tag in tags]).reshape(-1, 4, 2)
        families: list[Family] = ["apriltag"] * len(tags)
        frame.publish(
            Detections(
                families + frame.markers.families,
                np.concatenate([np.array([tag.id for tag in tags], np.int32), frame.markers.numbers]),
                np.concatenate([our_corners(corners), frame.markers.corners]),
                np.concatenate([np.full(len(tags), _SIGMA_PX), frame.markers.sigmas]),
            )
        )

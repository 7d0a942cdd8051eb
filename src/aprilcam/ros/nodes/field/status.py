"""What the field hears of cameras, and what it says of itself: state, notices, static frames, diagnostics."""

import uuid
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Empty
from tf2_msgs.msg import TFMessage

from aprilcam.field.camera import CameraReport
from aprilcam.field.diagnostics import diagnose
from aprilcam.field.field import Field
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.msg import CameraStatus, FieldState, Notice
from aprilcam.ros.convert import from_message, to_message, to_time
from aprilcam.ros.graph import LATCHED, NOTICES, STATUS, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.transforms import make_transform


class FieldStatus:
    def __init__(self, node: AprilCamNode, field: Field) -> None:
        self._node, self._field = node, field
        self._state = node.create_publisher(FieldState, topic("field_state"), LATCHED)
        self._static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._notices = node.create_publisher(Notice, topic("notices"), NOTICES)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._heartbeat = node.create_publisher(Empty, topic("field_heartbeat"), STATUS)
        field.on_change(self._publish_state)
        field.on_notice(self._publish_notice)
        self._publish_state(field.snapshot())
        node.create_subscription(CameraStatus, topic("camera_status"), self._hear, STATUS)
        node.on_tick(self._tick)

    def _hear(self, message: CameraStatus) -> None:
        self._field.hear(CameraReport.model_validate(from_message(message)))

    def _publish_state(self, snapshot: FieldSnapshot) -> None:
        self._state.publish(to_message(FieldState, snapshot.model_dump(mode="json", exclude_unset=True)))
        stamp = to_time(self._field.clock())
        # The whole set each time, since a later message replaces the earlier one for late readers.
        transforms = [
            make_transform(
                snapshot.frame_of(calibration.playfield),
                self._node.optical_frame(camera.name),
                stamp,
                calibration.position,
                calibration.quaternion,
            )
            for camera in snapshot.cameras
            if camera.located and not camera.calibration_stale
            if (calibration := self._field.calibration(camera.name))
        ]
        self._static.publish(TFMessage(transforms=transforms))

    def _publish_notice(self, kind: str, payload: dict[str, Any]) -> None:
        notice = {"id": uuid.uuid4().hex, "timestamp": self._field.clock(), "type": kind, "payload": payload}
        self._notices.publish(to_message(Notice, notice))

    def _tick(self) -> None:
        self._heartbeat.publish(Empty())
        self._field.notice_silence()
        self._field.notice_changes()
        if self._diagnostics.get_subscription_count():
            message = DiagnosticArray()
            message.header.stamp = to_time(self._field.clock())
            message.status = [
                DiagnosticStatus(
                    level=getattr(DiagnosticStatus, finding.level),
                    name=f"{self._node.get_namespace()[1:]}: {finding.name}",
                    message=finding.message,
                    hardware_id=finding.hardware,
                    values=[KeyValue(key=key, value=str(value)) for key, value in finding.values.items()],
                )
                for finding in diagnose(self._field)
            ]
            self._diagnostics.publish(message)

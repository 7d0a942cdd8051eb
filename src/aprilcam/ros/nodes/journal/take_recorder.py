"""One take while it is recorded. The field sends one message a frame for it, after the poses have left."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from std_msgs.msg import Empty

from aprilcam.field.checkpoints import is_whole
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.printed import printed_sizes
from aprilcam.msg import PackedDetections, PipelineFrame
from aprilcam.ros.convert import to_seconds
from aprilcam.ros.definitions import definition_of, type_name_of
from aprilcam.ros.graph import topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.journal.take_topics import TakeTopics
from aprilcam.ros.packed import unpack_states
from aprilcam.takes.bag_writer import BagMessage, BagTopic
from aprilcam.takes.messages import CHECKPOINTS, text_message, to_ns
from aprilcam.takes.records import TakeSummary
from aprilcam.takes.take import TakeField
from aprilcam.takes.take_writer import FLUSH_S, MAX_DURATION_S, TakeWriter

_FRAMES = QoSProfile(depth=3000)  # deep enough to ride out a slow disk
_ASK_AGAIN_S = 1.0


class TakeRecorder:
    """Not thread-safe."""

    def __init__(
        self,
        node: AprilCamNode,
        requests: Any,
        folder: Path,
        pictures: bool,
        topics: Sequence[str],
        keeps_frames: bool,
    ) -> None:
        self._node, self._requests = node, requests
        self._topics = TakeTopics(node, topics, pictures, keeps_frames)
        self.writer = TakeWriter(folder, node.get_namespace(), node.now(), pictures)
        self.in_step = False  # whether every frame since a checkpoint has come
        self.starting = True  # until its caller is answered, frames before the first checkpoint are left out
        self._sequence: int | None = None
        self._frame_ns = 0
        self._lost = 0
        self._asked_at = self._flushed_at = 0.0
        self._frames = node.create_subscription(
            PipelineFrame, topic("take", "frames"), self._add_frame, _FRAMES, callback_group=node.polled
        )
        self._topics.review()

    def step(self) -> None:
        self._collect()
        now = time.monotonic()
        if not self.in_step and now - self._asked_at > _ASK_AGAIN_S:
            self._asked_at = now
            self._requests.publish(Empty())
        if now - self._flushed_at >= FLUSH_S:
            self._flushed_at = now
            self._topics.review()
            self.writer.flush(self._node.now())
        if self.writer.summary.duration_s >= MAX_DURATION_S:
            self.writer.note(f"recording ended at the limit of {MAX_DURATION_S / 3600:g} hours")
            self.writer.finish(self._node.now())

    def add_field(self, field: FieldSnapshot) -> None:
        self.writer.add_field(TakeField.of(field, printed_sizes()))

    def add_command(self, name: str, kind: Any, data: bytes, received: float) -> None:
        if name not in self._topics:
            self._add(name, kind, data, self._on_pose_clock(to_ns(received)))

    def close(self) -> TakeSummary:
        self._collect()
        self._node.destroy_subscription(self._frames)
        self._topics.close()
        for problem in self._topics.problems:
            self.writer.note(problem)
        if self._lost:
            self.writer.note(f"{self._lost} frames were lost on their way to the recorder")
        return self.writer.finish(self._node.now())

    def _collect(self) -> None:
        for _ in range(_FRAMES.depth):
            if (taken := self._node.take(self._frames)) is None:
                break
            self._frames.callback(taken[0])
        for source, received_ns, data in self._topics.waiting():
            self.writer.add(BagMessage(source, self._on_pose_clock(received_ns), data))

    def _on_pose_clock(self, received_ns: int) -> int:
        return to_ns(self._node.now()) if self._node.use_sim_time else received_ns

    def _add_frame(self, frame: PipelineFrame) -> None:
        if self.starting and not (self.in_step or is_whole(frame.checkpoint)):
            return
        writer, received = self.writer, to_seconds(frame.received)
        if self._sequence is not None and frame.sequence != self._sequence + 1:
            self.in_step = False
            self._lost += max(0, frame.sequence - self._sequence - 1)
            if frame.sequence <= self._sequence:
                writer.note(f"the field restarted {writer.summary.duration_s:.0f} s into the take")
        self._sequence, self._frame_ns = frame.sequence, max(self._frame_ns, to_ns(received))
        if frame.checkpoint:
            self.in_step |= is_whole(frame.checkpoint)
            writer.add(text_message(f"{writer.namespace}/{CHECKPOINTS}", self._frame_ns, frame.checkpoint))
        detections = serialize_message(frame.detections)
        self._add(f"{writer.namespace}/packed_detections", PackedDetections, detections, self._frame_ns)
        for states in frame.published:
            writer.add_poses(states.playfield, states.header.frame_id, unpack_states(states), received)
        writer.frames += 1

    def _add(self, name: str, message_type: Any, data: bytes, time_ns: int) -> None:
        kind = type_name_of(message_type)
        self.writer.add(BagMessage(BagTopic(name, kind, definition_of(kind)), time_ns, data))

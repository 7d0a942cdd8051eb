"""What the recorder of a take is told of each frame. Nothing is built while none listens."""

from rclpy.qos import QoSProfile
from std_msgs.msg import Empty

from aprilcam.field.field import Field
from aprilcam.field.pipeline import Observed
from aprilcam.msg import PackedDetections, PipelineFrame
from aprilcam.ros.convert import to_time
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.packed import pack_states

_FRAMES = QoSProfile(depth=300)
_EARLY_FRAMES, _EARLY_FRAMES_KEPT = 300, 60


class TakeFeed:
    def __init__(self, node: AprilCamNode, field: Field) -> None:
        self._field = field
        self._sequence = 0
        self._asked = False
        self._held: list[tuple[int, PackedDetections, Observed, str | None, str]] = []
        self._frames = node.create_publisher(PipelineFrame, topic("take", "frames"), _FRAMES)
        node.create_subscription(Empty, topic("take", "checkpoint_requests"), self._ask, STREAM)

    def publish(self, detections: PackedDetections, observed: Observed, frame: str | None) -> None:
        """A frame that leads to no poses waits for one that does, since another camera's is about to come."""
        self._sequence += 1
        self._held.append((self._sequence, detections, observed, frame, self._field.latest_checkpoint()))
        if observed.playfield and not observed.fused:
            return
        if not self._frames.get_subscription_count():
            # A field that was restarted during a take publishes poses before it has found the recorder.
            self._held = self._held[-_EARLY_FRAMES_KEPT:] if self._sequence < _EARLY_FRAMES else []
            self._field.keep_checkpoints(False)
            return
        held, self._held = self._held, []
        for each in held:
            self._frames.publish(_message(*each))
        asked, self._asked = self._asked, False
        self._field.keep_checkpoints(True, asked)

    def _ask(self, _message: Empty) -> None:
        self._asked = True


def _message(
    sequence: int, detections: PackedDetections, observed: Observed, frame: str | None, checkpoint: str
) -> PipelineFrame:
    published = [
        pack_states(observed.playfield, states, frame)
        for fused in observed.fused
        for states in fused.captured
        if observed.playfield and frame
    ]
    received = to_time(observed.placed.received)
    return PipelineFrame(
        sequence=sequence,
        received=received,
        detections=detections,
        published=published,
        checkpoint=checkpoint,
    )

"""The pose path: detections in, poses out. It has a thread of its own, and one thing to wait for."""

from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from aprilcam.field.field import Field
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.msg import PackedDetections, RobotStates, TagArray
from aprilcam.poses import FusedFrame, PlacedFrame
from aprilcam.poses.warming import warm_up
from aprilcam.ros.convert import to_message, to_seconds, to_time
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.robot_topics import RobotTopics
from aprilcam.ros.nodes.field.take_feed import TakeFeed
from aprilcam.ros.packed import pack_states, unpack_detections
from aprilcam.ros.rclpy_private import SubscriptionWaiter
from aprilcam.ros.transforms import make_transform

MAX_ADVERTISED_ROBOTS = 200
_WAIT_S = 0.2
# Loopback loses nothing, and acknowledgements would cost both processes more wakes for each frame.
_UNACKNOWLEDGED = QoSProfile(depth=STREAM.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class FieldPoses:
    def __init__(self, node: AprilCamNode, field: Field, on_loopback: bool) -> None:
        self._node, self._field = node, field
        self.robots = RobotTopics(self._node)
        self._states = self._node.create_publisher(RobotStates, topic("robot_states"), STREAM)
        self._take_feed = TakeFeed(node, field)
        self._tag_topics: dict[tuple[str, str], Any] = {}
        self._frames: dict[str, str] = {}
        self._advertise(field.snapshot())
        field.on_change(self._advertise)
        self._waiter = SubscriptionWaiter(node)
        qos = _UNACKNOWLEDGED if on_loopback else STREAM
        self._detections = node.create_subscription(
            PackedDetections, topic("packed_detections"), self._observe, qos, callback_group=node.polled
        )

    def step(self) -> None:
        warm_up()  # here, so that services answer meanwhile
        self._waiter.wait(self._detections, _WAIT_S)
        if taken := self._node.take(self._detections):
            self._detections.callback(taken[0])
        self.robots.retire_unused()

    def _advertise(self, snapshot: FieldSnapshot) -> None:
        self._frames = {name: snapshot.frame_of(name) for name in snapshot.playfields}
        owners = [("playfields", name) for name in snapshot.playfields]
        for owner in owners + [("cameras", camera.name) for camera in snapshot.cameras]:
            if owner not in self._tag_topics:
                self._tag_topics[owner] = self._node.create_publisher(TagArray, topic(*owner, "tags"), STREAM)
        self.robots.advertise([mount.robot for mount in snapshot.robots.robots[:MAX_ADVERTISED_ROBOTS]])

    def _observe(self, message: PackedDetections) -> None:
        size = (message.width, message.height)
        observed = self._field.observe(
            message.camera, unpack_detections(message), to_seconds(message.stamp), size
        )
        if observed is None:
            return
        frame = self._frames.get(observed.playfield or "")
        if observed.playfield and frame:
            for fused in observed.fused:
                for states in fused.captured:
                    self.robots.publish(states, frame)
                if self._states.get_subscription_count():
                    self._states.publish(pack_states(observed.playfield, fused.states, frame))
                self._publish_tags(("playfields", observed.playfield), fused, frame)
        elif observed.placed.bodies and self.robots.tf.get_subscription_count():
            self._publish_optical_poses(message.camera, observed.placed)
        self._take_feed.publish(message, observed, frame)
        self._field.share(observed)
        self._publish_tags(
            ("cameras", message.camera), observed.placed, frame or self._node.optical_frame(message.camera)
        )

    def _publish_optical_poses(self, camera: str, placed: PlacedFrame) -> None:
        parent, stamp = self._node.optical_frame(camera), to_time(placed.stamp)
        transforms = [
            make_transform(
                parent,
                f"{self._node.frame(camera)}/{tag.tag}",
                stamp,
                (at.x, at.y, at.z),
                (at.qx, at.qy, at.qz, at.qw),
            )
            for tag in placed.to_record(placed.stamp).tags
            if (at := tag.optical_pose)
        ]
        if transforms:
            self.robots.tf.publish(TFMessage(transforms=transforms))

    def _publish_tags(self, owner: tuple[str, str], seen: PlacedFrame | FusedFrame, frame: str) -> None:
        publisher = self._tag_topics.get(owner)
        if publisher and publisher.get_subscription_count():
            message = to_message(TagArray, seen.to_record(self._field.clock()))
            message.header.frame_id = frame
            publisher.publish(message)

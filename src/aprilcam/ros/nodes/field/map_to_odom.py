"""Places a robot's own `odom` frame in the world, as a localiser does."""

import math
from collections import deque

from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, TransformBroadcaster, TransformException, TransformListener

from aprilcam.field.field import Field
from aprilcam.model.options import OdomLink
from aprilcam.model.robot_states import RobotStates
from aprilcam.ros.convert import CM_PER_M, to_time
from aprilcam.ros.transforms import make_transform, yaw_quaternion

_PUBLISH_PERIOD_S = 0.05
_WAITING_POSES = 30
# Stamped ahead, so that a lookup at the newest odometry does not wait for the next correction.
_VALID_FOR_S = 0.2


class MapToOdom:
    def __init__(self, node: Node, field: Field) -> None:
        self._field = field
        self._buffer = Buffer()
        self._listener = TransformListener(self._buffer, node)
        self._broadcaster = TransformBroadcaster(node)
        self._waiting: dict[OdomLink, deque[tuple[str, RobotStates]]] = {
            OdomLink.parse(text): deque(maxlen=_WAITING_POSES) for text in field.options.map_to_odom
        }
        self._corrections: dict[OdomLink, tuple[str, float, float, float]] = {}
        field.on_states(self._keep)
        node.create_timer(_PUBLISH_PERIOD_S, self._publish)

    def _keep(self, playfield: str, states: RobotStates) -> None:
        for link, waiting in self._waiting.items():
            if link.robot in states.names and self._field.robot_sources.playfield_of(link.robot) == playfield:
                waiting.append((playfield, states))

    def _publish(self) -> None:
        for link in self._waiting:
            self._correct(link)
        # The last correction holds while the tag is hidden: odometry carries the robot on.
        stamp = to_time(self._field.clock() + _VALID_FOR_S)
        for link, (frame, x, y, yaw) in self._corrections.items():
            self._broadcaster.sendTransform(
                make_transform(frame, link.odom_frame, stamp, (x, y, 0), yaw_quaternion(yaw))
            )

    def _correct(self, link: OdomLink) -> None:
        """From the newest pose that odometry has caught up with."""
        for playfield, states in reversed(list(self._waiting[link])):
            moment = Time.from_msg(to_time(states.stamp))
            try:
                odometry = self._buffer.lookup_transform(link.odom_frame, link.base_frame, moment).transform
            except TransformException:
                continue
            index, turn = states.names.index(link.robot), odometry.rotation
            heading = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
            yaw = float(states.yaws[index]) - heading
            driven = complex(odometry.translation.x, odometry.translation.y) * CM_PER_M
            origin = complex(*states.positions[index]) - driven * complex(math.cos(yaw), math.sin(yaw))
            self._corrections[link] = (
                self._field.snapshot().frame_of(playfield),
                origin.real,
                origin.imag,
                yaw,
            )
            return

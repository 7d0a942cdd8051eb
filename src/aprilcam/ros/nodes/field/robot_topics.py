"""Each robot's pose, odometry and transform."""

import math
import threading
import time
from itertools import islice

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from tf2_msgs.msg import TFMessage

from aprilcam.geometry.space import rotations_of
from aprilcam.model.names import ros_name
from aprilcam.model.robot_states import FreeStates, RobotStates
from aprilcam.model.rotations import quaternion_of
from aprilcam.ros.convert import CM_PER_M, to_time
from aprilcam.ros.graph import POSES, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.units import POSE_SCALES

UNUSED_S = 60.0
# Fast DDS never frees the memory of its largest number of topics, in any process.
CROWD, _UNUSED_IN_CROWD_S = 200, 2.0
_MOST_RETIRED_AT_ONCE = 4  # so that no pose waits long
_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])
_TO_METRES = np.outer([1 / CM_PER_M, 1 / CM_PER_M, 1], [1 / CM_PER_M, 1 / CM_PER_M, 1])
# Height, roll and pitch are not measured: the robot is taken to stand on the table.
_ON_THE_TABLE = np.eye(6) * 1e-6


class _Robot:
    """Its messages are reused, as building one costs more than sending it."""

    def __init__(self, node: AprilCamNode, name: str) -> None:
        self.pose_out = node.create_publisher(PoseStamped, topic("robots", name, "pose"), POSES)
        self.odometry_out = node.create_publisher(Odometry, topic("robots", name, "odom"), POSES)
        self.used_at = time.monotonic()
        self.pose = PoseStamped()
        self.odometry = Odometry(header=self.pose.header, child_frame_id=node.frame(name))
        self.odometry.pose.pose = self.pose.pose
        self.transform = TransformStamped(header=self.pose.header, child_frame_id=node.frame(name))
        self.transform.transform.rotation = self.pose.pose.orientation


class RobotTopics:
    def __init__(self, node: AprilCamNode) -> None:
        self._node = node
        self._robots: dict[str, _Robot] = {}
        self._advertised: set[str] = set()
        self._changing = threading.Lock()
        self._retire_at = 0.0
        self.tf = node.create_publisher(TFMessage, "/tf", QoSProfile(depth=100))

    def advertise(self, names: list[str]) -> None:
        """So that readers are matched by the time that a known robot is first seen."""
        with self._changing:
            self._advertised = set(map(ros_name, names))
        for name in names:
            self._robot(name)

    def retire_unused(self) -> None:
        """Ends the topics of tags that are long gone and that nobody awaits. Call between frames."""
        if (now := time.monotonic()) < self._retire_at:
            return
        with self._changing:
            unused_s = UNUSED_S if len(self._robots) <= CROWD else _UNUSED_IN_CROWD_S
            gone = (key for key, robot in self._robots.items() if now - robot.used_at > unused_s)
            keys = list(islice(gone, _MOST_RETIRED_AT_ONCE))
            for key in keys:
                robot = self._robots[key]
                robot.used_at, publishers = now, (robot.pose_out, robot.odometry_out)
                if key not in self._advertised and not any(it.get_subscription_count() for it in publishers):
                    del self._robots[key]
                    for publisher in publishers:
                        self._node.destroy_publisher(publisher)
        self._retire_at = now if keys else now + 1

    def _robot(self, name: str) -> _Robot:
        key = ros_name(name)
        if key not in self._robots:
            with self._changing:
                self._robots[key] = self._robots.get(key) or _Robot(self._node, name)
        return self._robots[key]

    def publish(self, states: RobotStates, frame: str) -> None:
        stamp = to_time(states.stamp)
        robots = list(map(self._robot, states.names))
        positions, yaws = (states.positions / CM_PER_M).tolist(), states.yaws.tolist()
        off_plane = states.off_plane()

        def placed(index: int) -> _Robot:
            pose = robots[index].pose
            pose.header.stamp, pose.header.frame_id = stamp, frame
            position, turn = pose.pose.position, pose.pose.orientation
            z, roll, pitch = off_plane.get(states.names[index], (0.0, 0.0, 0.0))
            (position.x, position.y), position.z = positions[index], z / CM_PER_M
            turn.x, turn.y, turn.z, turn.w = quaternion_of(roll, pitch, yaws[index])
            return robots[index]

        for index, robot in enumerate(robots):
            if robot.pose_out.get_subscription_count():
                robot.pose_out.publish(placed(index).pose)
        now = time.monotonic()
        for index, robot in enumerate(robots):
            robot.used_at = now
            if robot.odometry_out.get_subscription_count():
                odometry, name = placed(index).odometry, states.names[index]
                if states.free and name in off_plane:
                    _set_free_motion(odometry, states.free, states.free.names.index(name))
                else:
                    _set_motion(odometry, states, index)
                robot.odometry_out.publish(odometry)
        if robots and self.tf.get_subscription_count():
            for index, robot in enumerate(robots):
                position, translation = (
                    placed(index).pose.pose.position,
                    robot.transform.transform.translation,
                )
                translation.x, translation.y, translation.z = position.x, position.y, position.z
            self.tf.publish(TFMessage(transforms=[robot.transform for robot in robots]))


def _set_motion(odometry: Odometry, states: RobotStates, index: int) -> None:
    cos, sin = math.cos(states.yaws[index]), math.sin(states.yaws[index])
    east, north = (states.velocities[index] / CM_PER_M).tolist()
    twist = odometry.twist.twist
    twist.linear.x, twist.linear.y = cos * east + sin * north, cos * north - sin * east
    twist.linear.z = twist.angular.x = twist.angular.y = 0.0
    twist.angular.z = float(states.turn_rates[index])
    of_velocity, of_turn = states.rate_variances[index]
    for part, planar in (
        (odometry.pose, states.covariances[index]),
        (odometry.twist, np.diag([of_velocity, of_velocity, of_turn])),
    ):
        covariance = _ON_THE_TABLE.copy()
        covariance[_PLANAR] = planar * _TO_METRES
        part.covariance = covariance.ravel()


def _set_free_motion(odometry: Odometry, free: FreeStates, row: int) -> None:
    to_body = np.kron(np.eye(2), rotations_of(free.angles[row]).T) / POSE_SCALES
    linear, angular = odometry.twist.twist.linear, odometry.twist.twist.angular
    linear.x, linear.y, linear.z, angular.x, angular.y, angular.z = (to_body @ free.twists[row]).tolist()
    odometry.twist.covariance = (to_body @ free.twist_covariances[row] @ to_body.T).ravel()
    odometry.pose.covariance = (free.covariances[row] / np.outer(POSE_SCALES, POSE_SCALES)).ravel()

#!/usr/bin/env python3
"""Prints a robot's pose. It needs nothing from AprilCam: this is any ROS 2 node.

./run exec python examples/pose_listener.py apriltag_7
"""

import argparse
import contextlib
import math
import sys

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args


class PoseListener(Node):
    def __init__(self, robot: str) -> None:
        super().__init__("pose_listener")
        self.create_subscription(
            PoseStamped, f"/aprilcam/robots/{robot.replace('-', '_')}/pose", self.show, 1
        )

    def show(self, message: PoseStamped) -> None:
        position, turn = message.pose.position, message.pose.orientation
        yaw = math.remainder(2 * math.atan2(turn.z, turn.w), math.tau)
        print(f"x {position.x:+.4f} m  y {position.y:+.4f} m  yaw {yaw:+.3f} rad", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print a robot's pose.")
    parser.add_argument("robot", nargs="?", default="apriltag_7")
    robot = parser.parse_args(remove_ros_args(sys.argv)[1:]).robot
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PoseListener(robot))


if __name__ == "__main__":
    main()

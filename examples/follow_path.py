#!/usr/bin/env python3
"""Steers a differential-drive robot along the path that is drawn for it.

    ./run daemon start --source sim
    ./run exec python examples/follow_path.py apriltag_7

Then, from an agent or from Python, draw a path in a layer named after the robot:

    aprilcam.connect().draw_path("table-1", "apriltag_7", "route", [[0, -10], [30, -25]])

The robot stands still while its tag is out of view, when the path is removed, and at the path's end. It does
not avoid obstacles. Everything here is in metres, as on every ROS topic.
"""

import argparse
import math
import signal
import sys
import threading
import time
from itertools import pairwise

import rclpy
from aprilcam.msg import AnnotationArray
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

POSE_TIMEOUT_S = 0.3
LOOK_AHEAD_M = 0.05
ARRIVED_M = 0.003
STEP_M = 0.01
MAX_TURN_RAD_S = 2.5

Point = tuple[float, float]


def in_small_steps(corners: list[Point]) -> list[Point]:
    points = corners[:1]
    for (x0, y0), (x1, y1) in pairwise(corners):
        steps = math.ceil(math.hypot(x1 - x0, y1 - y0) / STEP_M)
        points += [(x0 + (x1 - x0) * n / steps, y0 + (y1 - y0) * n / steps) for n in range(1, steps + 1)]
    return points


class Pursuit:
    """Chases a point a little ahead on the path. It never goes back, so a path may cross itself."""

    def __init__(self, corners: list[Point], cruise_m_s: float) -> None:
        self.corners, self.arrived = corners, False
        self._points, self._cruise, self._chased = in_small_steps(corners), cruise_m_s, 0

    def command(self, here: Point, yaw: float) -> tuple[float, float]:
        """Forward speed and turn rate."""
        last = len(self._points) - 1
        while self._chased < last and math.dist(here, self._points[self._chased]) < LOOK_AHEAD_M:
            self._chased += 1
        x, y = self._points[self._chased]
        distance = math.dist(here, (x, y))
        self.arrived = self.arrived or (self._chased == last and distance < ARRIVED_M)
        if self.arrived:
            return 0.0, 0.0
        error = math.remainder(math.atan2(y - here[1], x - here[0]) - yaw, math.tau)
        facing = max(1 - abs(error) / 0.9, 0.0)  # turns on the spot until it points roughly the right way
        speed = min(self._cruise, 2.5 * distance) if self._chased == last else self._cruise
        return speed * facing, max(-MAX_TURN_RAD_S, min(3 * error, MAX_TURN_RAD_S))


class PathFollower(Node):
    def __init__(self, robot: str, playfield: str, layer: str, cruise_m_s: float) -> None:
        super().__init__("follow_path")
        self._layer, self._cruise = layer, cruise_m_s
        self._pursuit: Pursuit | None = None
        self._seen_at = -math.inf
        self._status = ""
        mine = f"/aprilcam/robots/{robot.replace('-', '_')}"
        drawings = f"/aprilcam/playfields/{playfield.replace('-', '_')}/annotations"
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._wheels = self.create_publisher(Twist, f"{mine}/cmd_vel", 1)
        self.create_subscription(PoseStamped, f"{mine}/pose", self._steer, 1)
        self.create_subscription(AnnotationArray, drawings, self._take_path, latched)
        self.create_timer(POSE_TIMEOUT_S / 3, self._stop_if_lost)

    def stop(self, why: str) -> None:
        self._drive(0.0, 0.0, why)

    def _take_path(self, message: AnnotationArray) -> None:
        paths = [
            each.shape
            for each in message.annotations
            if each.layer == self._layer and each.shape.type == "path"
        ]
        corners = [(point.x, point.y) for point in paths[-1].points] if paths else None
        if corners is None:
            self._pursuit = None
        elif self._pursuit is None or corners != self._pursuit.corners:
            self._pursuit = Pursuit(corners, self._cruise)

    def _steer(self, message: PoseStamped) -> None:
        self._seen_at = time.monotonic()
        if self._pursuit is None:
            return self.stop(f"waiting for a path in layer {self._layer!r}")
        position, turn = message.pose.position, message.pose.orientation
        speed, turn_rate = self._pursuit.command((position.x, position.y), 2 * math.atan2(turn.z, turn.w))
        self._drive(speed, turn_rate, "arrived" if self._pursuit.arrived else "following the path")

    def _stop_if_lost(self) -> None:
        # A tag that is not seen sends nothing at all, so only a timer can notice.
        if time.monotonic() - self._seen_at > POSE_TIMEOUT_S:
            self.stop("stopped: the tag is not in view")

    def _drive(self, speed: float, turn_rate: float, status: str) -> None:
        command = Twist()
        command.linear.x, command.angular.z = speed, turn_rate
        self._wheels.publish(command)
        if status != self._status:
            self._status = status
            self.get_logger().info(status)


def main() -> None:
    parser = argparse.ArgumentParser(description="Steer a robot along the last path drawn in its layer.")
    parser.add_argument("robot", nargs="?", default="apriltag_7")
    parser.add_argument("--playfield", default="table-1")
    parser.add_argument("--layer", help="where its path is drawn (default: the robot's name)")
    parser.add_argument("--speed", type=float, default=0.2, help="metres a second")
    options = parser.parse_args(remove_ros_args(sys.argv)[1:])

    # rclpy's own handlers would shut ROS down before the last stop could be sent.
    ending = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    follower = PathFollower(options.robot, options.playfield, options.layer or options.robot, options.speed)
    try:
        while not ending.is_set():
            rclpy.spin_once(follower, timeout_sec=0.1)
    finally:
        follower.stop("stopped: shutting down")
        rclpy.shutdown()


if __name__ == "__main__":
    main()

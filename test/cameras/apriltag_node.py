"""Stands in for apriltag_ros where it is not installed: its topics, and the AprilTag library's own output."""

import sys

import numpy as np
import rclpy
from apriltag_msgs.msg import AprilTagDetection, AprilTagDetectionArray, Point
from pupil_apriltags import Detector
from sensor_msgs.msg import Image


class Library(Detector):
    def __del__(self):
        """The binding frees its family before the detector that still uses it, which can crash."""


def install(prefix):
    """As an ament prefix would hold the real one."""
    program = prefix / "lib/apriltag_ros/apriltag_node"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$@"\n')
    program.chmod(0o755)
    (index := prefix / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "apriltag_ros").touch()
    return prefix


def main():
    rclpy.init()
    node = rclpy.create_node("apriltag")
    if node.declare_parameter("pose_estimation_method", "pnp").value not in ("pnp", "homography"):
        raise SystemExit("version 3.2 aborts on any other method")
    if node.resolve_topic_name("/tf") == "/tf":
        raise SystemExit("it would put its own tag frames on /tf")
    detector = Library()
    publisher = node.create_publisher(AprilTagDetectionArray, "detections", 1)

    def detect(image):
        tags = [
            AprilTagDetection(
                family=tag.tag_family.decode(),
                id=tag.tag_id,
                decision_margin=tag.decision_margin,
                centre=Point(x=float(tag.center[0]), y=float(tag.center[1])),
                corners=[Point(x=x, y=y) for x, y in tag.corners.tolist()],
                homography=tag.homography.ravel(),
            )
            for tag in detector.detect(np.frombuffer(image.data, np.uint8).reshape(image.height, image.width))
        ]
        publisher.publish(AprilTagDetectionArray(header=image.header, detections=tags))

    node.create_subscription(Image, "image_rect", detect, 1)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        node.destroy_node()


if __name__ == "__main__":
    main()

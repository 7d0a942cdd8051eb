"""Names and qualities of service in the ROS graph."""

from rclpy.qos import DurabilityPolicy, QoSProfile

from aprilcam.model.names import ros_name

NAMESPACE = "/aprilcam"

POSES = QoSProfile(depth=5)
STREAM = QoSProfile(depth=10)
CALLS = QoSProfile(depth=256)  # the default of 10 loses calls that come in a burst
STATUS = QoSProfile(depth=32)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NOTICES = QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL)
IMAGES_IN = QoSProfile(depth=1)  # reliable: a picture may be larger than the socket's buffer


def topic(*parts: str) -> str:
    return "/".join([NAMESPACE, *map(ros_name, parts)])


def robot_frame(robot: str) -> str:
    return f"aprilcam/{ros_name(robot)}"


def optical_frame(camera: str) -> str:
    return f"aprilcam/{ros_name(camera)}_optical"

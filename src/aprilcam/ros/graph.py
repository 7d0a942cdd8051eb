"""Names and qualities of service in the ROS graph."""

from rclpy.qos import DurabilityPolicy, QoSProfile

from aprilcam.model.documents import Robots
from aprilcam.model.names import ros_name

POSES = QoSProfile(depth=5)
STREAM = QoSProfile(depth=10)
CALLS = QoSProfile(depth=256)  # the default of 10 loses calls that come in a burst
STATUS = QoSProfile(depth=32)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NOTICES = QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL)
IMAGES_IN = QoSProfile(depth=1)  # reliable: a picture may be larger than the socket's buffer


def topic(*parts: str) -> str:
    """Relative to the node's namespace."""
    return "/".join(map(ros_name, parts))


def command_topic(mounts: Robots, robot: str) -> str:
    own = (mount.cmd_vel_topic for mount in mounts.by_robot.get(robot, ()) if mount.cmd_vel_topic)
    return next(own, topic("robots", robot, "cmd_vel"))

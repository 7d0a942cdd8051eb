"""What a robot's own node should see, however the daemon was started."""

import math

from geometry_msgs.msg import PoseStamped

from harness import eventually


def stamp_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def yaw_of(orientation):
    return 2 * math.atan2(orientation.z, orientation.w)


def assert_simulated_poses_are_true(daemon, robots=("apriltag_7", "aruco_20"), count=60):
    truths = {robot: daemon.collect(PoseStamped, f"/aprilcam/sim/truth/{robot}") for robot in robots}
    poses = {robot: daemon.collect(PoseStamped, f"/aprilcam/robots/{robot}/pose") for robot in robots}
    eventually(
        lambda: all(len(seen) > count + 10 for seen in [*poses.values(), *truths.values()]), timeout=90
    )
    for robot in robots:
        measured = {round(stamp_of(pose), 4): pose for pose in list(poses[robot])}
        shown = [t for t in list(truths[robot]) if min(measured) <= round(stamp_of(t), 4) <= max(measured)]
        pairs = [(measured[key], t) for t in shown if (key := round(stamp_of(t), 4)) in measured]
        assert len(pairs) >= 0.95 * len(shown) > 10
        for pose, truth in pairs:
            at, true = pose.pose.position, truth.pose.position
            assert pose.header.frame_id == "map"
            assert math.hypot(at.x - true.x, at.y - true.y) < 0.005
            assert (
                abs(math.remainder(yaw_of(pose.pose.orientation) - yaw_of(truth.pose.orientation), math.tau))
                < 0.02
            )

import subprocess
import sys

# A process of its own, as the node takes the default context.
COMING_AND_GOING = """
import numpy as np, rclpy
from geometry_msgs.msg import PoseStamped
from aprilcam.model.robot_states import RobotStates
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field import robot_topics
from harness import eventually

rclpy.init()
node = AprilCamNode("field")
topics = robot_topics.RobotTopics(node)
topics.advertise(["mounted"])

def show(*names):
    shapes = (2,), (), (2,), (), (3, 3), (2,)
    topics.publish(RobotStates(1.0, list(names), *(np.zeros((len(names), *s)) for s in shapes), []), "world")

def published():
    topics.retire_unused()
    return {each.topic.split("/")[1] for each in node.publishers if each.topic.startswith("robots/")}

passing = [f"apriltag_{number}" for number in range(20)]
show("awaited", *passing)
node.create_subscription(PoseStamped, "robots/awaited/pose", print, 1)
assert published() == {"mounted", "awaited", *passing}
robot_topics.CROWD = 10
eventually(lambda: len(published()) <= 10)
assert len(published()) > 3
robot_topics.UNUSED_S = 0.5
eventually(lambda: show("staying") or published() == {"mounted", "awaited", "staying"})
show("apriltag_3")
assert "apriltag_3" in published()
"""


def test_the_topics_of_a_tag_that_has_gone_end_unless_it_is_mounted_or_awaited(sandbox, request):
    program = [sys.executable, "-c", COMING_AND_GOING]
    subprocess.run(program, env=sandbox.env, cwd=request.config.rootpath / "test", check=True, timeout=60)

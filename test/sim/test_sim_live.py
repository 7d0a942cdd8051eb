import math

import pytest
from geometry_msgs.msg import PoseStamped, Twist, Vector3

from harness import eventually


def by_stamp(messages):
    return {(m.header.stamp.sec, m.header.stamp.nanosec): m.pose for m in list(messages)}


def test_the_truth_shares_the_poses_stamps_and_agrees_with_them(sim_daemon):
    truths = sim_daemon.collect(PoseStamped, "/aprilcam/sim/truth/apriltag_7")
    poses = sim_daemon.collect(PoseStamped, "/aprilcam/robots/apriltag_7/pose")
    eventually(lambda: len(by_stamp(truths).keys() & by_stamp(poses).keys()) >= 30)
    true, seen = by_stamp(truths), by_stamp(poses)
    for stamp in true.keys() & seen.keys():
        a, b = true[stamp], seen[stamp]
        assert math.hypot(a.position.x - b.position.x, a.position.y - b.position.y) < 0.005
        assert abs(a.orientation.z * b.orientation.z + a.orientation.w * b.orientation.w) > 0.9999


def test_a_renamed_robot_obeys_cmd_vel_and_stops_when_it_ceases(sim_daemon):
    client = sim_daemon.client
    client.register_tag("apriltag", 8, mount_z=8, size_cm=5, name="alice-2")
    commands = sim_daemon.node.create_publisher(Twist, "/aprilcam/robots/alice_2/cmd_vel", 1)
    truths = sim_daemon.collect(PoseStamped, "/aprilcam/sim/truth/alice_2")
    eventually(commands.get_subscription_count)
    commands.publish(Twist(linear=Vector3(x=math.nan)))

    def moves(twist, speed, turn_rate):
        commands.publish(twist)
        tag = client.get_tag("field-cam", "apriltag", 8)
        return tag and (tag.speed, 10 * (tag.turn_rate_rad_s or 0)) == pytest.approx(
            (speed, 10 * turn_rate), abs=1
        )

    eventually(lambda: moves(Twist(linear=Vector3(x=0.04), angular=Vector3(z=-1.5)), 4, -1.5))
    eventually(lambda: len(truths) > 10 and truths[-1].pose == truths[-10].pose)


def test_two_cameras_see_one_driven_world(daemon):
    running = daemon("--source", "sim", "--source", "sim", "--camera", "a", "--camera", "b", "--no-web")
    commands = running.node.create_publisher(Twist, "/aprilcam/robots/apriltag_7/cmd_vel", 1)
    truths = running.collect(PoseStamped, "/aprilcam/sim/truth/apriltag_7")

    def stands():
        commands.publish(Twist())
        return len(truths) > 20 and all(it.pose == truths[-1].pose for it in list(truths)[-20:])

    def agreeing_robots():
        a, b = (
            {
                tag.robot: complex(tag.world.x, tag.world.y)
                for tag in running.client.get_tags(camera).tags
                if tag.robot and tag.world
            }
            for camera in "ab"
        )
        return [name for name in a.keys() & b.keys() if abs(a[name] - b[name]) < 1]

    eventually(agreeing_robots, timeout=90)
    eventually(stands)


def test_a_scattered_table_comes_with_no_playfield(daemon):
    running = daemon("--source", "sim:scattered+realistic", "--no-web")
    eventually(lambda: len(running.client.get_tags("field-cam").tags) >= 10, timeout=90)
    assert not any(tag.world for tag in running.client.get_tags("field-cam").tags)
    assert not list((running.state_dir / "sim").glob("playfields/*"))
    assert (running.state_dir / "sim").is_dir()

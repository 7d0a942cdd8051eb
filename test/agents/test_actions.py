"""The actions and the headers, as a plain rclpy program sees them."""

import math

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from aprilcam import action, msg, srv
from harness import eventually


def outcome(future):
    eventually(future.done, every=0.005)
    return future.result()


@pytest.fixture(scope="module")
def send(sim_daemon):
    clients = {
        goal_type.Goal: ActionClient(sim_daemon.node, goal_type, f"/aprilcam/{name}")
        for goal_type, name in [(action.WaitUntil, "wait_until"), (action.Calibrate, "calibrate")]
    }
    assert all(client.wait_for_server(30) for client in clients.values())

    def send(goal):
        feedback = []
        sent = clients[type(goal)].send_goal_async(goal, lambda message: feedback.append(message.feedback))
        return outcome(sent), feedback

    return send


@pytest.fixture(scope="module")
def robot(sim_daemon):
    return eventually(lambda: [each.name for each in sim_daemon.client.list_robots() if each.seen])[0]


def far_away(robot, wait_s):
    target = msg.Place(position=msg.Point(x=5.0))
    arrived = action.WaitUntil.Goal.CONDITION_ARRIVED
    return action.WaitUntil.Goal(robot=robot, condition=arrived, target=[target], wait_s=wait_s)


def test_a_wait_gives_feedback_and_is_cancelled_alone(send, robot):
    (goal, feedback), (other, other_feedback) = send(far_away(robot, 200.0)), send(far_away(robot, 200.0))
    latest = eventually(lambda: [each for each in feedback[2:] if each.distance_m])[-1]
    assert 4 < latest.distance_m[0] < 6 and latest.waited_s > 0
    assert (latest.robot.name, latest.robot.header.frame_id) == (robot, "map")
    for each, heard in [(goal, feedback), (other, other_feedback)]:
        count = len(heard)
        eventually(lambda heard=heard, count=count: len(heard) > count)
        assert len(outcome(each.cancel_goal_async()).goals_canceling) == 1
        ended = outcome(each.get_result_async())
        assert (ended.status, ended.result.failure.kind) == (
            GoalStatus.STATUS_CANCELED,
            msg.Failure.CANCELLED,
        )


def test_a_wait_succeeds_only_when_it_is_met(send, robot):
    met = outcome(send(action.WaitUntil.Goal(robot=robot, condition="seen"))[0].get_result_async())
    assert met.status == GoalStatus.STATUS_SUCCEEDED and met.result.met
    late = outcome(send(far_away(robot, 0.1))[0].get_result_async())
    assert late.status == GoalStatus.STATUS_ABORTED and late.result.timed_out
    bad = outcome(send(action.WaitUntil.Goal(robot=robot, condition="near"))[0].get_result_async())
    assert (bad.status, bad.result.failure.kind) == (GoalStatus.STATUS_ABORTED, msg.Failure.INVALID_ARGUMENT)


def test_a_calibration_applies_unless_it_is_cancelled(sim_daemon, send):
    def calibrated_at():
        return sim_daemon.client.get_calibration("field-cam")["calibrated_at"]

    def cancel_during_the_solve():
        """False where the solve was quicker than the cancel."""
        before = calibrated_at()
        goal, _ = send(action.Calibrate.Goal(camera="field-cam", estimate_intrinsics=[True]))
        goal.cancel_goal_async()
        cancelled = outcome(goal.get_result_async()).status == GoalStatus.STATUS_CANCELED
        assert not cancelled or calibrated_at() == before
        return cancelled

    before = calibrated_at()
    goal, feedback = send(action.Calibrate.Goal(camera="field-cam"))
    ended = outcome(goal.get_result_async())
    assert ended.status == GoalStatus.STATUS_SUCCEEDED and ended.result.result.succeeded
    assert calibrated_at() != before
    eventually(lambda: [each.stage for each in feedback][-2:] == ["solving", "applying"])
    eventually(cancel_during_the_solve)


def test_poses_come_with_their_frame_and_time(sim_daemon, robot):
    def ask(service_type, name, **fields):
        client = sim_daemon.node.create_client(service_type, f"/aprilcam/{name}")
        assert client.wait_for_service(30)
        return outcome(client.call_async(service_type.Request(**fields)))

    frame = ask(srv.GetTags, "get_tags", camera="field-cam").result
    one = ask(srv.GetTag, "get_tag", camera="field-cam", family=msg.TagId.FAMILY_ARUCO, number=1)
    past = ask(srv.GetTagHistory, "get_tag_history", camera="1", frames=[1]).frames[0]
    listed = next(each for each in ask(srv.ListRobots, "list_robots").result if each.name == robot)
    for part in (frame, one, past, listed):
        assert part.header.frame_id == "map" and part.header.stamp.sec > 0
    for placed in (listed, one.result[0]):
        (pose,) = placed.pose
        assert (pose.position.x, pose.position.y) == (placed.world[0].x, placed.world[0].y)
        assert 2 * math.atan2(pose.orientation.z, pose.orientation.w) == pytest.approx(placed.yaw_rad[0])

"""`aprilcam follow`: paths and poses in, `cmd_vel` out. It is no tool, so that only an operator starts it."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Path

from aprilcam import msg
from aprilcam.client import Client
from aprilcam.client.robot_feed import RobotFeed
from aprilcam.field.places.regions import Region, region_of
from aprilcam.field.routes.follower import Body, Follower, Order
from aprilcam.field.routes.rules import REMEMBER_LOST_S, footprint_cm, is_keep_out
from aprilcam.ros.annotations import annotation_set_of, annotations_topic
from aprilcam.ros.convert import CM_PER_M, to_time
from aprilcam.ros.graph import LATCHED, STATUS, command_topic, topic

_TICK_S = 0.05  # a tag that is not seen sends nothing, so only a timer can notice
_STOPS_FOR_S = 0.5  # a stop is repeated for this long; the topic is then left to any other driver
_STATUS_EVERY_S = 1.0
_RENAMED = Order("idle", "it no longer drives a robot of this name")


class _Wheels:
    """One robot's follower between its topics."""

    def __init__(self, client: Client, feed: RobotFeed, follower: Follower, stamped: bool) -> None:
        self.follower, self.detail = follower, ""
        self._feed, self._stamped = feed, stamped
        self._arrived_path: Any = None
        self._taken_path: Any = None
        self._driven_at = -math.inf
        commands = command_topic(feed.snapshot.robots, follower.robot)
        self._publisher = client.publisher(TwistStamped if stamped else Twist, commands, 1)
        client.subscribe(Path, topic("robots", follower.robot, "path"), self._on_path, LATCHED)

    def take_new_path(self) -> None:
        path, taken = self._arrived_path, self._taken_path
        self._taken_path = path
        # A field that restarts sends the same path again, which must not send the robot round once more.
        if path is not taken and not (taken and path.header == taken.header):
            is_here = path.header.frame_id == self._feed.snapshot.frame_of(self._feed.playfield)
            places = (each.pose.position for each in path.poses if is_here)
            self.follower.take_path([complex(at.x, at.y) * CM_PER_M for at in places])

    def send(self, order: Order, now: float) -> None:
        """A robot that has not been driven is sent nothing."""
        if order.state == "driving":
            self._driven_at = now
        elif self._driven_at == -math.inf:
            return
        elif now - self._driven_at > _STOPS_FOR_S:
            self._driven_at = -math.inf  # after this one, which may be the first if the process was held up
        command = Twist()
        command.linear.x, command.angular.z = order.speed_cm_s / CM_PER_M, order.turn_rad_s
        if self._stamped:
            command = TwistStamped(twist=command)
            command.header.stamp = to_time(time.time())
        self._publisher.publish(command)

    def _on_path(self, message: Path) -> None:
        self._arrived_path = message


class Following:
    """With no `robots`, it drives every robot that has a path."""

    def __init__(
        self, client: Client, playfield: str, robots: Sequence[str], speed_cm_s: float, stamped: bool,
        say: Callable[[str], None],
    ) -> None:  # fmt: skip
        self._client, self._speed, self._stamped, self._say = client, speed_cm_s, stamped, say
        self._feed = RobotFeed(client, playfield, robots)
        self._wheels: dict[str, _Wheels] = {}
        self._bodies: dict[str, Body] = {}
        self._keep_out: dict[str, Region] | None = None
        self._status = client.publisher(msg.FollowerStatus, topic("follower_status"), STATUS)
        self._status_due = 0.0
        client.subscribe(
            msg.AnnotationArray, annotations_topic(self._feed.playfield), self._on_drawing, LATCHED
        )

    def step(self) -> None:
        self._look()
        if (keep_out := self._keep_out) is None:
            return
        now, chosen = time.monotonic(), self._feed.chosen()
        for robot in set(chosen) - self._wheels.keys():
            self._wheels[robot] = _Wheels(
                self._client, self._feed, Follower(robot, self._speed), self._stamped
            )
        if is_due := now >= self._status_due:
            self._status_due = now + _STATUS_EVERY_S
        for robot, wheels in self._wheels.items():
            wheels.take_new_path()
            # A name that a chosen robot once had may now be another robot's.
            order = wheels.follower.order(now, self._bodies, keep_out) if robot in chosen else _RENAMED
            wheels.send(order, now)
            if order.detail != wheels.detail:
                self._say(f"{robot}: {order.detail}")
            if order.detail != wheels.detail or is_due:
                self._status.publish(msg.FollowerStatus(robot=robot, state=order.state, detail=order.detail))
            wheels.detail = order.detail

    def stop(self) -> None:
        """More than once, since a robot may read best-effort."""
        for _ in range(3):
            for wheels in self._wheels.values():
                wheels.send(Order("idle", ""), time.monotonic())
            time.sleep(_TICK_S)

    def _look(self) -> None:
        states, now = self._feed.next_states(_TICK_S), time.monotonic()
        if states is None:
            return
        rows = zip(states.names, states.positions.tolist(), states.yaws.tolist(), strict=True)
        mounts = self._feed.snapshot.robots
        seen = {name: Body(complex(*at), yaw, footprint_cm(mounts, name), now) for name, at, yaw in rows}
        # One that another robot now stands on has gone, or has been renamed.
        self._bodies = seen | {
            name: body
            for name, body in self._bodies.items()
            if name not in seen
            and now - body.seen_at < REMEMBER_LOST_S
            and all(abs(other.at - body.at) > body.radius_cm for other in seen.values())
        }

    def _on_drawing(self, message: msg.AnnotationArray) -> None:
        zones = filter(is_keep_out, annotation_set_of(message).annotations)
        self._keep_out = {each.full_name: region for each in zones if (region := region_of(each.shape))}

"""The services that find, measure, plan and wait."""

import time
from typing import Any

from aprilcam import msg, srv
from aprilcam.action import WaitUntil
from aprilcam.field.field import Field
from aprilcam.field.places.queries import PlaceQueries
from aprilcam.field.places.records import FollowerStatus
from aprilcam.field.routes.drivers import Drivers
from aprilcam.ros.convert import from_message
from aprilcam.ros.graph import STATUS, command_topic, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import serve, serve_action


class Places:
    def __init__(self, node: AprilCamNode, field: Field, annotations: Annotations) -> None:
        def frame_of(_request: Any, robot: Any) -> str:
            return field.snapshot().frame_of(robot.playfield)

        def has_commander(robot: str) -> bool:
            name = command_topic(field.snapshot().robots, robot)
            return bool(node.count_publishers(node.resolve_topic_name(name)))

        def hear_follower(message: msg.FollowerStatus) -> None:
            drivers.hear(FollowerStatus.model_validate(from_message(message)))

        drivers = Drivers(time.monotonic, has_commander)
        node.create_subscription(msg.FollowerStatus, topic("follower_status"), hear_follower, STATUS)
        self.queries = PlaceQueries(field, annotations.boards, drivers, node.elapsed)
        serve(node, srv.PlanRoute, "plan_route", self.queries.plan_route, slow=True)
        serve(node, srv.Where, "where", self.queries.where)
        serve(node, srv.ListRobots, "list_robots", self.queries.list_robots, frame_of=frame_of)
        serve(node, srv.Measure, "measure", self.queries.measure)
        serve(node, srv.WaitUntil, "wait_until", self.queries.wait_until, slow=True, frame_of=frame_of)
        serve_action(node, WaitUntil, "wait_until", self.queries.wait_until, lambda end: end.met, frame_of)

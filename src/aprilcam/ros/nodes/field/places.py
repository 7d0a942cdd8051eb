"""The services that find, measure and wait."""

from typing import Any

from aprilcam import srv
from aprilcam.action import WaitUntil
from aprilcam.field.field import Field
from aprilcam.field.places.queries import PlaceQueries
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import serve, serve_action


class Places:
    def __init__(self, node: AprilCamNode, field: Field, annotations: Annotations) -> None:
        def frame_of(_request: Any, robot: Any) -> str:
            return field.snapshot().frame_of(robot.playfield)

        self.queries = PlaceQueries(field, annotations.boards, node.elapsed)
        serve(node, srv.Where, "where", self.queries.where)
        serve(node, srv.ListRobots, "list_robots", self.queries.list_robots, frame_of=frame_of)
        serve(node, srv.Measure, "measure", self.queries.measure)
        serve(node, srv.WaitUntil, "wait_until", self.queries.wait_until, slow=True, frame_of=frame_of)
        serve_action(node, WaitUntil, "wait_until", self.queries.wait_until, lambda end: end.met, frame_of)

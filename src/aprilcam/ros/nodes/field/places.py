"""The services that find, measure and wait."""

from rclpy.node import Node

from aprilcam import srv
from aprilcam.field.field import Field
from aprilcam.field.places.queries import PlaceQueries
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import serve


class Places:
    def __init__(self, node: Node, field: Field, annotations: Annotations) -> None:
        self.queries = PlaceQueries(field, annotations.boards)
        serve(node, srv.Where, "where", self.queries.where)
        serve(node, srv.ListRobots, "list_robots", self.queries.list_robots)
        serve(node, srv.Measure, "measure", self.queries.measure)
        serve(node, srv.WaitUntil, "wait_until", self.queries.wait_until, slow=True)

"""Each robot's latched path."""

import math
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path

from aprilcam.field.annotations.board import Drawing
from aprilcam.field.annotations.boards import Boards
from aprilcam.field.annotations.outlines import outline
from aprilcam.field.field import Field
from aprilcam.field.places.queries import PlaceQueries
from aprilcam.field.routes.paths import paths_by_robot
from aprilcam.model.names import ros_name
from aprilcam.ros.convert import CM_PER_M, to_time
from aprilcam.ros.graph import LATCHED, topic
from aprilcam.ros.node import AprilCamNode


class RobotPaths:
    def __init__(self, node: AprilCamNode, field: Field, boards: Boards, queries: PlaceQueries) -> None:
        self._node, self._field, self._boards, self._queries = node, field, boards, queries
        self._publishers: dict[str, Any] = {}
        self._published: dict[str, tuple[Drawing, str]] = {}

    def publish(self) -> None:
        """A path that is erased becomes one with no poses."""
        snapshot, paths = self._field.snapshot(), {}
        for playfield in snapshot.playfields:
            if drawings := self._boards.drawings(playfield):
                for robot, path in paths_by_robot(drawings, self._queries.scene(playfield).names).items():
                    if self._field.robot_sources.playfield_of(robot) in (None, playfield):
                        paths[ros_name(robot)] = path, snapshot.frame_of(playfield)
        for robot in paths.keys() | self._published.keys():
            if paths.get(robot) != self._published.get(robot):
                if robot not in self._publishers:
                    self._publishers[robot] = self._node.create_publisher(
                        Path, topic("robots", robot, "path"), LATCHED
                    )
                drawing, frame = paths.get(robot) or (None, self._published[robot][1])
                self._publishers[robot].publish(self._message(drawing, frame))
        self._published = paths

    def _message(self, drawing: Drawing | None, frame: str) -> Path:
        """Its stamp is when it was drawn, by which a follower knows it again after a crash of the field."""
        message = Path()
        drawn_at = drawing.drawn_at if drawing and not self._node.use_sim_time else self._node.now()
        message.header.stamp, message.header.frame_id = to_time(drawn_at), frame
        points = outline(drawing.annotation.shape) if drawing else []
        for index, (x, y) in enumerate(points):
            (x0, y0), (x1, y1) = points[leg := min(index, len(points) - 2)], points[leg + 1]
            stamped, yaw = PoseStamped(header=message.header), math.atan2(y1 - y0, x1 - x0)
            stamped.pose.position.x, stamped.pose.position.y = x / CM_PER_M, y / CM_PER_M
            stamped.pose.orientation.z, stamped.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
            message.poses.append(stamped)
        return message

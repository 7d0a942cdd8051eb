"""The `markers` topic for RViz: sent when something changes, and only while it is read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from visualization_msgs.msg import Marker, MarkerArray

from aprilcam.field.annotations.memo import Memo
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.field import Field
from aprilcam.model.documents.playfield import Playfield
from aprilcam.ros.graph import LATCHED, topic
from aprilcam.ros.markers import MarkerPainter, whole_picture
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.places import Places


@dataclass(frozen=True)
class _Shown:
    playfield: Playfield
    frame: str
    annotations: list[Annotation]
    robots: list[str]
    cameras: dict[str, tuple[float, ...]]


class Markers:
    def __init__(self, node: AprilCamNode, field: Field, places: Places) -> None:
        self._node, self._field, self._places = node, field, places
        self._publisher = self._new_publisher()
        self._shown: list[_Shown] | None = None
        self._drawings: dict[tuple[str, float, float], Memo[list[Marker]]] = {}

    def refresh(self) -> None:
        if self._publisher.get_subscription_count():
            shown = list(self._look())
            if shown != self._shown:
                markers = [marker for each in shown for marker in self._paint(each)]
                self._publisher.publish(whole_picture(markers, self._field.snapshot().world_frame))
                self._shown = shown
        elif self._shown is not None:
            # The latched message would go out of date, and only a new publisher forgets it.
            self._node.destroy_publisher(self._publisher)
            self._publisher, self._shown, self._drawings = self._new_publisher(), None, {}

    def _new_publisher(self) -> Any:
        return self._node.create_publisher(MarkerArray, topic("markers"), LATCHED)

    def _look(self) -> Iterator[_Shown]:
        snapshot, playfield_of = self._field.snapshot(), self._field.robot_sources.playfield_of
        for name in snapshot.playfields:
            scene = self._places.queries.scene(name)
            watched = any(camera.playfield == name for camera in snapshot.cameras)
            if not (watched or scene.annotations or snapshot.frame_of(name) == snapshot.world_frame):
                continue  # its frame is not in tf, which RViz would show as an error
            located = [
                camera.name for camera in snapshot.cameras if camera.playfield == name and camera.located
            ]
            calibrations = {camera: self._field.calibration(camera) for camera in located}
            yield _Shown(
                scene.playfield,
                snapshot.frame_of(name),
                list(scene.annotations),
                [each.name for each in scene.robots() if each.seen and playfield_of(each.name) == name],
                {camera: tuple(known.position) for camera, known in calibrations.items() if known},
            )

    def _paint(self, shown: _Shown) -> Iterator[Marker]:
        painter = MarkerPainter(shown.playfield, shown.frame)
        key = shown.frame, shown.playfield.width_cm, shown.playfield.height_cm
        memo = self._drawings.setdefault(key, Memo(lambda annotation: list(painter.annotation(annotation))))
        yield from painter.field()
        for drawing in memo.of(shown.annotations):
            yield from drawing
        for robot in shown.robots:
            yield from painter.robot(robot, self._node.frame(robot))
        for camera, position in shown.cameras.items():
            yield from painter.camera(camera, position)

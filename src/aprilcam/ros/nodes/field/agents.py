"""What agents and viewers use in the field process: annotations, places, pictures and RViz markers."""

from aprilcam.field.field import Field
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.nodes.field.markers import Markers
from aprilcam.ros.nodes.field.paths import RobotPaths
from aprilcam.ros.nodes.field.places import Places
from aprilcam.ros.nodes.field.views import Views


def create(node: AprilCamNode, field: Field, daemon_id: str) -> None:
    annotations = Annotations(node, field, daemon_id)
    places = Places(node, field, annotations)
    views = Views(node, field, annotations, places.queries.sightings)
    markers = Markers(node, field, places)
    paths = RobotPaths(node, field, annotations.boards, places.queries)

    def follow_drawings() -> None:
        paths.publish()
        markers.refresh()

    annotations.on_published = follow_drawings

    def follow_field() -> None:
        annotations.publish()
        views.follow_cameras()

    def serve_readers() -> None:
        views.start_streams_that_are_read()
        follow_drawings()  # a robot that comes into view may already have a path

    # The field changes on any thread, the pose thread included; the work is done on the executor's.
    changed = node.create_guard_condition(follow_field)
    field.on_change(lambda *_: changed.trigger())
    field.on_notice(lambda kind, _: changed.trigger() if kind == "annotation_changed" else None)
    node.on_tick(serve_readers)
    follow_field()

"""What agents and viewers use in the field process: annotations, places, pictures and RViz markers."""

from aprilcam.field.field import Field
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.nodes.field.markers import Markers
from aprilcam.ros.nodes.field.places import Places
from aprilcam.ros.nodes.field.views import Views

_READER_CHECK_S = 0.5


def create(node: AprilCamNode, field: Field) -> None:
    annotations = Annotations(node, field)
    places = Places(node, field, annotations)
    views = Views(node, field, annotations)
    markers = Markers(node, field, places)
    annotations.on_published = markers.refresh

    def follow_field() -> None:
        annotations.publish()
        views.follow_cameras()

    def serve_readers() -> None:
        views.start_streams_that_are_read()
        markers.refresh()

    # The field changes on any thread, the pose thread included; the work is done on the executor's.
    changed = node.create_guard_condition(follow_field)
    field.on_change(lambda *_: changed.trigger())
    node.create_wall_timer(_READER_CHECK_S, serve_readers)
    follow_field()

"""What agents and viewers use in the field process: annotations, places, pictures and RViz markers."""

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from aprilcam.bringup.options import DaemonOptions
from aprilcam.field.field import Field
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.nodes.field.markers import Markers
from aprilcam.ros.nodes.field.places import Places
from aprilcam.ros.nodes.field.views import Views
from aprilcam.ros.process import make_node

_READER_CHECK_S = 0.5


def create(options: DaemonOptions, field: Field) -> list[Node]:
    node = make_node("agents", options)
    annotations = Annotations(node, field, options.use_sim_time)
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

    # The field changes on any thread, the pose thread included; the work is done on this node's.
    changed = node.create_guard_condition(follow_field)
    field.on_change(lambda *_: changed.trigger())
    node.create_timer(_READER_CHECK_S, serve_readers, clock=Clock(clock_type=ClockType.STEADY_TIME))
    follow_field()
    return [node]

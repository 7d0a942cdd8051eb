"""Puts the field's node together."""

from aprilcam.field.field import Field
from aprilcam.field.importer import Defaults
from aprilcam.model.options import FieldOptions
from aprilcam.model.paths import config_dir, state_dir
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.field import agents
from aprilcam.ros.nodes.field.measuring import serve_measurements
from aprilcam.ros.nodes.field.poses import FieldPoses
from aprilcam.ros.nodes.field.services import serve_field
from aprilcam.ros.nodes.field.status import FieldStatus
from aprilcam.ros.process import Step
from aprilcam.sim.documents import CAMERA_HEIGHT_CM, SimSetup


def create(node: AprilCamNode, options: FieldOptions, daemon_id: str, on_loopback: bool) -> list[Step]:
    sim = SimSetup.of(options.cameras)
    defaults = Defaults(sim.playfield(), sim.robots, CAMERA_HEIGHT_CM) if sim.brings_documents else None
    field = Field(options, state_dir(), config_dir(), node.now, defaults=defaults)
    FieldStatus(node, field)
    poses = FieldPoses(node, field, on_loopback)
    agents.create(node, field, daemon_id)
    serve_field(node, field)
    serve_measurements(node, field)
    if options.map_to_odom:
        from aprilcam.ros.nodes.field.map_to_odom import MapToOdom  # tf2_ros needs a distribution

        MapToOdom(node, field)
    return [poses.step]

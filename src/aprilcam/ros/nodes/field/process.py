"""The process that owns all state."""

import time

from aprilcam.bringup.options import DaemonOptions
from aprilcam.field.field import Field
from aprilcam.field.importer import Defaults
from aprilcam.model.paths import config_dir, state_dir
from aprilcam.ros.nodes.field import agents
from aprilcam.ros.nodes.field.poses import FieldPoses
from aprilcam.ros.nodes.field.services import serve_field
from aprilcam.ros.nodes.field.status import FieldStatus
from aprilcam.ros.process import Work, make_node, run_process
from aprilcam.sim.documents import CAMERA_HEIGHT_CM, default_playfield, shown_robots


def create(options: DaemonOptions) -> list[Work]:
    services = make_node("field_services", options)
    ros_clock = services.get_clock()
    clock = (lambda: ros_clock.now().nanoseconds * 1e-9) if options.use_sim_time else time.time
    defaults = Defaults(default_playfield(), shown_robots, CAMERA_HEIGHT_CM) if options.simulated else None
    field = Field(options, state_dir(), config_dir(), clock, defaults=defaults)
    FieldStatus(services, field)
    work: list[Work] = [FieldPoses(field).step, [services], agents.create(options, field)]
    serve_field(services, field)
    if options.map_to_odom:
        from aprilcam.ros.nodes.field.map_to_odom import MapToOdom

        localiser = make_node("map_to_odom", options)
        MapToOdom(localiser, field)
        work.append([localiser])
    return work


if __name__ == "__main__":
    run_process(create)

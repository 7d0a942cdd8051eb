"""The one list of processes, which both the daemon and the launch file start."""

import json
import shutil
import sys
import uuid
from typing import Any

from aprilcam.bringup.apriltag_ros import apriltag_ros_process
from aprilcam.bringup.arguments import resolve_options
from aprilcam.bringup.environment import node_environment
from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.network import domain_id, shipped_config
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.parameters import CLAIMED_VARIABLE, PARAMETERS, SOURCE_VARIABLE, as_arguments
from aprilcam.bringup.plan import Plan, Process
from aprilcam.bringup.web_access import Access
from aprilcam.errors import InvalidArgument
from aprilcam.model.names import host_token, ros_name
from aprilcam.model.options import CameraOption
from aprilcam.model.paths import state_dir
from aprilcam.model.sources import redact


def make_plan(options: DaemonOptions) -> Plan:
    processes = [_camera(options, camera) for camera in options.cameras]
    if options.role != "camera":
        processes += [_node(options, "field", "field_node"), _node(options, "journal", "journal_node")]
        if options.web:
            Access.from_environment(options.web_host)  # refuses an open page before anything starts
            processes.append(_node(options, "web", "web_node"))
    if options.detector == "apriltag_ros":
        processes += [apriltag_ros_process(options, camera) for camera in options.cameras]
    if options.rviz:
        processes.append(_rviz(options))
    state = str(options.own_folder(state_dir()))
    return Plan(processes, domain_id(), options.namespace, options.role, options.network, state)


def _node(options: DaemonOptions, name: str, executable: str, **own: Any) -> Process:
    # Defaults are left out, so that a launch file that includes ours can set them.
    values = options.model_dump(mode="json", exclude_defaults=True) | {
        "source": [redact(camera.source) for camera in options.cameras],
        "camera": [camera.name or "" for camera in options.cameras],
        **own,
    }
    names = (*PARAMETERS[executable], "use_sim_time")
    parameters = {name: values[name] for name in names if values.get(name) not in (None, [])}
    module = ["aprilcam.web"] if executable == "web_node" else ["aprilcam.bringup.executables", executable]
    environment = node_environment(options) | {CLAIMED_VARIABLE: uuid.uuid4().hex}
    return Process(name, "aprilcam", executable, [sys.executable, "-m", *module], environment, parameters)


def _camera(options: DaemonOptions, camera: CameraOption) -> Process:
    process = _node(
        options,
        f"camera_{ros_name(camera.name or f'auto_{host_token()}')}",
        "camera_node",
        source=[redact(camera.source)],
        camera=[camera.name or ""],
        camera_height_cm=options.height_cm_of(camera.name),
        lens=camera.lens and str(camera.lens),
        other_cameras=[f"{one.name or ''}={redact(one.source)}" for one in options.cameras if one != camera],
    )
    process.environment[SOURCE_VARIABLE] = camera.source
    return process


def _rviz(options: DaemonOptions) -> Process:
    if not shutil.which("rviz2"):
        raise InvalidArgument("rviz2 is not installed; it comes with a ROS 2 desktop distribution")
    return Process(
        "rviz",
        "rviz2",
        "rviz2",
        ["rviz2"],
        node_environment(options),
        parameters={"use_sim_time": options.use_sim_time},
        remappings={"/aprilcam/markers": "markers"},  # the config names the default namespace
        arguments=["-d", str(shipped_config("field.rviz")), "-f", options.world_frame],
        respawn=False,
    )


if __name__ == "__main__":  # for the launch file: its arguments in, the plan out
    with one_line_exit():
        print(make_plan(resolve_options(**as_arguments(json.load(sys.stdin)))).to_json())

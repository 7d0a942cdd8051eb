"""The one list of processes, which both the daemon and the launch file start."""

import shutil
import sys

from aprilcam.bringup.apriltag_ros import apriltag_ros_commands
from aprilcam.bringup.network import domain_id, ros_environment
from aprilcam.bringup.options import OPTIONS_VARIABLE, DaemonOptions
from aprilcam.bringup.plan import Plan, Process
from aprilcam.errors import InvalidArgument
from aprilcam.model.names import ros_name
from aprilcam.model.options import CameraOption
from aprilcam.model.paths import config_dir, shipped_config, state_dir
from aprilcam.model.sources import redact
from aprilcam.web.access import Access

_TUNING = {
    # Idle worker pools cost memory and CPU, and the arrays here are too small to gain from them.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Otherwise each picture is mapped, faulted in and unmapped again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "2",
}


def make_plan(options: DaemonOptions) -> Plan:
    # The simulator's table and calibration must never replace a real one's of the same name.
    state = state_dir() / "sim" if options.simulated else state_dir()
    environment = {
        **_TUNING,
        **ros_environment(options.network, options.peers),
        "APRILCAM_STATE_DIR": str(state),
        "APRILCAM_CONFIG_DIR": str(config_dir() / "sim" if options.simulated else config_dir()),
    }

    # Only a camera's own process needs the password of its stream.
    redacted = [camera.model_copy(update={"source": redact(camera.source)}) for camera in options.cameras]

    def process(name: str, module: str, **own: object) -> Process:
        given = options.model_copy(update={"cameras": redacted, **own}).model_dump_json()
        return Process(name, [sys.executable, "-m", module], environment | {OPTIONS_VARIABLE: given})

    def camera_process(camera: CameraOption) -> Process:
        own = {"cameras": [camera], "other_cameras": [each for each in redacted if each.name != camera.name]}
        return process(
            f"camera_{ros_name(camera.name or 'auto')}", "aprilcam.ros.nodes.camera.process", **own
        )

    processes = list(map(camera_process, options.cameras))
    if options.role != "camera":
        processes.append(process("field", "aprilcam.ros.nodes.field.process"))
        processes.append(process("journal", "aprilcam.ros.nodes.journal.process"))
        if options.web:
            Access.from_environment(options.web_host)  # refuses an open page before anything starts
            processes.append(process("web", "aprilcam.web"))
    processes += [Process(*named, environment) for named in apriltag_ros_commands(options).items()]
    if options.rviz:
        if not shutil.which("rviz2"):
            raise InvalidArgument("rviz2 is not installed; it comes with a ROS 2 desktop distribution")
        command = ["rviz2", "-d", str(shipped_config("field.rviz")), "-f", options.world_frame]
        processes.append(Process("rviz", command, environment, respawn=False))
    return Plan(processes, domain_id(), options.role, options.network, str(state))

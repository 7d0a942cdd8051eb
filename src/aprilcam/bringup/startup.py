"""From an executable's ROS arguments to its node and options, however it was started."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from aprilcam.bringup.arguments import checked_options, named_cameras
from aprilcam.bringup.environment import NETWORK_VARIABLE, network_of, node_environment
from aprilcam.bringup.network import client_environment, domain_id, refuse_open_sockets
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.parameters import (
    CLAIMED_VARIABLE,
    DESCRIPTIONS,
    PARAMETERS,
    SOURCE_VARIABLE,
    as_arguments,
)
from aprilcam.bringup.registry import RunningDaemon, claim
from aprilcam.model.paths import config_dir, state_dir
from aprilcam.model.sources import redact
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.process import log_to_rosout
from aprilcam.ros.rclpy_private import parameter_overrides


def start_node(executable: str) -> tuple[AprilCamNode, DaemonOptions, dict[str, Any]]:
    """Also gives the parameters as they were set, since some are no option of a daemon."""
    inherited = dict(os.environ)
    if NETWORK_VARIABLE not in inherited:
        os.environ.update(client_environment())
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    node = AprilCamNode(executable.removesuffix("_node"))
    names = PARAMETERS[executable]
    given = as_arguments({name: value for name, value in parameter_overrides(node).items() if name in names})
    if source := os.environ.pop(SOURCE_VARIABLE, None):
        given["source"] = [source]
    cameras = named_cameras(given.get("source", []), given.get("camera", []) if "source" in given else [])
    shared = {name: value for name, value in given.items() if name in DaemonOptions.model_fields}
    options = checked_options(
        **shared,
        start_id=inherited.get(CLAIMED_VARIABLE),
        cameras=cameras,
        namespace=node.get_namespace(),
        use_sim_time=node.use_sim_time,
    )
    if inherited.get(NETWORK_VARIABLE) != network_of(options):
        _restart_on_its_network(node, options, inherited)
    if options.network == "local":
        refuse_open_sockets()
    log_to_rosout(node)
    os.environ["APRILCAM_STATE_DIR"] = str(options.own_folder(state_dir()))
    os.environ["APRILCAM_CONFIG_DIR"] = str(options.own_folder(config_dir()))
    shown = given | options.model_dump(mode="json") | {"source": list(map(redact, given.get("source", [])))}
    # ROS has no value for null or an empty list.
    values = {name: "" if shown.get(name) in ([], None) else shown[name] for name in names}
    node.describe_parameters_as(values, DESCRIPTIONS)
    return node, options, given


def claim_field(options: DaemonOptions) -> None:
    """Two fields that were run by hand must not share a namespace or stored state, any more than daemons."""
    if CLAIMED_VARIABLE not in os.environ:
        this = RunningDaemon(
            os.getpid(),
            domain_id(),
            "field",
            options.network,
            str(state_dir()),
            time.time(),
            options.namespace,
        )
        claim(lambda: this)


def daemon_id() -> str:
    """Shared with a process that the supervisor or launch starts in this one's place, and with no other."""
    owner = os.getppid() if CLAIMED_VARIABLE in os.environ else os.getpid()
    # In ticks since boot, which no correction of the clock changes. A pid alone is used again.
    started = Path(f"/proc/{owner}/stat").read_text().rpartition(")")[2].split()[19]
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{owner}/{started}"


def _restart_on_its_network(node: AprilCamNode, options: DaemonOptions, inherited: dict[str, str]) -> None:
    """The network is a parameter, which only a node can read, and it is fixed before the first node."""
    node.destroy_node()
    rclpy.shutdown()
    os.environ.clear()
    os.environ.update(inherited)
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], inherited | node_environment(options))

"""The environment variables of a node's process. Libraries read them once, as it starts."""

from aprilcam.bringup.network import ros_environment
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.plan import TUNING

NETWORK_VARIABLE = "APRILCAM_PREPARED_FOR"


def network_of(options: DaemonOptions) -> str:
    return " ".join([options.network, *options.peers])


def node_environment(options: DaemonOptions) -> dict[str, str]:
    return TUNING | ros_environment(options.network, options.peers) | {NETWORK_VARIABLE: network_of(options)}

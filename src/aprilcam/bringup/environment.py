"""The environment variables of a node's process. Libraries read them once, as it starts."""

from aprilcam.bringup.network import ros_environment
from aprilcam.bringup.options import DaemonOptions

NETWORK_VARIABLE = "APRILCAM_PREPARED_FOR"

_TUNING = {
    # Idle worker pools cost memory and CPU, and the arrays here are too small to gain from them.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Otherwise each picture is mapped, faulted in and unmapped again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "2",
}


def network_of(options: DaemonOptions) -> str:
    return " ".join([options.network, *options.peers])


def node_environment(options: DaemonOptions) -> dict[str, str]:
    return _TUNING | ros_environment(options.network, options.peers) | {NETWORK_VARIABLE: network_of(options)}

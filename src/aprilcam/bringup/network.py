"""The environment that keeps ROS on this machine, or opens it to a network."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ament_index_python import get_package_share_directory, get_search_paths

from aprilcam.errors import DaemonFailed, InvalidArgument
from aprilcam.model.names import DEFAULT_NAMESPACE, checked_namespace

MAX_DOMAIN_ID = 232
LEGACY_PORT = 5280
NAMESPACE_VARIABLE = "APRILCAM_NAMESPACE"
DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
STATIC_PEERS = "ROS_STATIC_PEERS"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # Fast DDS 3 and 2
DISCOVERY_SERVER = "ROS_DISCOVERY_SERVER"
# Where a process that is kept on this machine holds the server, for when it is asked to reach another host.
_SUSPENDED_SERVER = "APRILCAM_DISCOVERY_SERVER"
_BEFORE_JAZZY = ("foxy", "galactic", "humble", "iron")
_THIS_MACHINE = ("", "localhost", "127.0.0.1", "[::1]")


def domain_id(environment: Mapping[str, str] = os.environ) -> int:
    text = environment.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > MAX_DOMAIN_ID:
        raise InvalidArgument(f"ROS_DOMAIN_ID should be from 0 to {MAX_DOMAIN_ID}, not {text!r}")
    return int(text)


def default_namespace() -> str:
    return checked_namespace(os.environ.get(NAMESPACE_VARIABLE) or DEFAULT_NAMESPACE)


@dataclass(frozen=True)
class Target:
    """Where a daemon is. No host means this machine."""

    host: str | None
    domain: int
    namespace: str = DEFAULT_NAMESPACE

    @classmethod
    def parse(cls, text: str | None) -> "Target":
        text = (text or os.environ.get("APRILCAM_DAEMON_HOST", "")).strip()
        address, slash, path = text.partition("/")
        match = re.fullmatch(r"([\w.-]{0,253}|\[[\da-fA-F:]+\])(?::(\d{1,5}))?", address, re.ASCII)
        if not match or int(match[2] or 0) not in (*range(MAX_DOMAIN_ID + 1), LEGACY_PORT):
            raise InvalidArgument(
                f"a daemon is HOST or HOST:DOMAIN_ID, with a domain up to {MAX_DOMAIN_ID}, and then perhaps "
                f"/NAMESPACE, not {text!r:.80}"
            )
        domain = domain_id() if match[2] in (None, str(LEGACY_PORT)) else int(match[2])
        namespace = checked_namespace(path) if slash else default_namespace()
        return cls(None if match[1].lower() in _THIS_MACHINE else match[1], domain, namespace)

    def __str__(self) -> str:
        namespace = "" if self.namespace == default_namespace() else self.namespace
        return f"{self.host or 'localhost'}:{self.domain}{namespace}"


def ros_environment(network: str = "local", peers: Sequence[str] = ()) -> dict[str, str]:
    """For a daemon's process. An empty value turns off a setting that would otherwise be inherited."""
    if (distribution := os.environ.get("ROS_DISTRO")) in _BEFORE_JAZZY:
        raise DaemonFailed(f"AprilCam needs ROS 2 Jazzy or later, and {distribution} is sourced")
    if network == "local":
        _refuse_other_middleware(_middleware())
        return client_environment()
    own = _profile_in_use()
    return {
        **_profile_variables(own if own and not uses_profile("local") else str(profile_path("lan"))),
        **discovery_settings("SUBNET", [*peers, os.environ.get(STATIC_PEERS, "")], discovery_server()),
    }


def client_environment() -> dict[str, str]:
    """For a command of ours, which stays on loopback until it is asked for another host."""
    # LOCALHOST would add ROS's own transports to the profile's: shared memory, and UDP on every interface.
    scope = "SYSTEM_DEFAULT" if uses_fast_dds() else "LOCALHOST"
    return {
        **_profile_variables(str(profile_path("local"))),
        **discovery_settings(scope),
        _SUSPENDED_SERVER: discovery_server(),
        "ROS2_EASY_MODE": "",
    }


def discovery_settings(scope: str, peers: Sequence[str] = (), server: str = "") -> dict[str, str]:
    return {
        DISCOVERY_RANGE: scope,
        STATIC_PEERS: ";".join(filter(None, peers)),
        DISCOVERY_SERVER: server,
        "ROS_LOCALHOST_ONLY": "",  # on Jazzy it overrides the range and the peers
    }


def discovery_server() -> str:
    return os.environ.get(DISCOVERY_SERVER) or os.environ.get(_SUSPENDED_SERVER, "")


def refuse_open_sockets() -> None:
    """Call once a node exists. Fast DDS meets a profile that it cannot load by listening everywhere."""
    import psutil
    from rclpy.utilities import get_rmw_implementation_identifier

    _refuse_other_middleware(get_rmw_implementation_identifier())
    if os.environ.get(DISCOVERY_RANGE) == "SYSTEM_DEFAULT":
        for socket in psutil.Process().net_connections("udp"):
            if socket.laddr and socket.laddr.ip != "127.0.0.1":
                raise DaemonFailed(f"Fast DDS ignored {_profile_in_use()}, and would be open to the network")


def uses_fast_dds() -> bool:
    return "fastrtps" in _middleware()


def uses_profile(network: str) -> bool:
    return _profile_in_use() == str(profile_path(network))


def shipped_config(name: str) -> Path:
    return Path(get_package_share_directory("aprilcam"), "config", name)


def profile_path(network: str) -> Path:
    return shipped_config(f"fastdds-{network}.xml")


def _middleware() -> str:
    return os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"


def _refuse_other_middleware(middleware: str) -> None:
    """Cyclone DDS listens on every interface whatever its settings, and so does Zenoh's router."""
    if "fastrtps" not in middleware:
        raise DaemonFailed(
            f"{middleware} cannot keep the poses on this machine; "
            "pass `--network lan`, or set RMW_IMPLEMENTATION=rmw_fastrtps_cpp"
        )


def _profile_variables(profile: str) -> dict[str, str]:
    return dict.fromkeys(PROFILE_VARIABLES[:1] if _has_fast_dds_3() else PROFILE_VARIABLES, profile)


def _has_fast_dds_3() -> bool:
    """It warns on every start about the variable that version 2 needs."""
    libraries = {path.name for prefix in get_search_paths() for path in Path(prefix).glob("lib/libfast*.so")}
    return "libfastdds.so" in libraries and "libfastrtps.so" not in libraries


def _profile_in_use() -> str | None:
    return next(filter(None, map(os.environ.get, PROFILE_VARIABLES)), None)

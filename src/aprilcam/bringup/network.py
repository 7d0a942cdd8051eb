"""The environment that keeps ROS on this machine, or opens it to a network."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aprilcam.errors import DaemonFailed, InvalidArgument
from aprilcam.model.paths import shipped_config
from aprilcam.prefixes import ament_prefixes

MAX_DOMAIN_ID = 232
LEGACY_PORT = 5280
DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
STATIC_PEERS = "ROS_STATIC_PEERS"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # Fast DDS 3 and 2
_THIS_MACHINE = ("", "localhost", "127.0.0.1", "[::1]")


def domain_id(environment: Mapping[str, str] = os.environ) -> int:
    text = environment.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > MAX_DOMAIN_ID:
        raise InvalidArgument(f"ROS_DOMAIN_ID should be from 0 to {MAX_DOMAIN_ID}, not {text!r}")
    return int(text)


@dataclass(frozen=True)
class Target:
    """Where a daemon is. No host means this machine."""

    host: str | None
    domain: int

    @classmethod
    def parse(cls, text: str | None) -> "Target":
        text = (text or os.environ.get("APRILCAM_DAEMON_HOST", "")).strip()
        match = re.fullmatch(r"([\w.-]{0,253}|\[[\da-fA-F:]+\])(?::(\d{1,5}))?", text, re.ASCII)
        if not match or int(match[2] or 0) not in (*range(MAX_DOMAIN_ID + 1), LEGACY_PORT):
            raise InvalidArgument(
                f"a daemon is HOST or HOST:DOMAIN_ID, with a domain up to {MAX_DOMAIN_ID}, not {text!r:.80}"
            )
        domain = domain_id() if match[2] in (None, str(LEGACY_PORT)) else int(match[2])
        return cls(None if match[1].lower() in _THIS_MACHINE else match[1], domain)

    def __str__(self) -> str:
        return f"{self.host or 'localhost'}:{self.domain}"


def ros_environment(network: str = "local", peers: Sequence[str] = ()) -> dict[str, str]:
    if network == "lan":
        own = _profile_in_use()
        profile = own if own and not uses_profile("local") else str(_profile("lan"))
        scope, peers = "SUBNET", [*peers, os.environ.get(STATIC_PEERS, "")]
    else:
        # LOCALHOST adds a transport of ROS's own, with sending sockets on every interface. It is kept
        # where it was asked for, and for middleware that does not read the profile.
        fast_dds = "fastrtps" in os.environ.get("RMW_IMPLEMENTATION", "fastrtps")
        scope = (
            "SYSTEM_DEFAULT" if fast_dds and os.environ.get(DISCOVERY_RANGE) != "LOCALHOST" else "LOCALHOST"
        )
        profile, peers = str(_profile("local")), []
    return {
        **dict.fromkeys(PROFILE_VARIABLES[:1] if _has_fast_dds_3() else PROFILE_VARIABLES, profile),
        DISCOVERY_RANGE: scope,
        STATIC_PEERS: ";".join(filter(None, peers)),
    }


def refuse_open_sockets() -> None:
    """Call once a node exists. Fast DDS meets a profile that it cannot load by listening everywhere."""
    import psutil

    if os.environ.get(DISCOVERY_RANGE) == "SYSTEM_DEFAULT":
        for socket in psutil.Process().net_connections("udp"):
            if socket.laddr and socket.laddr.ip != "127.0.0.1":
                raise DaemonFailed(f"Fast DDS ignored {_profile_in_use()}, and would be open to the network")


def uses_profile(network: str) -> bool:
    return _profile_in_use() == str(_profile(network))


def _has_fast_dds_3() -> bool:
    """It warns on every start about the variable that version 2 needs."""
    prefixes = [*ament_prefixes(), Path(sys.prefix)]
    libraries = {path.name for prefix in prefixes for path in prefix.glob("lib/libfast*.so")}
    return "libfastdds.so" in libraries and "libfastrtps.so" not in libraries


def _profile(network: str) -> Path:
    return shipped_config(f"fastdds-{network}.xml")


def _profile_in_use() -> str | None:
    return next(filter(None, map(os.environ.get, PROFILE_VARIABLES)), None)

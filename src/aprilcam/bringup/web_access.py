"""Who may reach the gateway, and who may change things through it."""

import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path

from aprilcam.bringup.web_tokens import OPERATOR_VARIABLE, Role, digest_of, token_digests
from aprilcam.errors import InvalidArgument
from aprilcam.model.paths import config_dir

HOSTS_VARIABLE = "APRILCAM_WEB_HOSTS"


_HOST_HEADER = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Access:
    host_names: frozenset[str] = _LOOPBACK_NAMES
    token_digests: dict[Role, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def from_environment(cls, bind_host: str, config: Path | None = None) -> "Access":
        digests = token_digests(config or config_dir())
        names = set(os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split())
        if not digests and (names or not is_loopback(bind_host)):
            raise InvalidArgument(
                f"serving on {', '.join(sorted(names)) or bind_host} lets other machines in, so it needs a "
                f"token: set {OPERATOR_VARIABLE}, or its _FILE form (`openssl rand -hex 16` makes one)"
            )
        if not is_loopback(bind_host):
            machine = socket.gethostname()
            names |= {bind_host, machine, f"{machine.partition('.')[0]}.local"}
        return cls(_LOOPBACK_NAMES | {name.lower() for name in names}, digests)

    def knows_host(self, host_header: str, local_address: str) -> bool:
        """Any port will do, as tunnels change it; it is the name that DNS rebinding cannot forge."""
        match = _HOST_HEADER.fullmatch(host_header.lower())
        return match is not None and (match["v6"] or match["name"]) in {*self.host_names, local_address}

    def role_of(self, token: bytes) -> Role | None:
        if not self.token_digests:
            return "operator"
        # Digests have one length, so the time taken says nothing of the token's.
        offered = digest_of(token)
        roles = [role for role, digest in self.token_digests.items() if hmac.compare_digest(digest, offered)]
        return roles[0] if roles else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""Who may reach the gateway, and who may change things through it."""

import hashlib
import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aprilcam.errors import InvalidArgument

OPERATOR_VARIABLE = "APRILCAM_WEB_TOKEN"
VIEWER_VARIABLE = "APRILCAM_WEB_VIEWER_TOKEN"
HOSTS_VARIABLE = "APRILCAM_WEB_HOSTS"

Role = Literal["operator", "viewer"]

_TOKEN = re.compile(rb"[!-~]{16,512}")
_TOKEN_FILE_BYTES = 4096
_HOST_HEADER = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})


@dataclass(frozen=True)
class Access:
    host_names: frozenset[str] = _LOOPBACK_NAMES
    token_digests: dict[Role, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def from_environment(cls, bind_host: str) -> "Access":
        variables: dict[Role, str] = {"operator": OPERATOR_VARIABLE, "viewer": VIEWER_VARIABLE}
        digests = {role: _digest(token) for role, name in variables.items() if (token := _read_token(name))}
        if len(set(digests.values())) < len(digests):
            raise InvalidArgument(f"{VIEWER_VARIABLE} must differ from {OPERATOR_VARIABLE}")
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
        offered = _digest(token)
        roles = [role for role, digest in self.token_digests.items() if hmac.compare_digest(digest, offered)]
        return roles[0] if roles else None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


def _read_token(variable: str) -> bytes | None:
    if variable in os.environ:
        token = os.fsencode(os.environ[variable])
    elif f"{variable}_FILE" in os.environ:
        variable += "_FILE"
        try:
            with Path(os.environ[variable]).expanduser().open("rb") as file:
                token = file.read(_TOKEN_FILE_BYTES).removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            # The path is left out because it may be the token itself, put in the wrong variable.
            raise InvalidArgument(f"cannot read the file that {variable} names: {error.strerror}") from None
    else:
        return None
    if not _TOKEN.fullmatch(token.strip()):
        raise InvalidArgument(f"the token from {variable} must be 16 to 512 ASCII characters without spaces")
    return token.strip()

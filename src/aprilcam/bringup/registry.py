"""What runs on this machine: one daemon and one gateway for each domain and namespace.

Each holds an abstract Unix socket, which the kernel frees however the process ends, and tells anyone who
connects who it is.
"""

import contextlib
import json
import os
import re
import socket
import struct
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from aprilcam.errors import DaemonFailed
from aprilcam.model.command import COMMAND
from aprilcam.model.names import DEFAULT_NAMESPACE

_PARTS = {"all": ("field", "camera"), "field": ("field",), "camera": ("camera",)}


@dataclass(frozen=True)
class RunningDaemon:
    pid: int
    domain: int
    role: str
    network: str
    state_dir: str
    started_at: float
    namespace: str = DEFAULT_NAMESPACE
    log: str | None = None
    processes: dict[str, int | None] = field(default_factory=dict)
    restarts: dict[str, int] = field(default_factory=dict)


def running_daemons() -> list[RunningDaemon]:
    """On every domain of this machine."""
    names = re.findall(rb" @(aprilcam/\d+/\w+/(?:field|camera))$", Path("/proc/net/unix").read_bytes(), re.M)
    daemons = {}
    for name in sorted(set(names)):
        with contextlib.suppress(OSError, ValueError, TypeError):
            daemon = RunningDaemon(**_ask(name.decode()))
            daemons[daemon.pid, daemon.namespace] = daemon
    return list(daemons.values())


def running_daemons_at(domain: int, namespace: str) -> list[RunningDaemon]:
    return [one for one in running_daemons() if (one.domain, one.namespace) == (domain, namespace)]


def refuse_second_daemon(this: RunningDaemon) -> None:
    for other in running_daemons():
        shared = set(_PARTS[this.role]) & set(_PARTS[other.role])
        if (other.domain, other.namespace) == (this.domain, this.namespace) and shared:
            raise DaemonFailed(
                f"a daemon is already running as {this.namespace} on ROS domain {this.domain} "
                f"(pid {other.pid}); end it with `{COMMAND} daemon stop`, or choose another namespace or "
                "ROS_DOMAIN_ID"
            )
        if other.state_dir == this.state_dir and "field" in shared:
            raise DaemonFailed(
                f"the daemon on ROS domain {other.domain} (pid {other.pid}) is already using "
                f"{this.state_dir}; stop it, or set another APRILCAM_STATE_DIR"
            )


def claim(describe: Callable[[], RunningDaemon]) -> Callable[[], None]:
    """Returns the function that gives the claim up before this process ends."""
    this = describe()
    refuse_second_daemon(this)
    with contextlib.ExitStack() as held:
        for part in _PARTS[this.role]:
            held.callback(_hold(this.domain, this.namespace, part, lambda: asdict(describe())))
        return held.pop_all().close


def announce_gateway(domain: int, namespace: str, address: str) -> None:
    """A port alone cannot say whose page is behind it."""
    _hold(domain, namespace, "gateway", lambda: {"address": address})


def gateway_address(domain: int, namespace: str = DEFAULT_NAMESPACE, wait_s: float = 0.0) -> str | None:
    """The live page of this machine's daemon, if it serves one."""
    deadline = time.monotonic() + wait_s
    while True:
        with contextlib.suppress(OSError, ValueError):
            return str(_ask(_name(domain, namespace, "gateway"))["address"])
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.05)


def _name(domain: int, namespace: str, part: str) -> str:
    # A socket's name holds 107 bytes, and a namespace may be longer.
    return f"aprilcam/{domain}/{zlib.crc32(namespace.encode()):08x}/{part}"


def _hold(domain: int, namespace: str, part: str, describe: Callable[[], Any]) -> Callable[[], None]:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind("\0" + _name(domain, namespace, part))
    except OSError:
        listener.close()
        raise DaemonFailed(f"{namespace} on ROS domain {domain} already has a {part} here") from None
    listener.listen()
    os.register_at_fork(after_in_child=listener.close)

    def answer() -> None:
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection, contextlib.suppress(OSError):
                    connection.sendall(json.dumps(describe()).encode())

    def release() -> None:
        listener.shutdown(socket.SHUT_RDWR)
        listener.close()

    threading.Thread(target=answer, name="registry", daemon=True).start()
    return release


def _ask(name: str) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(2)
        connection.connect("\0" + name)
        # The kernel's word for the pid, since `daemon stop` signals it.
        pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return {**json.load(connection.makefile("rb")), "pid": pid}

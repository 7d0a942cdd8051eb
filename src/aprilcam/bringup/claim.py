"""One daemon for each host, domain and role.

A daemon holds an abstract Unix socket, which the kernel frees however the process ends, and tells anyone
who connects who it is.
"""

import contextlib
import json
import re
import socket
import struct
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from aprilcam.errors import DaemonFailed

_PARTS = {"all": ("field", "camera"), "field": ("field",), "camera": ("camera",)}


@dataclass(frozen=True)
class RunningDaemon:
    pid: int
    domain: int
    role: str
    network: str
    state_dir: str
    started_at: float
    log: str | None = None
    processes: dict[str, int | None] = field(default_factory=dict)
    restarts: dict[str, int] = field(default_factory=dict)


def running_daemons() -> list[RunningDaemon]:
    """On every domain of this machine."""
    addresses = set(re.findall(rb" @(aprilcam/\d+/\w+)$", Path("/proc/net/unix").read_bytes(), re.MULTILINE))
    daemons = {}
    for address in sorted(addresses):
        with contextlib.suppress(OSError, ValueError, TypeError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(2)
            connection.connect(b"\0" + address)
            # The kernel's word for the pid, since `daemon stop` signals it.
            pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            daemons[pid] = RunningDaemon(**{**json.load(connection.makefile("rb")), "pid": pid})
    return list(daemons.values())


def refuse_second_daemon(domain: int, role: str, state_dir: str) -> None:
    for other in running_daemons():
        shared = set(_PARTS[role]) & set(_PARTS[other.role])
        if other.domain == domain and shared:
            raise DaemonFailed(
                f"a daemon is already running on ROS domain {domain} (pid {other.pid}); "
                "end it with `aprilcam daemon stop`, or set another ROS_DOMAIN_ID"
            )
        if other.state_dir == state_dir and "field" in shared:
            raise DaemonFailed(
                f"the daemon on ROS domain {other.domain} (pid {other.pid}) is already using {state_dir}; "
                "stop it, or set another APRILCAM_STATE_DIR"
            )


def claim(describe: Callable[[], RunningDaemon]) -> Callable[[], None]:
    """Returns the function that gives the claim up before this process ends."""
    this = describe()
    refuse_second_daemon(this.domain, this.role, this.state_dir)
    held = contextlib.ExitStack()
    for part in _PARTS[this.role]:
        listener = held.enter_context(socket.socket(socket.AF_UNIX))
        try:
            listener.bind(f"\0aprilcam/{this.domain}/{part}")
        except OSError:
            held.close()
            raise DaemonFailed(f"another daemon is starting on ROS domain {this.domain}") from None
        listener.listen()
        held.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=_answer, args=(listener, describe), daemon=True).start()
    return held.close


def _answer(listener: socket.socket, describe: Callable[[], RunningDaemon]) -> None:
    with contextlib.suppress(OSError):
        while True:
            with listener.accept()[0] as connection, contextlib.suppress(OSError):
                connection.sendall(json.dumps(asdict(describe())).encode())

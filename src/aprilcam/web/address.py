"""Where the gateway listens, and how other programs learn that.

A port alone cannot say whose page is behind it, so a daemon's gateway tells its address on an abstract socket
named after its ROS domain. The kernel removes that socket with the process: an answer is never out of date.
"""

import contextlib
import errno
import socket
import threading
import time

from aprilcam.errors import InvalidArgument

_PORTS_TRIED = 20
_STUCK_PEER_MS = 30_000


def listen(host: str, port: int) -> socket.socket:
    """On `port` or, where that is taken, the next free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(port, port + _PORTS_TRIED):
        try:
            listener = socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InvalidArgument(f"cannot listen on {host} port {candidate}: {error}") from error
        else:
            # Connections inherit both options. Without this one, a pose can wait 40 ms to be sent.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Closing waits for unsent data, so only the kernel can drop a viewer that has stopped reading.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STUCK_PEER_MS)
            return listener
    raise InvalidArgument(f"ports {port} to {port + _PORTS_TRIED - 1} on {host} are all taken")


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def announce(domain: int, address: str) -> None:
    announcer = socket.socket(socket.AF_UNIX)
    try:
        announcer.bind(_socket_name(domain))
    except OSError as error:
        announcer.close()
        raise InvalidArgument(f"ROS domain {domain} already has a gateway on this machine") from error
    announcer.listen()

    def answer() -> None:
        while True:
            with contextlib.suppress(ConnectionError), announcer.accept()[0] as asker:
                asker.sendall(address.encode())

    threading.Thread(target=answer, name="announcer", daemon=True).start()


def gateway_address(domain: int, wait_s: float = 0.0) -> str | None:
    """The live page of this machine's daemon on that ROS domain, if it serves one."""
    deadline = time.monotonic() + wait_s
    while True:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as asker:
            asker.settimeout(2)
            asker.connect(_socket_name(domain))
            return asker.recv(1024).decode() or None
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.05)


def _socket_name(domain: int) -> str:
    return f"\0aprilcam-gateway-{domain}"

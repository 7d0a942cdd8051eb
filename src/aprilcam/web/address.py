"""Where the gateway listens."""

import errno
import socket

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

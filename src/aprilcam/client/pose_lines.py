"""Poses as short lines of text, for robots that are too small for JSON, and the ways to send them."""

import socket
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

import serial

from aprilcam.errors import ConnectionFailed, InvalidArgument
from aprilcam.model.robot_states import RobotStates

Send = Callable[[list[str]], None]


def pose_lines(states: RobotStates, robots: Collection[str]) -> list[str]:
    """`name x y yaw`, in centimetres and radians."""
    rows = zip(states.names, states.positions.tolist(), states.yaws.tolist(), strict=True)
    return [f"{name} {x:.2f} {y:.2f} {yaw:.3f}\n" for name, (x, y), yaw in rows if name in robots]


def udp_sender(address: str) -> Send:
    """A datagram a line, so that a robot's buffer need hold only one."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InvalidArgument(f"--udp takes HOST:PORT with a port from 1 to 65535, not {address!r:.80}")
    try:
        # IPv4 first: it is all that most small robots listen on.
        family, *_, place = min(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM), key=lambda it: it[0])
    except (OSError, UnicodeError):
        raise InvalidArgument(f"--udp: the host name {host!r:.80} is not known") from None
    link = socket.socket(family, socket.SOCK_DGRAM)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

    def send(lines: list[str]) -> None:
        for line in lines:
            link.sendto(line.encode(), place)

    return send


def serial_sender(device: str, baud: int) -> Send:
    try:
        port = serial.Serial(device, baud)
    except (OSError, ValueError) as error:
        raise InvalidArgument(f"--serial: {getattr(error, 'strerror', None) or error}") from None

    def send(lines: list[str]) -> None:
        try:
            # On a link that is too slow, frames are skipped rather than queued until they are old.
            if not port.out_waiting:
                port.write("".join(lines).encode())
        except OSError as error:
            raise ConnectionFailed(f"{device} can no longer be written: {error}") from None

    return send

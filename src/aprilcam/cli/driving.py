"""`aprilcam poses` and `aprilcam follow`."""

import signal
import threading
import time
from typing import Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, PlayfieldFlag, tell
from aprilcam.errors import InvalidArgument
from aprilcam.model.command import COMMAND
from aprilcam.model.throttle import Throttle

_SILENCE_S = 2.0
_NO_POSES = f"no poses: the camera is dead or not calibrated, or the daemon is gone; see `{COMMAND} doctor`"


def poses(
    robot: Annotated[
        list[str] | None, Option(help="Only this robot: a name or a number. Repeatable.")
    ] = None,
    rate: Annotated[float | None, Option(min=0.01, metavar="HZ", help="By default every frame.")] = None,
    udp: Annotated[str | None, Option(metavar="HOST:PORT", help="Send a datagram a pose.")] = None,
    serial: Annotated[str | None, Option(metavar="DEVICE", help="Write to this serial port.")] = None,
    baud: Annotated[int, Option(min=1, help="The serial port's speed.")] = 115_200,
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
) -> None:
    """Give a line a pose, `NAME X Y YAW` in centimetres and radians. A robot that is not seen has none."""
    from aprilcam.client.pose_lines import pose_lines, serial_sender, udp_sender
    from aprilcam.client.robot_feed import RobotFeed

    if udp is not None and serial is not None:
        raise InvalidArgument("give --udp or --serial, not both")
    send = (
        udp_sender(udp) if udp is not None else serial_sender(serial, baud) if serial is not None else _print
    )
    with connect(daemon) as client:
        feed, throttle, told = RobotFeed(client, playfield, robot or ()), Throttle(rate), ""
        while True:
            states = feed.next_states(_SILENCE_S)
            if states and not throttle.admits(time.monotonic()):
                continue
            problem = _NO_POSES if states is None or (states.calibration_stale and not states.names) else ""
            try:
                send(pose_lines(states, feed.chosen()) if states else [])
            except BrokenPipeError:
                raise
            except OSError as error:  # the network may come back
                problem = f"cannot send: {error.strerror}"
            if problem and problem != told:
                tell(problem)
            told = problem


def follow(
    robots: Annotated[list[str] | None, Argument(metavar="ROBOT...", help="Names or tag numbers.")] = None,
    every: Annotated[bool, Option("--all", help="Every robot that is given a path.")] = False,
    speed: Annotated[float, Option(min=1, max=200, help="Centimetres a second.")] = 20,
    stamped: Annotated[bool, Option("--stamped", help="Send TwistStamped, not Twist.")] = False,
    playfield: PlayfieldFlag = "",
    daemon: DaemonFlag = None,
) -> None:
    """Drive differential-drive robots along their paths through cmd_vel, until Ctrl-C. A robot is stopped
    when its pose is stale, its path is erased or its way is blocked."""
    from aprilcam.client.following import Following

    if bool(robots) == every:
        raise InvalidArgument("name the robots to drive, or give --all")
    ending = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.set())
    with connect(daemon) as client:
        following = Following(
            client, playfield, robots or (), speed, stamped, lambda line: _print([line, "\n"])
        )
        try:
            while not ending.is_set():
                following.step()
        finally:
            following.stop()


def _print(lines: list[str]) -> None:
    print("".join(lines), end="", flush=True)

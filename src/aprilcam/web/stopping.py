"""Ending cleanly, so that ROS peers learn at once that a client has gone."""

import signal
import sys

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_on_signals() -> None:
    """Also after uvicorn, which raises the signal again when it has stopped."""

    def stop(*_: object) -> None:
        # Under `ros2 launch` a Ctrl-C comes twice. Unlike a handler, SIG_IGN holds while Python shuts down.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        sys.exit()

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)

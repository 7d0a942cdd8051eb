"""The life of a node's process."""

import ctypes
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor

from aprilcam.ros.node import AprilCamNode

# Python's default lets a busy thread hold up a pose for 5 ms.
_THREAD_SWITCH_S = 0.0005
_TRIM_EVERY_S = 10.0
_STEP_END_S = 1.0
logger = logging.getLogger(__name__)

# Called again and again, on a thread of its own. One that does not return is cut off at exit.
Step = Callable[[], None]


class _Rosout(logging.Handler):
    def __init__(self, node: AprilCamNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).encode(errors="backslashreplace").decode()
        # rclpy ties each line of code to one severity.
        if record.levelno >= logging.ERROR:
            self._logger.error(text)
        elif record.levelno >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)


def log_to_rosout(node: AprilCamNode) -> None:
    """The plain modules log through Python, and ROS writes that to stderr and /rosout."""
    logging.basicConfig(handlers=[_Rosout(node)], format="%(message)s")
    logging.getLogger("aprilcam").setLevel(logging.INFO)


def run_node(
    node: AprilCamNode, steps: Sequence[Step] = (), before_exit: Callable[[], None] = lambda: None
) -> NoReturn:
    """Spins the node and repeats each step until a signal. A crash in any ends the process."""
    sys.setswitchinterval(_THREAD_SWITCH_S)
    ending, crashed = threading.Event(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def spin() -> None:
        try:
            executor.spin_once()
        except (ValueError, RuntimeError) as error:  # rclpy could not read what another node sent
            if not (isinstance(error, UnicodeError) or "take" in str(error)):
                raise
            node.warn_of_dropped("a topic or service", error)

    def repeat(step: Step) -> None:
        try:
            while not ending.is_set():
                step()
        except Exception:
            if not ending.is_set():
                logger.exception("the node crashed")
                crashed.set()
                ending.set()

    threads = [threading.Thread(target=repeat, args=(step,), daemon=True) for step in (*steps, spin)]
    # A full collection would otherwise walk every imported object in the middle of some frame.
    gc.freeze()
    for thread in threads:
        thread.start()
    _trim_memory_until(ending)
    before_exit()
    executor.create_task(lambda: None)  # a mere wake would not end spin_once
    for thread in threads:
        thread.join(timeout=_STEP_END_S)
    # Worker threads may still be using the node, and will fail now that it goes.
    logging.disable()
    threading.excepthook = lambda _: None
    node.destroy_node()  # only now does DDS say goodbye to its peers
    rclpy.shutdown()
    # Threads that are stuck in a device or a solve must not keep the process alive.
    os._exit(int(crashed.is_set()))


def _trim_memory_until(ending: threading.Event) -> None:
    """The allocator is set to keep freed pictures for the next frame, so it also keeps what a solve freed."""
    libc, trim_at = ctypes.CDLL(None), time.monotonic() + _TRIM_EVERY_S
    # A signal may land on another thread, and only a wake of this one runs its handler.
    while not ending.wait(0.5):
        if time.monotonic() > trim_at:
            libc.malloc_trim(0)
            trim_at += _TRIM_EVERY_S

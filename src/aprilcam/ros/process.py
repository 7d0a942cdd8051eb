"""The life of one of the daemon's processes."""

import ctypes
import gc
import logging
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from aprilcam.bringup.network import refuse_open_sockets
from aprilcam.bringup.options import DaemonOptions
from aprilcam.errors import AprilCamError
from aprilcam.ros.graph import NAMESPACE

# Python's default lets a busy thread hold up a pose for 5 ms.
_THREAD_SWITCH_S = 0.0005
_TIDY_EVERY_S = 10.0
logger = logging.getLogger(__name__)

# Nodes to spin together, or a function to call again and again.
Work = Sequence[Node] | Callable[[], None]

# DDS says goodbye to its peers, and frees its shared memory, only when the last node is destroyed.
_nodes: "weakref.WeakSet[Node]" = weakref.WeakSet()


def make_node(name: str, options: DaemonOptions) -> Node:
    """Without parameter services: each entity of a node slows every wake of its executor."""
    node = Node(
        name,
        namespace=NAMESPACE,
        start_parameter_services=False,
        enable_rosout=False,
        parameter_overrides=[
            Parameter("use_sim_time", value=options.use_sim_time),
            Parameter("start_type_description_service", value=False),
        ],
    )
    _nodes.add(node)
    return node


def run_process(
    create: Callable[[DaemonOptions], Sequence[Work]], before_exit: Callable[[], None] = lambda: None
) -> None:
    """Gives each piece of work its own thread until a signal; a crash in any ends the process."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    sys.setswitchinterval(_THREAD_SWITCH_S)
    ending, crashed = threading.Event(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    try:
        options = DaemonOptions.from_environment()
        # The first node opens the sockets that all share, so they are checked before anything is published.
        first = make_node(f"_socket_check_{os.getpid()}", options)
        if options.network == "local":
            refuse_open_sockets()
        work = create(options)
        first.destroy_node()
    except AprilCamError as error:
        sys.exit(f"aprilcam: {error}")

    def repeat(step: Callable[[], None]) -> None:
        try:
            while not ending.is_set():
                step()
        except Exception:
            if not ending.is_set():
                logger.exception("a node crashed")
                crashed.set()
                ending.set()

    executors = [_executor_of(nodes) for nodes in work if not callable(nodes)]
    steps = [*filter(callable, work), *(executor.spin_once for executor in executors)]
    threads = [threading.Thread(target=repeat, args=(step,), daemon=True) for step in steps]
    # A full collection would otherwise walk every imported object in the middle of some frame.
    gc.freeze()
    for thread in threads:
        thread.start()
    _wait_and_tidy(ending)
    before_exit()
    for executor in executors:
        executor.create_task(lambda: None)  # a mere wake would not end spin_once
    for thread in threads:
        thread.join(timeout=2)
    for node in list(_nodes):
        node.destroy_node()
    rclpy.shutdown()
    # Threads that are stuck in a device or a solve must not keep the process alive.
    logging.shutdown()
    os._exit(int(crashed.is_set()))


def _executor_of(nodes: Sequence[Node]) -> SingleThreadedExecutor:
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    return executor


def _wait_and_tidy(ending: threading.Event) -> None:
    """The allocator is set to keep freed pictures for the next frame, so it keeps a solve's leavings too."""
    libc, tidy_at = ctypes.CDLL(None), time.monotonic() + _TIDY_EVERY_S
    # A signal may land on another thread, and only a wake of this one runs its handler.
    while not ending.wait(0.5):
        if time.monotonic() > tidy_at:
            libc.malloc_trim(0)
            tidy_at += _TIDY_EVERY_S

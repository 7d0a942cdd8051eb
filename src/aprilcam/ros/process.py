"""The life of one of the daemon's processes."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from aprilcam.errors import AprilCamError
from aprilcam.network import refuse_open_sockets
from aprilcam.options import DaemonOptions
from aprilcam.ros.graph import NAMESPACE

# Python's default lets a busy thread hold up a pose for 5 ms.
_THREAD_SWITCH_S = 0.0005
logger = logging.getLogger(__name__)


def make_node(name: str, options: DaemonOptions) -> Node:
    """Without parameter services: each entity of a node slows every wake of its executor."""
    return Node(
        name,
        namespace=NAMESPACE,
        start_parameter_services=False,
        enable_rosout=False,
        parameter_overrides=[
            Parameter("use_sim_time", value=options.use_sim_time),
            Parameter("start_type_description_service", value=False),
        ],
    )


def run_process(
    create: Callable[[DaemonOptions], Sequence[Sequence[Node]]],
    before_exit: Callable[[], None] = lambda: None,
) -> None:
    """Spins each group of nodes on its own thread until a signal; a crash in any ends the process."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    sys.setswitchinterval(_THREAD_SWITCH_S)
    ending = threading.Event()
    crashed = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)

    def spin(executor: SingleThreadedExecutor) -> None:
        try:
            while not ending.is_set():
                executor.spin_once()
        except ExternalShutdownException:
            pass
        except Exception:
            if not ending.is_set():
                logger.exception("a node crashed")
                crashed.set()
        ending.set()

    try:
        options = DaemonOptions.from_environment()
        # The first node opens the sockets that all share, so they are checked before anything is published.
        first = make_node(f"_socket_check_{os.getpid()}", options)
        if options.network == "local":
            refuse_open_sockets()
        groups = create(options)
        first.destroy_node()
    except AprilCamError as error:
        sys.exit(f"aprilcam: {error}")
    spinners = []
    for nodes in groups:
        executor = SingleThreadedExecutor()
        for node in nodes:
            executor.add_node(node)
        spinners.append((executor, threading.Thread(target=spin, args=(executor,), daemon=True)))
    # A full collection would otherwise walk every imported object in the middle of some frame.
    gc.freeze()
    for _, thread in spinners:
        thread.start()
    # A signal may land on another thread, and only a wake of this one runs its handler.
    while not ending.wait(0.5):
        pass
    before_exit()
    for executor, thread in spinners:
        executor.create_task(lambda: None)  # a mere wake would not end spin_once
        thread.join(timeout=2)
    for nodes in groups:
        for node in nodes:
            node.destroy_node()
    rclpy.shutdown()
    # Threads that are stuck in a device or a solve must not keep the process alive.
    logging.shutdown()
    os._exit(int(crashed.is_set()))

"""`web_node`: the daemon's gateway."""

import logging
import select
import socket

from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.network import Target, domain_id
from aprilcam.bringup.options import DaemonOptions
from aprilcam.bringup.registry import announce_gateway
from aprilcam.bringup.startup import start_node
from aprilcam.bringup.web_access import Access
from aprilcam.errors import AprilCamError
from aprilcam.model.paths import config_dir
from aprilcam.ros.process import run_node
from aprilcam.web.address import address_of, listen
from aprilcam.web.stopping import exit_on_signals

logger = logging.getLogger("aprilcam.web")


def main() -> None:
    exit_on_signals()
    config = config_dir()  # the simulator gets a folder of its own, but not tokens of its own
    node, options, _ = start_node("web_node")
    try:
        access = Access.from_environment(options.web_host, config)
        listener = listen(options.web_host, options.web_port)
        address = address_of(listener)
        announce_gateway(domain_id(), options.namespace, address)
    except AprilCamError as error:
        logger.error("No live page: %s", error)
        run_node(node)  # exiting would only have the daemon start this again, to the same end
    moved = options.web_port not in (0, listener.getsockname()[1])
    untold = [address + f" (port {options.web_port} is taken)" * moved]

    def step() -> None:
        if untold:  # only now does a signal end the node in order
            logger.info("Live page: %s", untold.pop())
        _serve_once_visited(listener, access, options)

    run_node(node, [step])


def _serve_once_visited(listener: socket.socket, access: Access, options: DaemonOptions) -> None:
    """Until somebody connects, the server is not imported: the daemon starts sooner and stays smaller."""
    if select.select([listener], [], [], 0.5)[0]:
        from aprilcam.journal.clip_files import clips_dir
        from aprilcam.web.app import serve
        from aprilcam.web.link import Link

        serve(listener, access, Link(str(Target(None, domain_id(), options.namespace)), clips_dir))


with one_line_exit():
    main()

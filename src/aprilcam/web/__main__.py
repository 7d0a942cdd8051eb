"""The daemon's gateway process."""

import logging
import select
import signal

from aprilcam.bringup.network import domain_id
from aprilcam.errors import AprilCamError
from aprilcam.web.access import Access
from aprilcam.web.address import address_of, announce, listen
from aprilcam.web.stopping import exit_on_signals

log = logging.getLogger("aprilcam.web")


def main() -> None:
    exit_on_signals()
    from aprilcam.bringup.options import DaemonOptions

    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    options = DaemonOptions.from_environment()
    try:
        access = Access.from_environment(options.web_host)
        listener = listen(options.web_host, options.web_port)
        address = address_of(listener)
        announce(domain_id(), address)
    except AprilCamError as error:
        log.error("No live page: %s", error)
        while True:
            signal.pause()  # Exiting would only have the daemon start this again, to the same end.
    moved = options.web_port not in (0, listener.getsockname()[1])
    log.info("Live page: %s%s", address, f" (port {options.web_port} is taken)" if moved else "")

    # Until somebody connects, the server is not even imported: the daemon starts sooner and stays smaller.
    select.select([listener], [], [])
    from aprilcam.journal.clip_files import clips_dir
    from aprilcam.web.app import serve
    from aprilcam.web.link import Link

    serve(listener, access, Link("localhost", clips_dir))


if __name__ == "__main__":
    main()

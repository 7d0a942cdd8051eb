"""`aprilcam view`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from aprilcam.bringup.network import Target
from aprilcam.bringup.registry import gateway_address, running_daemons_at
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json
from aprilcam.errors import ClipDisabled
from aprilcam.model.paths import config_dir
from aprilcam.web.address import address_of, listen
from aprilcam.web.stopping import exit_on_signals

_GATEWAY_START_S = 5.0


def view(
    daemon: DaemonFlag = None,
    host: Annotated[
        str | None, Option(help="Serve on this address; beyond loopback it needs a token.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve on this port, or the next free.")
    ] = None,
    forget_tokens: Annotated[
        bool, Option("--forget-tokens", help="Remove the page's stored tokens, and do nothing else.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Print the live page's address. Where the daemon serves none or is on another host, or with --host or
    --port, serve the page from here until Ctrl-C."""
    if forget_tokens:
        from aprilcam.bringup import web_tokens

        web_tokens.forget_tokens(config_dir())
        return print("The tokens are removed. A running page keeps them until it stops.", file=sys.stderr)
    target = Target.parse(daemon)

    def tell(address: str) -> None:
        print_json({"url": address}) if json else print(address, flush=True)

    if not target.host and host is None and port is None:
        starts_one = any("web" in it.processes for it in running_daemons_at(target.domain, target.namespace))
        if address := gateway_address(target.domain, target.namespace, _GATEWAY_START_S * starts_one):
            return tell(address)

    from aprilcam.bringup.options import DaemonOptions
    from aprilcam.bringup.web_access import Access
    from aprilcam.web.app import serve
    from aprilcam.web.link import Link

    usual = DaemonOptions()
    host = host or usual.web_host
    access = Access.from_environment(host)
    link = Link(str(target), lambda: _clip_folder(target))
    link.client.list_cameras()
    listener = listen(host, usual.web_port if port is None else port)
    exit_on_signals()
    tell(address_of(listener))
    print(f"Serving the live page of {target} until Ctrl-C.", file=sys.stderr)
    serve(listener, access, link)


def _clip_folder(target: Target) -> Path:
    from aprilcam.journal.clip_files import clips_dir

    for running in [] if target.host else running_daemons_at(target.domain, target.namespace):
        if running.role != "camera":
            return Path(running.state_dir, clips_dir().name)
    raise ClipDisabled("clips stay on the daemon's host; play them on the page that it serves")

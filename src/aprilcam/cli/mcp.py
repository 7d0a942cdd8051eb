"""`aprilcam mcp` and `aprilcam guide`."""

import gc
from typing import Annotated

from typer import Argument, Option

from aprilcam.cli.output import DaemonFlag


def mcp(
    daemon: DaemonFlag = None,
    read_only: Annotated[
        bool, Option("--read-only", help="Offer only the tools that change nothing.")
    ] = False,
) -> None:
    """Serve MCP on stdin and stdout. It starts with no daemon running, and connects when a tool needs one."""
    gc.disable()  # importing the SDK makes many objects and no garbage
    from aprilcam.mcp.server import create_server
    from aprilcam.mcp.stdio import serve_stdio

    server = create_server(daemon, read_only=read_only)
    gc.freeze()
    gc.enable()
    serve_stdio(server)


def guide(name: Annotated[str, Argument(help="agent or robot.")] = "agent") -> None:
    from aprilcam.client.guides import read_guide

    print(read_guide(name), end="")

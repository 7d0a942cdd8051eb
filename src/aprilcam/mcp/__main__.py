"""`mcp_node`: the MCP server on stdio, as a node with parameters."""

import os
import signal

from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.network import NAMESPACE_VARIABLE
from aprilcam.bringup.startup import start_node
from aprilcam.mcp.server import create_server
from aprilcam.mcp.stdio import serve_stdio
from aprilcam.ros.process import run_node

with one_line_exit():
    node, options, given = start_node("mcp_node")
    os.environ[NAMESPACE_VARIABLE] = options.namespace
    server = create_server(given.get("daemon"), read_only=bool(given.get("read_only")))


def serve() -> None:
    serve_stdio(server)
    signal.raise_signal(signal.SIGTERM)  # the agent has closed stdin
    signal.pause()


run_node(node, [serve])

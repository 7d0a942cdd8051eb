"""The Python client. The MCP server, the command line and the gateway are built on it."""

from aprilcam.client.field_tools import FieldTools


class Client(
    FieldTools,
):
    """Every MCP tool as a method, in centimetres."""

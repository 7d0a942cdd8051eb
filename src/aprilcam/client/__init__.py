"""The Python client. The MCP server, the command line and the gateway are built on it."""

from aprilcam.client.doctor_tools import DoctorTools
from aprilcam.client.field_tools import FieldTools


class Client(
    DoctorTools,
    FieldTools,
):
    """Every MCP tool as a method, in centimetres."""

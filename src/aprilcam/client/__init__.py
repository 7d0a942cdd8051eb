"""The Python client. The MCP server, the command line and the gateway are built on it."""

from aprilcam.client.doctor_tools import DoctorTools
from aprilcam.client.field_tools import FieldTools
from aprilcam.client.journal_tools import JournalTools


class Client(
    DoctorTools,
    FieldTools,
    JournalTools,
):
    """Every MCP tool as a method, in centimetres."""

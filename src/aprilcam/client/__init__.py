"""The Python client. The MCP server, the command line and the gateway are built on it."""

from aprilcam.client.annotation_tools import AnnotationTools
from aprilcam.client.doctor_tools import DoctorTools
from aprilcam.client.field_tools import FieldTools
from aprilcam.client.journal_tools import JournalTools
from aprilcam.client.measuring_tools import MeasuringTools
from aprilcam.client.place_tools import PlaceTools
from aprilcam.client.race_tools import RaceTools
from aprilcam.client.take_tools import TakeTools
from aprilcam.client.view_tools import ViewTools


class Client(
    DoctorTools,
    FieldTools,
    MeasuringTools,
    ViewTools,
    PlaceTools,
    AnnotationTools,
    JournalTools,
    TakeTools,
    RaceTools,
):
    """Every MCP tool as a method, in centimetres."""

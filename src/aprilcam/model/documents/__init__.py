"""The playfield, camera and robots documents that users write."""

from aprilcam.model.documents.camera import CameraDocument, CameraPosition, CameraSettings
from aprilcam.model.documents.files import read_document
from aprilcam.model.documents.playfield import Dot, Marker, Playfield, Rectangle
from aprilcam.model.documents.robots import Mount, Robots

__all__ = [
    "CameraDocument",
    "CameraPosition",
    "CameraSettings",
    "Dot",
    "Marker",
    "Mount",
    "Playfield",
    "Rectangle",
    "Robots",
    "read_document",
]

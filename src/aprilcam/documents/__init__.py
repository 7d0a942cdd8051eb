"""The playfield, camera and robots documents that users write."""

from aprilcam.documents.camera import CameraDocument, CameraPosition, CameraSettings
from aprilcam.documents.files import read_document
from aprilcam.documents.playfield import Dot, Marker, Playfield, Rectangle
from aprilcam.documents.robots import Mount, Robots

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

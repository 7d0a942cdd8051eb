"""What the field and the cameras are started with."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from aprilcam.errors import InvalidArgument
from aprilcam.model.sources import source_kind

DEFAULT_CAMERA = "field-cam"

Detector = Literal["aprilcam", "apriltag_ros"]


class CameraOption(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str
    name: str | None = None  # None only for `auto`, whose cameras are named as they appear
    lens: Path | None = None


class FieldOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    cameras: list[CameraOption] = []
    playfield: Path | None = None
    robots: Path | None = None
    camera_height_cm: float | None = None
    world_frame: str = "map"
    map_to_odom: list[str] = []
    allow_frame: bool = True
    allow_clip: bool = True

    @property
    def simulated(self) -> bool:
        return any(source_kind(camera.source) == "sim" for camera in self.cameras)


class CameraNodeOptions(FieldOptions):
    """`cameras` holds one. The playfield, robots and height are for the simulator to show."""

    detector: Detector = "aprilcam"
    dictionary: list[str] = []
    other_cameras: list[CameraOption] = []  # what other nodes on this host have taken


class OdomLink(NamedTuple):
    """A robot with odometry of its own, whose `odom` frame is to be placed in the world."""

    robot: str
    odom_frame: str = "odom"
    base_frame: str = "base_link"

    @classmethod
    def parse(cls, text: str) -> "OdomLink":
        parts = text.split(":")
        if len(parts) not in (1, 3) or not all(parts):
            raise InvalidArgument(f"map_to_odom is ROBOT or ROBOT:ODOM_FRAME:BASE_FRAME, not {text!r}")
        return cls(*parts)

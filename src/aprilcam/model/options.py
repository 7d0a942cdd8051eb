"""What the field and the cameras are started with."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

from aprilcam.errors import InvalidArgument
from aprilcam.model.sources import source_kind

DEFAULT_CAMERA = "field-cam"

Detector = Literal["aprilcam", "apriltag_ros"]


class CameraOption(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str
    name: str | None = None  # None only for `auto`, whose cameras are named as they appear
    lens: Path | None = None


def _one_or_several(heights: Any) -> Any:
    heights = heights.split(",") if isinstance(heights, str) else heights
    return (heights[0] if len(heights) == 1 else heights or None) if isinstance(heights, list) else heights


class FieldOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    cameras: list[CameraOption] = []
    playfield: Path | None = None
    robots: Path | None = None
    camera_height_cm: Annotated[float | list[float] | None, BeforeValidator(_one_or_several)] = None
    start_id: str | None = None  # the same only when a process is restarted within one run of a daemon
    world_frame: str = "map"
    map_to_odom: list[str] = []
    allow_frame: bool = True
    allow_clip: bool = True

    @property
    def heights_cm(self) -> list[float]:
        given = self.camera_height_cm
        return given if isinstance(given, list) else [] if given is None else [given]

    def height_cm_of(self, camera: str | None, number: int = 0) -> float | None:
        """One height is every camera's. Several go to the cameras as they were named, else by number."""
        heights = self.heights_cm
        if len(heights) == 1:
            return heights[0]
        if names := [each.name for each in self.cameras if each.name]:
            return dict(zip(names, heights, strict=False)).get(camera or "")
        return heights[number - 1] if 0 < number <= len(heights) else None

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

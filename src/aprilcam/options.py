"""How a daemon was asked to run. Its processes get this in their environment, which keeps a stream's
password off command lines and out of ROS parameters."""

import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from aprilcam.errors import InvalidArgument

OPTIONS_VARIABLE = "APRILCAM_OPTIONS"
DEFAULT_CAMERA = "field-cam"

Role = Literal["all", "camera", "field"]
Network = Literal["local", "lan"]


class CameraOption(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str
    name: str | None = None  # None only for `auto`, whose cameras are named as they appear
    lens: Path | None = None


class DaemonOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    cameras: list[CameraOption] = []
    other_cameras: list[CameraOption] = []  # for a camera's process: what its siblings have taken
    playfield: Path | None = None
    robots: Path | None = None
    camera_height_cm: float | None = None
    role: Role = "all"
    network: Network = "local"
    peers: list[str] = []
    detector: Literal["aprilcam", "apriltag_ros"] = "aprilcam"
    world_frame: str = "map"
    map_to_odom: list[str] = []
    allow_frame: bool = True
    allow_clip: bool = True
    use_sim_time: bool = False
    web: bool = True
    web_host: str = "127.0.0.1"
    web_port: Annotated[int, Field(ge=0, le=65_535)] = 8765
    rviz: bool = False

    @property
    def simulated(self) -> bool:
        return any(camera.source == "sim" for camera in self.cameras)

    @classmethod
    def from_environment(cls) -> "DaemonOptions":
        return cls.model_validate_json(os.environ.get(OPTIONS_VARIABLE, "{}"))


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

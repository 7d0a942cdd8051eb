"""How a daemon was asked to run. Its processes get this in their environment, which keeps a stream's
password off command lines and out of ROS parameters."""

import os
from typing import Annotated, Literal

from pydantic import Field

from aprilcam.model.options import CameraOption, FieldOptions

OPTIONS_VARIABLE = "APRILCAM_OPTIONS"

Role = Literal["all", "camera", "field"]
Network = Literal["local", "lan"]


class DaemonOptions(FieldOptions):
    other_cameras: list[CameraOption] = []  # for a camera's process: what its siblings have taken
    role: Role = "all"
    network: Network = "local"
    peers: list[str] = []
    detector: Literal["aprilcam", "apriltag_ros"] = "aprilcam"
    use_sim_time: bool = False
    web: bool = True
    web_host: str = "127.0.0.1"
    web_port: Annotated[int, Field(ge=0, le=65_535)] = 8765
    rviz: bool = False

    @classmethod
    def from_environment(cls) -> "DaemonOptions":
        return cls.model_validate_json(os.environ.get(OPTIONS_VARIABLE, "{}"))

"""Where ROS packages are installed. It needs only the standard library, as the launch file imports it."""

import os
from pathlib import Path


def ament_prefixes() -> list[Path]:
    return [Path(prefix) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix]

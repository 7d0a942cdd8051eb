"""Where AprilCam keeps things on this machine."""

import os
from pathlib import Path

import platformdirs


def config_dir() -> Path:
    return Path(os.environ.get("APRILCAM_CONFIG_DIR") or platformdirs.user_config_dir("aprilcam")).absolute()


def state_dir() -> Path:
    return Path(os.environ.get("APRILCAM_STATE_DIR") or platformdirs.user_state_dir("aprilcam")).absolute()

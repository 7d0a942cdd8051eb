"""Where AprilCam keeps things on this machine."""

import os
from pathlib import Path

import platformdirs


def config_dir() -> Path:
    return Path(os.environ.get("APRILCAM_CONFIG_DIR") or platformdirs.user_config_dir("aprilcam")).absolute()


def state_dir() -> Path:
    return Path(os.environ.get("APRILCAM_STATE_DIR") or platformdirs.user_state_dir("aprilcam")).absolute()


def shipped_config(name: str) -> Path:
    """A file of `config/`, in a checkout or under the prefix that the package was installed to."""
    package = Path(__file__).parent
    for prefix in package.parents:
        for folder in (prefix / "share" / "aprilcam", prefix):
            if (folder / "package.xml").exists() and (folder / "config" / name).exists():
                return folder / "config" / name
    raise FileNotFoundError(f"config/{name} is not installed beside {package}")

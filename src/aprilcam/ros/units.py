"""The units that our interface files declare, in the form that rosidl reads: `float64 x  # [m] ...`."""

import re
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory

CM_PER_M = 100.0

# What a message's value is multiplied by to give a record's.
SCALES = {"m": CM_PER_M, "m/s": CM_PER_M} | dict.fromkeys(("rad", "rad/s", "s", "Hz", "px", "1"), 1.0)
# The unit `[pose]` is that of a 6 x 6 covariance over position and rotation.
POSE_SCALES = (CM_PER_M,) * 3 + (1.0,) * 3

_DECLARATION = re.compile(r"^\S+ +(\w+)[^#\n]*# *\[(.+?)\]", re.MULTILINE)
_SECTIONS = {"": 0, "Request": 0, "Response": 1, "Goal": 0, "Result": 1, "Feedback": 2}


def declared_units(message_type: Any) -> dict[str, str]:
    """By field. Generated classes do not keep units, so they are read from the installed file."""
    package, kind, _ = message_type.__module__.split(".")
    if package != "aprilcam":
        return {}
    name, _, section = message_type.__name__.partition("_")
    text = Path(get_package_share_directory(package), kind, f"{name}.{kind}").read_text()
    return dict(_DECLARATION.findall(re.split(r"^---$", text, flags=re.MULTILINE)[_SECTIONS[section]]))

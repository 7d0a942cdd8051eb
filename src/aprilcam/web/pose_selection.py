"""The part of the pose feed that one reader asked for."""

import math
import time
from typing import Any

from aprilcam.errors import InvalidArgument
from aprilcam.field.places.robot_names import RobotChoice, RobotNames
from aprilcam.model.throttle import Throttle
from aprilcam.web.feeds import Update


class PosesContent(dict[str, Any]):
    """A message of the pose feed, with the names that a reader's `robot` is looked up in."""

    names: RobotNames


class PoseSelection:
    def __init__(self, robot: str | None, rate: str | None) -> None:
        self._robot = robot
        self._choice: RobotChoice | None = None
        self._throttle = Throttle(None if rate is None else _rate_hz(rate))

    def of(self, update: Update) -> Update | None:
        """None for a frame that the rate leaves out. Errors always pass."""
        content = update.content
        if not isinstance(content, PosesContent):
            return update
        if not self._throttle.admits(time.monotonic()):
            return None
        if not self._robot:
            return update
        self._choice = self._choice or RobotChoice(self._robot, content.names)
        name = self._choice.update(content.names)
        return Update(content | {"robots": [pose for pose in content["robots"] if pose["name"] == name]})


def _rate_hz(text: str) -> float:
    try:
        if 0 < (rate := float(text)) < math.inf:
            return rate
    except ValueError:
        pass
    raise InvalidArgument(f"rate is a number of messages a second above 0, not {text!r:.40}")

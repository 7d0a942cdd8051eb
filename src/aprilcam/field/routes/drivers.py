"""What is known of who drives a robot, for an agent that waits for it in vain."""

from collections.abc import Callable

from aprilcam.field.places.records import FollowerStatus
from aprilcam.model.command import COMMAND

_SILENT_S = 3.0


class Drivers:
    """`has_commander` says whether any node publishes on the robot's cmd_vel."""

    def __init__(self, clock: Callable[[], float], has_commander: Callable[[str], bool]) -> None:
        self._clock, self._has_commander = clock, has_commander
        self._statuses: dict[str, tuple[float, FollowerStatus]] = {}

    def hear(self, status: FollowerStatus) -> None:
        now = self._clock()
        recent = {robot: heard for robot, heard in self._statuses.items() if now - heard[0] < _SILENT_S}
        self._statuses = recent | {status.robot: (now, status)}

    def absence(self, robot: str) -> str | None:
        if self._status(robot) or self._has_commander(robot):
            return None
        return (
            f"nothing on ROS is driving {robot}: unless it runs a program of its own, "
            f"ask the operator to run `{COMMAND} follow {robot}`"
        )

    def describe(self, robot: str) -> str | None:
        status = self._status(robot)
        return f"`{COMMAND} follow` says {status.detail}" if status else self.absence(robot)

    def _status(self, robot: str) -> FollowerStatus | None:
        heard_at, status = self._statuses.get(robot, (0.0, None))
        return status if self._clock() - heard_at < _SILENT_S else None

"""Announces a lifted robot once, however many cameras see it."""

from collections.abc import Callable


class LiftNotices:
    def __init__(self, notify: Callable[..., None]) -> None:
        self._notify = notify
        self._lifted: dict[str, set[str]] = {}  # by camera

    def update(self, camera: str, robots: set[str]) -> None:
        if robots != self._lifted.get(camera, set()):
            for robot in sorted(robots.difference(*self._lifted.values())):
                self._notify("robot_lifted", robot=robot, camera=camera, label=f"{robot} was lifted")
            self._lifted[camera] = robots

"""When a robot may drive along its path, and when it must stop."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aprilcam.field.places.records import FollowerState
from aprilcam.field.places.regions import Region
from aprilcam.field.routes.pursuit import STOP_WITHIN_CM, Pursuit

STALE_S = 0.3
LEAST_GAP_CM = 0.3
_STOPPING_S = 0.4  # a pose's age, the link to the robot and its brakes together


class Body(NamedTuple):
    at: complex
    yaw: float
    radius_cm: float
    seen_at: float


class Order(NamedTuple):
    state: FollowerState
    detail: str
    speed_cm_s: float = 0.0
    turn_rad_s: float = 0.0


class Follower:
    def __init__(self, robot: str, cruise_cm_s: float) -> None:
        self.robot = robot
        self._cruise = cruise_cm_s
        self._corners: Sequence[complex] = ()
        self._pursuit: Pursuit | None = None

    def take_path(self, corners: Sequence[complex]) -> None:
        self._corners, self._pursuit = corners, None

    def order(self, now: float, bodies: Mapping[str, Body], keep_out: Mapping[str, Region]) -> Order:
        if len(self._corners) < 2:
            return Order("idle", "it has no path")
        if self._pursuit and self._pursuit.arrived:
            return Order("arrived", "it is at the end of its path")
        body = bodies.get(self.robot)
        if body is None or now - body.seen_at > STALE_S:
            return Order("stale", "it is stopped, because there is no fresh pose of it")
        pursuit = self._pursuit = self._pursuit or Pursuit(self._corners, body.at, self._cruise)
        pursuit.advance(body.at)
        if pursuit.arrived:
            return Order("arrived", "it is at the end of its path")
        if blocker := self._blocker(pursuit, body, bodies, keep_out):
            return Order("blocked", f"it is stopped, because {blocker} is in its way")
        return Order("driving", "it is following its path", *pursuit.command(body.at, body.yaw))

    def _blocker(
        self, pursuit: Pursuit, body: Body, bodies: Mapping[str, Body], keep_out: Mapping[str, Region]
    ) -> str | None:
        """A robot that is already too near something may still drive away from it."""
        ahead = pursuit.ahead(body.at, 2.0 + self._cruise * _STOPPING_S)
        reach = float(np.abs(ahead - body.at).max(initial=0)) + body.radius_cm + LEAST_GAP_CM
        for name, other in bodies.items():
            now_cm = abs(other.at - body.at)
            if name != self.robot and now_cm < reach + other.radius_cm:
                least_cm = min(body.radius_cm + other.radius_cm + LEAST_GAP_CM, now_cm - STOP_WITHIN_CM)
                if np.abs(ahead - other.at).min(initial=math.inf) < least_cm:
                    return name
        for name, region in keep_out.items():
            depth = region.depth(body.at.real, body.at.imag)
            if -reach < depth < 0:  # one that is inside may leave by any way
                deepest = max(-body.radius_cm, depth + STOP_WITHIN_CM)
                if any(region.depth(at.real, at.imag) > min(deepest, 0) for at in ahead[::-2].tolist()):
                    return name
        return None

"""When a robot may drive along its path, and when it must stop."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aprilcam.field.places.records import FollowerState
from aprilcam.field.places.regions import Region
from aprilcam.field.routes.pursuit import STOP_WITHIN_CM, Pursuit

STALE_S = 0.3
LEAST_GAP_CM = 0.3
_EASY_GAP_CM = 4.0  # in a narrower one it slows down, since delays make it stray in proportion to its speed
_SLOWEST_PACE = 0.35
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
        pace = 1.0
        for name, gap_cm, least_cm in self._gaps(pursuit, body, bodies, keep_out):
            # A robot that is already too near something may still drive away from it.
            if least_cm < min(LEAST_GAP_CM, gap_cm - STOP_WITHIN_CM):
                return Order(
                    "blocked", f"it is stopped, because {name} is in its way; plan_route can go round"
                )
            pace = min(pace, max(least_cm / _EASY_GAP_CM, _SLOWEST_PACE))
        return Order("driving", "it is following its path", *pursuit.command(body.at, body.yaw, pace))

    def _gaps(
        self, pursuit: Pursuit, body: Body, bodies: Mapping[str, Body], keep_out: Mapping[str, Region]
    ) -> Iterator[tuple[str, float, float]]:
        """Each thing nearby, with the gap to it now and the least gap on the way ahead."""
        distance_cm = 2.0 + self._cruise * _STOPPING_S
        ahead, near_cm = pursuit.ahead(body.at, distance_cm), distance_cm + _EASY_GAP_CM
        for name, other in bodies.items():
            contact_cm = body.radius_cm + other.radius_cm
            if name != self.robot and (gap_cm := abs(other.at - body.at) - contact_cm) < near_cm:
                yield name, gap_cm, float(np.abs(ahead - other.at).min()) - contact_cm
        for name, region in keep_out.items():
            outside_cm = -region.depth(body.at.real, body.at.imag)
            if 0 < outside_cm < near_cm + body.radius_cm:  # one that is inside may leave by any way
                least_cm = -max(region.depth(at.real, at.imag) for at in ahead[::-2].tolist())
                yield name, outside_cm - body.radius_cm, least_cm - body.radius_cm

"""Ready-made motions for scripted robots and occluders."""

import math
from collections.abc import Sequence
from itertools import pairwise

from aprilcam.sim.things import Pose, Script, wrapped


def parked(x: float, y: float, yaw_rad: float = 0.0) -> Script:
    return lambda _: Pose(x, y, yaw_rad)


def straight(start: Pose, speed_cm_s: float, turn_rad_s: float = 0.0) -> Script:
    """A negative speed reverses; with a turn rate the line becomes an arc."""
    return lambda time_s: start.driven(speed_cm_s, turn_rad_s, time_s)


def circling(
    centre: tuple[float, float],
    radius_cm: float,
    speed_cm_s: float,
    ramp_s: float = 0.0,
    phase_rad: float = 0.0,
) -> Script:
    """Counter-clockwise for a positive speed, which is reached from rest in `ramp_s`."""

    def pose(time_s: float) -> Pose:
        ramping = ramp_s > 0 and time_s < ramp_s
        seconds_at_speed = max(time_s, 0) ** 2 / (2 * ramp_s) if ramping else time_s - ramp_s / 2
        angle = phase_rad + speed_cm_s * seconds_at_speed / radius_cm
        return Pose(*centre, angle).carrying(radius_cm, 0, math.copysign(math.pi / 2, speed_cm_s))

    return pose


def along(points: Sequence[tuple[float, float]], speed_cm_s: float, start_s: float = 0.0) -> Script:
    """Rests at both ends, and rounds each corner's turn over a few centimetres so that yaw never jumps."""
    legs = [(a, b, math.dist(a, b)) for a, b in pairwise(points) if math.dist(a, b) > 0]
    total = sum(length for _, _, length in legs)
    rounding_cm = 2.0

    def point(distance: float) -> tuple[float, float]:
        distance = min(max(distance, 0.0), total)
        for a, b, length in legs:
            if distance <= length:
                return a[0] + (b[0] - a[0]) * distance / length, a[1] + (b[1] - a[1]) * distance / length
            distance -= length
        return points[-1]

    def pose(time_s: float) -> Pose:
        distance = min(max((time_s - start_s) * speed_cm_s, 0.0), total)
        behind, ahead = point(distance - rounding_cm), point(distance + rounding_cm)
        return Pose(*point(distance), wrapped(math.atan2(ahead[1] - behind[1], ahead[0] - behind[0])))

    return pose


def during(script: Script, start_s: float, end_s: float) -> Script:
    return lambda time_s: script(time_s) if start_s <= time_s < end_s else None

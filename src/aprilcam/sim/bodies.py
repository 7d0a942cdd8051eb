"""Ready-made free bodies, their flights, and markers off the floor."""

import math
from typing import Any

import cv2
import numpy as np

from aprilcam.model.tags import Family
from aprilcam.sim.plates import PAPER, cube_faces
from aprilcam.sim.space import FreePose, frames_of
from aprilcam.sim.things import Flight, SimRobot, SimTag


def hovering(pose: FreePose) -> Flight:
    return lambda _: pose


def flying(
    centre: tuple[float, float] = (0, 0),
    radius_cm: float = 18.0,
    *,
    lowest_cm: float = 12.0,
    rise_cm: float = 35.0,
    bank_rad: float = math.radians(20),
    lap_s: float = 6.0,
    phase_rad: float = 0.0,
) -> Flight:
    """Circles while it climbs and sinks. Its bank swells and fades, and turns from roll to pitch."""

    def pose(time_s: float) -> FreePose:
        angle = phase_rad + math.tau * time_s / lap_s
        bank = bank_rad * math.sin(1.7 * angle)
        return FreePose(
            centre[0] + radius_cm * math.cos(angle),
            centre[1] + radius_cm * math.sin(angle),
            lowest_cm + rise_cm * math.sin(0.6 * angle) ** 2,
            bank * math.cos(0.45 * angle),
            bank * math.sin(0.45 * angle),
            math.remainder(angle + math.pi / 2, math.tau),
        )

    return pose


def tumbling(
    centre: tuple[float, float, float] = (0, 0, 30),
    sway_cm: float = 10.0,
    turn_rad_s: float = 1.0,
    seed: int = 0,
) -> Flight:
    """Turns about two axes at once, as in a hand, so that every face shows in time."""
    rng = np.random.default_rng(seed)
    start = frames_of([0, 0, 0, *rng.uniform(-math.pi, math.pi, 3)])[:3, :3]
    rates, phases = rng.uniform(0.5, 1.1, 3), rng.uniform(0, math.tau, 3)

    def pose(time_s: float) -> FreePose:
        outer = cv2.Rodrigues(np.array([0.53 * turn_rad_s * time_s, 0, 0]))[0]
        inner = cv2.Rodrigues(np.array([0, 0.85 * turn_rad_s * time_s, 0]))[0]
        return FreePose.of(
            centre + sway_cm * np.sin(rates * time_s + phases), np.asarray(start @ outer @ inner)
        )

    return pose


def drone(
    number: int,
    flight: Flight | None = None,
    family: Family = "apriltag",
    *,
    size_cm: float = 5.0,
    **fields: Any,
) -> SimRobot:
    """Its tag is at its origin."""
    return SimRobot((SimTag(family, number, size_cm),), flight=flight or flying(), shape="drone", **fields)


def cube(
    first_number: int,
    flight: Flight | None = None,
    family: Family = "apriltag",
    *,
    size_cm: float = 6.0,
    side_cm: float = 9.0,
    name: str = "cube",
) -> SimRobot:
    """Five tags, on its top, front, left, back and right. Its origin is its centre."""
    tags = tuple(
        SimTag(family, number, size_cm, face.x, face.y, face.z, face.yaw_rad, pitch_rad=face.pitch_rad)
        for number, face in enumerate(cube_faces(side_cm / 2)[:5], first_number)
    )
    return SimRobot(tags, name, side_cm / 2, colour=PAPER, flight=flight or tumbling(), shape="cube")


def wall_marker(
    family: Family,
    number: int,
    position: tuple[float, float, float],
    facing_rad: float,
    size_cm: float = 10.0,
) -> SimTag:
    """Upright, with its front edge at the top, and its face toward the compass direction `facing_rad`."""
    yaw_rad = math.remainder(facing_rad + math.pi, math.tau)
    return SimTag(family, number, size_cm, *position, yaw_rad, pitch_rad=-math.pi / 2)

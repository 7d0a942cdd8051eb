"""The flaws of an ordinary webcam and room, at measured sizes, to be switched on by name."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from aprilcam.errors import InvalidArgument, listing
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.things import SimRobot, SimTag
from aprilcam.sim.world import World

_OF_CAMERA: dict[str, dict[str, Any]] = {
    "shutter": {"readout_s": 0.028},
    "breathing": {"breathing": 0.006},
    "drift": {"drift_rad": 0.001},
}
_OF_IMAGING: dict[str, dict[str, Any]] = {
    "flicker": {"flicker": 0.2},
    "sharpening": {"sharpening": 1.0, "jpeg_quality": 55},
    "swing": {"swing": 3.5, "light": 0.75},
    "shadows": {"shadows": 2.5},
    "stripes": {"stripes": 5.0},
}
_LEAN_RAD = math.radians(8)
_SAG_CM = 0.6

ALL_FLAWS = frozenset({*_OF_CAMERA, *_OF_IMAGING, "lean", "sag"})
INDOOR_FLAWS = ALL_FLAWS - {"stripes", "swing"}


def realistic(
    world: World,
    camera: SimCamera,
    imaging: Imaging = Imaging(),  # noqa: B008 (frozen)
    *,
    flaws: Collection[str] = ALL_FLAWS,
    seed: int = 0,
) -> tuple[World, SimCamera, Imaging]:
    """The arguments of a Renderer. The world is changed in place, alike for every camera that sees it."""
    if unknown := set(flaws) - ALL_FLAWS:
        raise InvalidArgument(f"no simulated flaw {listing(unknown)}; there are: {listing(ALL_FLAWS)}")
    camera = replace(camera, seed=seed)
    for flaw in flaws:
        camera = replace(camera, **_OF_CAMERA.get(flaw, {}))
        imaging = replace(imaging, **_OF_IMAGING.get(flaw, {}))
    if "sag" in flaws:
        world.ground = replace(world.ground, sag_cm=_SAG_CM)
    if "lean" in flaws:
        rng = np.random.default_rng([world.seed, 3])
        world.robots = tuple(robot if robot.free else _glued_badly(robot, rng) for robot in world.robots)
    return world, camera, imaging


def leaning(tag: SimTag, lean_rad: float, toward_rad: float = 0.0) -> SimTag:
    """The tag with its face tipped toward a direction, counter-clockwise from its front. Its yaw is kept."""
    roll = -math.asin(math.sin(lean_rad) * math.sin(toward_rad))
    return replace(tag, pitch_rad=math.atan(math.tan(lean_rad) * math.cos(toward_rad)), roll_rad=roll)


def _glued_badly(robot: SimRobot, rng: np.random.Generator) -> SimRobot:
    return replace(robot, tags=tuple(leaning(tag, _LEAN_RAD, rng.uniform(0, math.tau)) for tag in robot.tags))

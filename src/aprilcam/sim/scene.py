"""The scene that `--source sim` shows."""

import math
from dataclasses import replace
from itertools import cycle

from aprilcam.errors import InvalidArgument
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.tags import Family
from aprilcam.sim.bodies import flying
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.documents import CAMERA_HEIGHT_CM, SimSetup
from aprilcam.sim.rigs import DEFAULT_CAMERA as DEFAULT_CAMERA
from aprilcam.sim.rigs import camera_for, sharing_camera
from aprilcam.sim.things import SimRobot, SimTag, tagged_robot
from aprilcam.sim.world import World

_COLOURS = ("#1f5fa8", "#a83226", "#2c7a44", "#5b3f94", "#30343c", "#16767d")
_ROOM_FOR_A_ROBOT_CM2 = 1200


def robots_of(document: Robots) -> list[SimRobot]:
    """Robots that carry their tags as the document says."""
    tags: dict[str, list[SimTag]] = {}
    for mount in document.robots:
        place = (mount.mount_x, mount.mount_y, mount.mount_z or 0.0, mount.mount_yaw_rad)
        tag = SimTag(*mount.tag, mount.size_cm or SimTag.size_cm, *place)
        if mount.robot in document.free_bodies:
            tag = replace(tag, pitch_rad=mount.mount_pitch_rad, roll_rad=mount.mount_roll_rad)
        tags.setdefault(mount.robot, []).append(tag)
    return [SimRobot(tuple(tags[name]), name, colour=colour) for name, colour in zip(tags, cycle(_COLOURS))]


def _airborne(robots: list[SimRobot], free: list[str], field: Playfield, height_cm: float) -> list[SimRobot]:
    """The free bodies circle between the field's centre and its edge, clear of the markers."""
    flying_robots = {}
    for index, name in enumerate(free):
        bearing = math.pi + math.tau * index / len(free)
        centre = 0.17 * field.width_cm * math.cos(bearing), 0.17 * field.height_cm * math.sin(bearing)
        radius_cm = 0.07 * min(field.width_cm, field.height_cm)
        flying_robots[name] = flying(centre, radius_cm, lowest_cm=0.16 * height_cm, rise_cm=0.16 * height_cm)
    return [
        replace(robot, flight=flying_robots[robot.name], shape="drone") if robot.name in free else robot
        for robot in robots
    ]


def scene_of(
    playfield: Playfield | None = None,
    robots: Robots | None = None,
    camera_height_cm: float | None = None,
    seed: int = 0,
    setup: SimSetup = SimSetup(),  # noqa: B008 (frozen)
    camera_index: int = 0,
) -> tuple[World, SimCamera]:
    """The default scene, or as much of the user's own room as the arguments describe."""
    field, height_cm = setup.playfield(playfield), camera_height_cm or CAMERA_HEIGHT_CM
    document = setup.robots(field, robots)
    shown = _airborne(robots_of(document), list(document.free_bodies), field, height_cm)
    camera = camera_for(field, height_cm) if playfield or camera_height_cm else DEFAULT_CAMERA
    viewpoint = camera.position
    if len(setup.cameras) > 1:
        camera = sharing_camera(field, height_cm, camera_index, len(setup.cameras))
        viewpoint = (0, 0, CAMERA_HEIGHT_CM)  # the same for every camera, as the world must be
    if any(2 * tag.z > camera.position[2] for robot in shown for tag in robot.tags):
        raise InvalidArgument(
            "the simulated camera must be at least twice as high as the highest robot's tag"
        )
    fitting = max(round(field.width_cm * field.height_cm / _ROOM_FOR_A_ROBOT_CM2), 1)
    count = max(fitting, len(robots_of(robots)) if robots else 0)
    marker_yaw_rad = None if setup.scattered else math.pi / 2
    shown = [robot for index, robot in enumerate(shown) if index < count or robot.free]
    return World(field, shown, seed=seed, viewpoint=viewpoint, marker_yaw_rad=marker_yaw_rad), camera


def default_world(seed: int = 0) -> World:
    return scene_of(seed=seed)[0]


def crowd(
    count: int,
    *,
    first_number: int = 2,
    size_cm: float = 5.0,
    height_cm: float = 10.0,
    cruise_cm_s: float = 15.0,
    family: Family = "apriltag",
) -> list[SimRobot]:
    return [
        tagged_robot(
            number, family, size_cm=size_cm, height_cm=height_cm, cruise_cm_s=cruise_cm_s, colour=colour
        )
        for number, colour in zip(range(first_number, first_number + count), cycle(_COLOURS))
    ]

"""The scene that `--source sim` shows."""

from itertools import cycle

from aprilcam.documents import Robots
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.documents import CAMERA_HEIGHT_CM, default_playfield, default_robots
from aprilcam.sim.things import SimRobot, SimTag, tagged_robot
from aprilcam.sim.world import World
from aprilcam.tags import Family

_COLOURS = ("#1f5fa8", "#a83226", "#2c7a44", "#5b3f94", "#30343c", "#16767d")

DEFAULT_CAMERA = SimCamera(
    focal_px=1090,
    position=(1.5, -4.0, CAMERA_HEIGHT_CM),
    tilt_rad=0.035,
    tilt_toward_rad=1.9,
    roll_rad=0.008,
    k1=-0.08,
    k2=0.015,
    centre_offset_px=(3.0, -2.0),
)


def robots_of(document: Robots) -> list[SimRobot]:
    """Wandering robots that carry their tags as the document says."""
    tags: dict[str, list[SimTag]] = {}
    for mount in document.robots:
        place = (mount.mount_x, mount.mount_y, mount.mount_z or 0.0, mount.mount_yaw_rad)
        tags.setdefault(mount.robot, []).append(SimTag(*mount.tag, mount.size_cm or SimTag.size_cm, *place))
    return [SimRobot(tuple(tags[name]), name, colour=colour) for name, colour in zip(tags, cycle(_COLOURS))]


def default_world(seed: int = 0) -> World:
    return World(
        default_playfield(), robots_of(default_robots()), seed=seed, viewpoint=DEFAULT_CAMERA.position
    )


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

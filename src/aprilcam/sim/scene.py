"""The scene that `--source sim` shows."""

from itertools import cycle

from aprilcam.errors import InvalidArgument
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.tags import Family
from aprilcam.sim.camera import SimCamera, camera_over
from aprilcam.sim.documents import CAMERA_HEIGHT_CM, default_playfield, shown_robots
from aprilcam.sim.things import SimRobot, SimTag, tagged_robot
from aprilcam.sim.world import World

_COLOURS = ("#1f5fa8", "#a83226", "#2c7a44", "#5b3f94", "#30343c", "#16767d")
_ROOM_FOR_A_ROBOT_CM2 = 1200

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


def scene_of(
    playfield: Playfield | None = None,
    robots: Robots | None = None,
    camera_height_cm: float | None = None,
    seed: int = 0,
) -> tuple[World, SimCamera]:
    """The default scene, or as much of the user's own room as the arguments describe."""
    camera = DEFAULT_CAMERA
    field = playfield or default_playfield()
    shown = robots_of(shown_robots(field, robots))
    if playfield or camera_height_cm:
        camera = _camera_for(field, camera_height_cm or CAMERA_HEIGHT_CM)
    if any(2 * tag.z > camera.position[2] for robot in shown for tag in robot.tags):
        raise InvalidArgument(
            "the simulated camera must be at least twice as high as the highest robot's tag"
        )
    fitting = max(round(field.width_cm * field.height_cm / _ROOM_FOR_A_ROBOT_CM2), 1)
    count = max(fitting, len(robots_of(robots)) if robots else 0)
    return World(field, shown[:count], seed=seed, viewpoint=camera.position), camera


def default_world(seed: int = 0) -> World:
    return scene_of(seed=seed)[0]


def _camera_for(field: Playfield, height_cm: float) -> SimCamera:
    markers = field.markers.values()
    return camera_over(
        max([field.width_cm, *(2 * abs(marker.x) for marker in markers)]),
        max([field.height_cm, *(2 * abs(marker.y) for marker in markers)]),
        camera_height_cm=height_cm,
        tilt_rad=DEFAULT_CAMERA.tilt_rad,
        tilt_toward_rad=DEFAULT_CAMERA.tilt_toward_rad,
        k1=DEFAULT_CAMERA.k1,
        k2=DEFAULT_CAMERA.k2,
        border_cm=max([4.0, *(marker.size_cm or 0 for marker in markers)]) + 0.03 * field.width_cm,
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

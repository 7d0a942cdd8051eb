"""`aprilcam tags calibrate`."""

import math
from typing import Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table, tell


def calibrate(
    robot: Annotated[str, Argument(help="Its name, or one of its tags, such as 7 or aruco:20.")],
    seconds: Annotated[float, Option(help="The longest to wait for its moves.")] = 45.0,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Find and store where a robot's tag sits on it.

    It moves nothing: spin the robot a whole turn on the spot, then drive it 30 cm straight forward.
    For a free body with several tags, turn it so that a camera sees each face together with the next.
    """
    client = connect(daemon)
    tell("spin the robot a whole turn on the spot, then drive it 30 cm straight forward")
    if any(each.params.free for each in client.list_tag_parameters()):
        tell("if it is a free body, turn it slowly instead, until every face has been seen with the next")
    found = client.calibrate_mount(robot, seconds)
    for warning in found.warnings:
        tell(warning)
    if json:
        return print_json(found)
    if any(each.size_cm for each in found.mounts):
        keys = (
            "mount_x",
            "mount_y",
            "mount_z",
            "mount_roll_rad",
            "mount_pitch_rad",
            "mount_yaw_rad",
            "size_cm",
        )
        shape = (
            (*each.tag, *(getattr(each, key) for key in keys), each.sigma_cm * 10) for each in found.mounts
        )
        print_table(("family", "number", *keys, "sigma mm"), shape)
        return print(f"Stored the shape of {found.robot}.")
    rows = (
        (
            *each.tag,
            each.mount_x,
            each.mount_y,
            math.degrees(each.mount_yaw_rad),
            each.sigma_cm * 10,
            math.degrees(each.yaw_sigma_rad),
        )
        for each in found.mounts
    )
    print_table(("family", "number", "x cm", "y cm", "turn degrees", "sigma mm", "sigma degrees"), rows)
    print(f"Stored the mount of {found.robot}.")

"""`aprilcam tags calibrate`."""

import math
from typing import Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.offline import tell
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table


def calibrate(
    robot: Annotated[str, Argument(help="Its name, or one of its tags, such as 7 or aruco:20.")],
    seconds: Annotated[float, Option(help="The longest to wait for its moves.")] = 45.0,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Find and store where a robot's tag sits on it.

    It moves nothing: spin the robot a whole turn on the spot, then drive it 30 cm straight forward.
    """
    client = connect(daemon)
    tell("spin the robot a whole turn on the spot, then drive it 30 cm straight forward")
    found = client.calibrate_mount(robot, seconds)
    for warning in found.warnings:
        tell(warning)
    if json:
        return print_json(found)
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

"""`aprilcam tags mount`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table
from aprilcam.errors import InvalidArgument

if TYPE_CHECKING:
    from aprilcam.model.tags import Family


def mount(
    number: Annotated[int | None, Argument(help="The tag's number. Left out, the mounts are listed.")] = None,
    aruco: Annotated[bool, Option("--aruco", help="An ArUco tag, not an AprilTag.")] = False,
    name: Annotated[str | None, Option(help="The robot's name; tags that share one are one robot.")] = None,
    mount_x: Annotated[float | None, Option(help="cm forward of the robot's centre.")] = None,
    mount_y: Annotated[float | None, Option(help="cm to the left of it.")] = None,
    mount_z: Annotated[float | None, Option(help="cm above the table.")] = None,
    mount_yaw_rad: Annotated[float | None, Option(help="Counter-clockwise from forward.")] = None,
    size_cm: Annotated[float | None, Option(help="Side of the black square.")] = None,
    remove: Annotated[bool, Option("--remove", help="Forget this tag's mount.")] = False,
    daemon: DaemonFlag = None,
    json: JsonFlag = False,
) -> None:
    """Say where a tag sits on its robot, and list the mounts. What is not given keeps its value."""
    from aprilcam.model.records import MountParameters

    given = {
        key: value
        for key, value in locals().items()
        if key in MountParameters.model_fields and value is not None
    }
    if number is None and (given or remove):
        raise InvalidArgument("say which tag, as in `aprilcam tags mount 7 --mount-z 11.8`")
    if given and remove:
        raise InvalidArgument("--remove takes no other settings")
    family: Family = "aruco" if aruco else "apriltag"
    client = connect(daemon)
    if number is not None and remove:
        client.unregister_tag(family, number)
    elif number is not None:
        tag = (family, number)
        before = next((dict(each.params) for each in client.list_tag_parameters() if each.tag == tag), {})
        if warning := client.register_tag(family, number, **before | given):
            print(f"Warning: {warning}", file=sys.stderr)
    mounts = client.list_tag_parameters()
    if json:
        return print_json(mounts)
    rows = ((*each.tag, *dict(each.params).values(), each.mount_z_applied) for each in mounts)
    print_table(("family", "number", "name", "x cm", "y cm", "z cm", "yaw rad", "size cm", "z applied"), rows)

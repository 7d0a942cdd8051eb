"""`aprilcam tags mount` and `aprilcam tags import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aprilcam import connect
from aprilcam.cli.output import DaemonFlag, JsonFlag, print_json, print_table
from aprilcam.errors import InvalidArgument
from aprilcam.model.command import COMMAND
from aprilcam.model.tag_lists import parse_tags

if TYPE_CHECKING:
    from aprilcam.model.tags import Family

_COLUMNS = {
    "name": "name", "mount_x": "x cm", "mount_y": "y cm", "mount_z": "z cm", "mount_yaw_rad": "yaw rad",
    "size_cm": "size cm",
}  # fmt: skip
_COLUMNS_IF_USED = {
    "free": "free", "mount_pitch_rad": "pitch rad", "mount_roll_rad": "roll rad", "radius_cm": "radius cm",
    "label": "label",
}  # fmt: skip


def mount(
    numbers: Annotated[
        str | None, Argument(help="Such as 7, or 3-9,12. Left out, mounts are listed.")
    ] = None,
    aruco: Annotated[bool, Option("--aruco", help="An ArUco tag, not an AprilTag.")] = False,
    name: Annotated[str | None, Option(help="The robot's name; tags that share one are one robot.")] = None,
    mount_x: Annotated[float | None, Option(help="cm forward of the robot's centre.")] = None,
    mount_y: Annotated[float | None, Option(help="cm to the left of it.")] = None,
    mount_z: Annotated[float | None, Option(help="cm above the table.")] = None,
    mount_yaw_rad: Annotated[float | None, Option(help="Counter-clockwise from forward.")] = None,
    size_cm: Annotated[float | None, Option(help="Side of the black square.")] = None,
    free: Annotated[bool | None, Option("--free/--planar", help="Whether it may rise and tilt.")] = None,
    mount_pitch_rad: Annotated[float | None, Option(help="The tag's pitch on a free body.")] = None,
    mount_roll_rad: Annotated[float | None, Option(help="The tag's roll on a free body.")] = None,
    radius_cm: Annotated[float | None, Option(help="The robot's footprint.")] = None,
    label: Annotated[str | None, Option(help="Any text to show for the robot.")] = None,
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
    if numbers is None and (given or remove):
        raise InvalidArgument(f"say which tag, as in `{COMMAND} tags mount 7 --mount-z 11.8`")
    if given and remove:
        raise InvalidArgument("--remove takes no other settings")
    family: Family = "aruco" if aruco else "apriltag"
    tags = parse_tags(numbers, family) if numbers is not None else []
    if len(tags) > 1 and name:
        raise InvalidArgument("tags that share a name are one robot; name each tag by itself")
    client = connect(daemon)
    before = {each.tag: dict(each.params) for each in client.list_tag_parameters()}
    for tag in tags:
        if remove:
            client.unregister_tag(*tag)
        elif warning := client.register_tag(*tag, **before.get(tag, {}) | given):
            print(f"Warning: {warning}", file=sys.stderr)
    mounts = client.list_tag_parameters()
    if json:
        return print_json(mounts)
    used = {key for each in mounts for key, value in each.params if value}
    columns = _COLUMNS | {key: title for key, title in _COLUMNS_IF_USED.items() if key in used}
    rows = (
        (*each.tag, *(getattr(each.params, key) for key in columns), each.mount_z_applied) for each in mounts
    )
    print_table(("family", "number", *columns.values(), "z applied"), rows)


def import_tags(
    file: Annotated[Path, Argument(help="An apriltag_ros parameter file.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the tags; needs no daemon.")] = False,
    json: JsonFlag = False,
    daemon: DaemonFlag = None,
) -> None:
    """Register the tags of an apriltag_ros parameter file, with their names and sizes.

    A tag's offsets and height are kept. With --json, the output is a robots document.
    """
    from aprilcam.cameras.apriltag_ros_files import read_parameters
    from aprilcam.model.tags import DEFAULT_DICTIONARIES
    from aprilcam.ros.convert import CM_PER_M

    dictionary, robots = read_parameters(file, CM_PER_M)
    if not dry_run:
        with connect(daemon) as client:
            known = {one.tag: one.params for one in client.list_tag_parameters()}
            for mount in robots.robots:
                kept = dict(known.get(mount.tag, {}))
                imported = mount.model_dump(include={"name", "size_cm"}, exclude_none=True)
                client.register_tag(mount.family, mount.number, **(kept | imported))
    if json:
        print_json(robots.as_data())
    else:
        rows = [(mount.number, mount.robot, mount.size_cm) for mount in robots.robots]
        print_table(("AprilTag", "robot", "size, cm"), rows)
    if dictionary != DEFAULT_DICTIONARIES["apriltag"]:
        print(
            f"These are {dictionary!r} tags: start the daemon with `--dictionary {dictionary}`.",
            file=sys.stderr,
        )

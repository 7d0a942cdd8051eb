"""The documents of the scene that `--source sim` shows. Light to import: no OpenCV, numba or NumPy."""

from typing import Any

from aprilcam.model.documents import Playfield, Robots
from aprilcam.printing.layout import compass_word, plain_playfield

CAMERA_HEIGHT_CM = 127.0


def default_playfield() -> Playfield:
    def feature(slug: str, color: str, x: float, y: float, **size: float) -> dict[str, Any]:
        return {"slug": slug, "color": color, "cardinal": compass_word(x, y), "x": x, "y": y, **size}

    features = {
        "rectangles": [
            feature("rect-east-green", "green", 30, 0, width_cm=5, height_cm=4),
            feature("rect-west-purple", "purple", -30, 0, width_cm=5, height_cm=4),
        ],
        "dots": [
            feature("blue-dot", "blue", 30, -25),
            feature("red-dot", "red", 30, 25),
            feature("orange-dot", "orange", -30, 25),
            feature("yellow-dot", "yellow", -30, -25),
        ],
    }
    return Playfield.parse(plain_playfield().as_data() | features)


def default_robots() -> Robots:
    tags = (("apriltag", 7, 11.8), ("apriltag", 8, 8.0), ("apriltag", 9, 14.0), ("aruco", 20, 6.0))
    mounts = [{"family": family, "number": number, "mount_z": z, "size_cm": 5} for family, number, z in tags]
    return Robots.parse({"robots": mounts})


def shown_robots(playfield: Playfield, given: Robots | None = None) -> Robots:
    """The user's own robots, and those default ones whose tags are still free."""
    own = given.robots if given else []
    taken = {mount.tag for mount in own} | playfield.markers.keys()
    return Robots(robots=own + [mount for mount in default_robots().robots if mount.tag not in taken])

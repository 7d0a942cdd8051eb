"""The documents of the scene that `--source sim` shows. Light to import: no OpenCV, numba or NumPy."""

from typing import Any

from aprilcam.documents import CameraDocument, Playfield, Robots

CAMERA_HEIGHT_CM = 127.0


def _compass(x: float, y: float) -> str:
    north_south = "north" if y > 0 else "south" if y < 0 else ""
    east_west = "east" if x > 0 else "west" if x < 0 else ""
    return north_south + east_west or "center"


def plain_playfield(
    width_cm: float = 120,
    height_cm: float = 80,
    marker_size_mm: float = 46,
    name: str = "table-1",
    columns: int = 3,
    rows: int = 3,
) -> Playfield:
    """AprilTag 1 at the centre of a grid of ArUco markers, numbered clockwise from the north-west corner."""
    xs = [round(width_cm * (column / (columns - 1) - 0.5), 2) for column in range(columns)]
    ys = [round(height_cm * (0.5 - row / (rows - 1)), 2) for row in range(rows)]
    rim = [(x, ys[0]) for x in xs] + [(xs[-1], y) for y in ys[1:]]
    rim += [(x, ys[-1]) for x in xs[-2::-1]] + [(xs[0], y) for y in ys[-2:0:-1]]
    places = rim + [(x, y) for y in ys[1:-1] for x in xs[1:-1] if (x, y) != (0, 0)]
    compass = [_compass(x, y) for x, y in places]
    aruco_tags = [
        {
            "slug": f"aruco-{cardinal}" if compass.count(cardinal) == 1 else f"aruco-{cardinal}-{number}",
            "id": number,
            "cardinal": cardinal,
            "x": x,
            "y": y,
        }
        for number, ((x, y), cardinal) in enumerate(zip(places, compass, strict=True), start=1)
    ]
    return Playfield.parse(
        {
            "name": name,
            "playfield": {"width_cm": width_cm, "height_cm": height_cm, "marker_size_mm": marker_size_mm},
            "april_tags": [{"slug": "centre", "id": 1, "cardinal": "center", "x": 0, "y": 0}],
            "aruco_tags": aruco_tags,
        }
    )


def default_playfield() -> Playfield:
    def feature(slug: str, color: str, x: float, y: float, **size: float) -> dict[str, Any]:
        return {"slug": slug, "color": color, "cardinal": _compass(x, y), "x": x, "y": y, **size}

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


def default_camera(name: str = "field-cam") -> CameraDocument:
    position = {"height_cm": CAMERA_HEIGHT_CM}
    return CameraDocument.parse(
        {"name": name, "playfield": "table-1", "source": "sim", "camera_position": position}
    )

"""The standard layout of a playfield's markers."""

from aprilcam.model.documents import Playfield


def compass_word(x: float, y: float) -> str:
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
    helpful: bool = False,
) -> Playfield:
    """AprilTag 1 at the centre of a grid of ArUco markers, numbered clockwise from the north-west corner."""
    xs = [round(width_cm * (column / (columns - 1) - 0.5), 2) for column in range(columns)]
    ys = [round(height_cm * (0.5 - row / (rows - 1)), 2) for row in range(rows)]
    rim = [(x, ys[0]) for x in xs] + [(xs[-1], y) for y in ys[1:]]
    rim += [(x, ys[-1]) for x in xs[-2::-1]] + [(xs[0], y) for y in ys[-2:0:-1]]
    places = rim + [(x, y) for y in ys[1:-1] for x in xs[1:-1] if (x, y) != (0, 0)]
    compass = [compass_word(x, y) for x, y in places]
    aruco_tags = [
        {
            "slug": f"aruco-{cardinal}" if compass.count(cardinal) == 1 else f"aruco-{cardinal}-{number}",
            "id": number,
            "cardinal": cardinal,
            "x": x,
            "y": y,
        }
        | ({"policy": "helpful"} if helpful else {})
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

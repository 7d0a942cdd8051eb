"""A drawing of where a playfield's markers go. It shows no tag pattern, so it may lie on the table."""

import math
from collections.abc import Iterator

from aprilcam.model.documents import Playfield
from aprilcam.printing.pages import GREY, WHITE, Boxes, Line, Page, Paper, Shape, Text, arrow_up, outline

_LEFT_MM, _TOP_MM, _TALLEST_MM = 24.0, 36.0, 130.0


def placement_page(playfield: Playfield, paper: Paper) -> Page:
    width, height = playfield.width_cm, playfield.height_cm
    room_mm = paper.usable_mm[0] - _LEFT_MM - 14
    scale = min(room_mm / width, _TALLEST_MM / height)
    left = _LEFT_MM + (room_mm - width * scale) / 2
    shapes = [
        Text((0, 6), playfield.name, min(7, 200 / len(playfield.name))),
        Text(
            (0, 13), f"Marker placement, {width:g} by {height:g} cm, seen from above. Not actual size.", 3.6
        ),
        *_plan(playfield, left, scale),
    ]
    for row, line in enumerate(_steps(playfield)):
        shapes.append(Text((0, _TOP_MM + height * scale + 34 + 6 * row), line, 3.6))
    return Page(paper, tuple(shapes))


def _plan(playfield: Playfield, left: float, scale: float) -> Iterator[Shape]:
    width, height = playfield.width_cm, playfield.height_cm
    right, bottom = left + width * scale, _TOP_MM + height * scale
    middle_x, middle_y = (left + right) / 2, (_TOP_MM + bottom) / 2
    markers = playfield.markers.values()
    xs, ys = sorted({marker.x for marker in markers}), sorted({marker.y for marker in markers})
    half = min(4.0, 0.4 * scale * min(width / len(xs), height / len(ys)))

    yield arrow_up(middle_x, _TOP_MM - 13, 4)
    yield Text((middle_x + 4, _TOP_MM - 9), "north (+y)")
    yield Text((right + half + 1.5, middle_y), "east")
    yield Text((right + half + 1.5, middle_y + 3.5), "(+x)")
    yield Line(((left, _TOP_MM), (right, bottom)), shade=GREY)
    yield Line(((left, bottom), (right, _TOP_MM)), shade=GREY)
    for column, x in enumerate(xs):
        stagger = 4 * (column % 2) if len(xs) > 7 else 0
        yield Line(
            ((middle_x + x * scale, _TOP_MM), (middle_x + x * scale, bottom + 8 + stagger)), shade=GREY
        )
        yield Text(
            (middle_x + x * scale, bottom + 12 + stagger), f"{round(x + width / 2, 1):g}", 3.6, "middle"
        )
    for y in ys:
        yield Line(((left - 8, middle_y - y * scale), (right, middle_y - y * scale)), shade=GREY)
        yield Text((left - 9.5, middle_y - y * scale + 1.2), f"{round(y + height / 2, 1):g}", 3.6, "right")
    yield Text(
        (middle_x, bottom + 22), "centimetres from the centre of the south-west marker", align="middle"
    )
    for marker in markers:
        x, y = middle_x + marker.x * scale, middle_y - marker.y * scale
        box = (x - half, y - half, x + half, y + half)
        paper, ink = (0.2, WHITE) if marker.tag.family == "aruco" else (WHITE, 0.2)
        yield Boxes((box,), paper)
        yield outline(*box, shade=0.2)
        yield Text((x, y + 0.4 * half), str(marker.tag.number), 1.15 * half, "middle", ink)


def _steps(playfield: Playfield) -> list[str]:
    width, height = playfield.width_cm, playfield.height_cm
    largest_cm = max(marker.size_cm or 0 for marker in playfield.markers.values())
    return [
        "Dark squares are ArUco markers. The light one in the middle is AprilTag 1, the origin.",
        "",
        f"1. Mark a rectangle of {width:g} by {height:g} cm, with {math.ceil(largest_cm + 1)} cm of flat "
        "table to spare on every side.",
        f"2. Measure both diagonals. The corners are square when each is {math.hypot(width, height):.1f} cm.",
        "3. Put each marker's centre on its point, to within 2 mm. The ticks on its four sides point at it.",
        "4. Tape the markers flat, with no shiny tape over the black square. They may face any way.",
        "5. Fix the camera so that it sees the markers, and measure from the table up to its lens.",
        "",
        f"If a marker must go elsewhere, measure where, and change its x and y in {playfield.name:.24}.json.",
    ]

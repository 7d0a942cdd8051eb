"""Cards laid out on pages, each with a ruler to check the printer by."""

import math
from collections.abc import Iterator, Sequence

from aprilcam.errors import InvalidArgument
from aprilcam.printing.cards import BAND_MM, Card
from aprilcam.printing.pages import Line, Page, Paper, Shape, Text

SMALLEST_TAG_MM = 5.0
RULER_MM = 150
_RULER_INCHES = 6
_FOOTER_MM = 22.0


def tag_pages(cards: Sequence[Card], paper: Paper, title: str) -> list[Page]:
    """Neighbours share a cutting line."""
    for card in cards:
        _check_size(card, paper)
    page_width, page_height = paper.usable_mm
    sheets: list[list[Shape]] = [[]]
    left = top = bottom = 0.0
    for card in cards:
        if left + card.width_mm > page_width:
            left, top = 0.0, bottom
        if top + card.height_mm > page_height - _FOOTER_MM:
            sheets.append([])
            left = top = bottom = 0.0
        sheets[-1] += card.shapes(left, top)
        left, bottom = left + card.width_mm, max(bottom, top + card.height_mm)
    return [
        Page(paper, (*shapes, *_footer(page_height, f"{title}, page {number} of {len(sheets)}")))
        for number, shapes in enumerate(sheets, start=1)
    ]


def _check_size(card: Card, paper: Paper) -> None:
    width, height = paper.usable_mm
    room_mm = min(width, height - _FOOTER_MM - 2 * BAND_MM)
    largest_mm = math.floor(room_mm / card.margined_per_size)
    if not SMALLEST_TAG_MM <= card.size_mm <= largest_mm:
        larger = "; use --paper a3 or tabloid" if card.size_mm > largest_mm and width < 200 else ""
        raise InvalidArgument(
            f"a tag of {card.size_mm / 10:g} cm cannot be printed: {paper.value} paper holds "
            f"{SMALLEST_TAG_MM / 10:g} to {largest_mm / 10:g} cm with the white margin{larger}"
        )


def _footer(bottom: float, caption: str) -> Iterator[Shape]:
    left, y = 2.0, bottom - 13
    yield Line(((left, y), (left + 25.4 * _RULER_INCHES, y)))
    for millimetre in range(RULER_MM + 1):
        length = 3 if millimetre % 10 == 0 else 2 if millimetre % 5 == 0 else 1.2
        yield Line(((left + millimetre, y), (left + millimetre, y - length)), 0.15)
        if millimetre % 10 == 0:
            yield Text((left + millimetre, y - 3.8), str(millimetre // 10), 2.5, "middle")
    for eighth in range(8 * _RULER_INCHES + 1):
        x = left + eighth * 25.4 / 8
        yield Line(((x, y), (x, y + (3 if eighth % 8 == 0 else 2 if eighth % 4 == 0 else 1.2))), 0.15)
        if eighth % 8 == 0:
            yield Text((x, y + 5.6), str(eighth // 8), 2.5, "middle")
    yield Text((left + 157, y - 3.8), "cm", 2.5)
    yield Text((left + 157, y + 5.6), "inches", 2.5)
    advice = "Print at actual size (100%) on matte paper, and check this ruler. Cut on the grey lines."
    yield Text((0, bottom - 3.8), advice, 2.8)
    yield Text((0, bottom - 0.3), caption, 2.5)

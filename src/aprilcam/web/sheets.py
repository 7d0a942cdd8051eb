"""Sheets of tags to print, as a download."""

from starlette.requests import Request
from starlette.responses import Response

from aprilcam.model.documents.base import Length
from aprilcam.model.printed import remember_printed
from aprilcam.model.tags import Family
from aprilcam.printing.pages import Paper
from aprilcam.web.commands import call_with_body, require_operator


async def sheet(request: Request) -> Response:
    require_operator(request)  # the size is remembered, and robots' heights follow from it
    return Response(await call_with_body(_pdf, request), media_type="application/pdf")


def _pdf(family: Family, ids: str, size_cm: Length, paper: Paper = Paper.a4) -> bytes:
    # These load OpenCV, which the gateway otherwise does without.
    from aprilcam.printing.cards import SHEET_TITLES
    from aprilcam.printing.files import tag_cards
    from aprilcam.printing.pdf import pdf_of
    from aprilcam.printing.sheets import tag_pages

    cards = tag_cards(ids, family, size_cm)
    title = SHEET_TITLES[family]
    pdf = pdf_of(tag_pages(cards, paper, title), title)
    remember_printed({card.tag: size_cm for card in cards})
    return pdf

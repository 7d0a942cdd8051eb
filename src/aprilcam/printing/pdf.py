"""Pages as a vector PDF."""

from collections.abc import Iterable
from io import BytesIO

from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from aprilcam.printing.pages import Boxes, Line, Page, Shape, Text


def pdf_of(pages: Iterable[Page], title: str) -> bytes:
    content = BytesIO()
    canvas = Canvas(content, invariant=True)
    canvas.setTitle(title)
    canvas.setCreator("AprilCam")
    canvas.setViewerPreference("PrintScaling", "None")
    for page in pages:
        (width, height), (left, top) = page.paper.size_mm, page.border_mm
        canvas.setPageSize((width * mm, height * mm))
        canvas.scale(mm, mm)
        canvas.translate(left, height - top)
        for shape in page.shapes:
            _draw(canvas, shape)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def _draw(canvas: Canvas, shape: Shape) -> None:
    canvas.setFillGray(shape.shade)
    canvas.setStrokeGray(shape.shade)
    if isinstance(shape, Text):
        write = {
            "left": canvas.drawString,
            "middle": canvas.drawCentredString,
            "right": canvas.drawRightString,
        }
        canvas.setFont("Helvetica", shape.size_mm)
        write[shape.align](shape.at[0], -shape.at[1], shape.text)
        return
    path = canvas.beginPath()
    if isinstance(shape, Boxes):
        for left, top, right, bottom in shape.boxes:
            path.rect(left, -bottom, right - left, bottom - top)
    else:
        (x, y), *rest = shape.points
        path.moveTo(x, -y)
        for x, y in rest:
            path.lineTo(x, -y)
    if isinstance(shape, Line):
        canvas.setLineWidth(shape.width_mm)
        canvas.drawPath(path, stroke=1, fill=0)
    else:
        canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)

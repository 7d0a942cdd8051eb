"""A page as a PNG that records its resolution."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from aprilcam.printing.pages import Boxes, Line, Page, Polygon

DPI = 300
_PIXELS_PER_MM = DPI / 25.4


def png_of(page: Page) -> bytes:
    width, height = (round(side * _PIXELS_PER_MM) for side in page.paper.size_mm)
    image = Image.new("L", (width, height), 255)
    draw = ImageDraw.Draw(image)
    left, top = page.border_mm

    def pixel(x: float, y: float) -> tuple[int, int]:
        return round((left + x) * _PIXELS_PER_MM), round((top + y) * _PIXELS_PER_MM)

    for shape in page.shapes:
        level = round(255 * shape.shade)
        if isinstance(shape, Boxes):
            for box in shape.boxes:
                image.paste(level, (*pixel(*box[:2]), *pixel(*box[2:])))
        elif isinstance(shape, Polygon):
            draw.polygon([pixel(*point) for point in shape.points], level)
        elif isinstance(shape, Line):
            draw.line(
                [pixel(*point) for point in shape.points], level, round(shape.width_mm * _PIXELS_PER_MM)
            )
        else:
            font = ImageFont.load_default(shape.size_mm * _PIXELS_PER_MM)
            draw.text(pixel(*shape.at), shape.text, level, font, anchor=f"{shape.align[0]}s")
    content = BytesIO()
    image.save(content, "PNG", dpi=(DPI, DPI))
    return content.getvalue()

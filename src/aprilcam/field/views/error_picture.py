"""The map of a rig's expected error, as a picture."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from aprilcam.model.measurements import ErrorMap

_CELL_PX, _CAPTION_PX = 44, 34
_LEAST_WIDTH_PX = 620


def error_map_png(grid: ErrorMap) -> bytes:
    errors_mm = 10 * np.array(grid.errors_cm, float)
    seen = np.isfinite(errors_mm)
    shades = np.where(seen, errors_mm / max(errors_mm[seen].max(initial=0), 1e-6), 0)
    cells = np.array(
        ImageOps.colorize(Image.fromarray((255 * shades).astype(np.uint8)), "#f7fbff", "#fd8d3c")
    )
    cells[~seen] = 190
    width, height = len(grid.xs) * _CELL_PX, len(grid.ys) * _CELL_PX
    picture = Image.new("RGB", (max(width, _LEAST_WIDTH_PX), height + _CAPTION_PX), "white")
    picture.paste(Image.fromarray(cells.repeat(_CELL_PX, 0).repeat(_CELL_PX, 1)))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for row, column in np.argwhere(seen).tolist():
        error = errors_mm[row, column]
        middle = (column + 0.5) * _CELL_PX, (row + 0.5) * _CELL_PX
        pen.text(middle, f"{error:.{2 if error < 1 else 1}f}", "black", font, "mm")
    caption = (
        f"Expected error, mm RMS; north is up. Cell centres: x {grid.xs[0]:.0f} to {grid.xs[-1]:.0f} cm, "
        f"y {grid.ys[-1]:.0f} to {grid.ys[0]:.0f} cm."
    )
    pen.text((8, height + _CAPTION_PX / 2), caption, "black", font, "lm")
    content = io.BytesIO()
    picture.save(content, "PNG")
    return content.getvalue()

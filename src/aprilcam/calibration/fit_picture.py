"""The picture of a calibration: the world's grid as the camera sees it, and each marker's error."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from aprilcam.calibration.calibration import Calibration
from aprilcam.geometry.plane import Points, as_points
from aprilcam.model.documents import Playfield

_WIDTH_PX = 1280
_CAPTION_PX = 30
_EXAGGERATION = 20
_GOOD_MM = 5.0
_GRID, _GOOD, _POOR, _ERROR = "#4da3ff", "#3ddc84", "#ff5252", "#ffd600"


def fit_picture_png(
    calibration: Calibration, playfield: Playfield, image: NDArray[np.uint8] | None = None
) -> bytes:
    """Drawn over the camera's own picture (BGR or grey) if one is given."""
    zoom = _WIDTH_PX / calibration.lens.width
    size = _WIDTH_PX, max(round(calibration.lens.height * zoom), 1)
    picture = Image.new("RGB", (size[0], size[1] + _CAPTION_PX), "#20242b")
    if image is not None:
        picture.paste(Image.fromarray(image[..., ::-1] if image.ndim == 3 else image).resize(size))
    pen, font, camera = ImageDraw.Draw(picture), ImageFont.load_default(15), calibration.camera

    def line(pixels: Points, colour: str, width: int) -> None:
        near = pixels[np.abs(pixels) * zoom < 4 * _WIDTH_PX] * zoom
        if len(near) > 1:
            pen.line([(point.real, point.imag) for point in near.tolist()], colour, width)

    half = complex(playfield.width_cm, playfield.height_cm) / 2
    spacing = 10.0 ** np.round(np.log10(abs(half) / 6))
    along = np.linspace(-1, 1, 60)
    for reach, across, turn in ((half.real, half.imag, 1), (half.imag, half.real, 1j)):
        for offset in (-reach, reach, *np.arange(-(reach // spacing), reach / spacing) * spacing):
            line(camera.to_pixels((offset + 1j * along * across) * turn), _GRID, 3 if offset == 0 else 1)
    for marker in calibration.markers:
        corners, survey = as_points(marker.pixel_corners), marker.place or 0j
        colour = _GOOD if marker.leave_one_out_error_mm < _GOOD_MM else _POOR
        line(np.append(corners, corners[0]), colour, 2)
        if marker.z:
            expected = camera.to_pixels(np.array([survey]), marker.z)
            line(expected + np.array([0, _EXAGGERATION]) * (corners.mean() - expected), _ERROR, 3)
        else:
            error = camera.to_world(corners).mean() - survey
            line(camera.to_pixels(survey + np.array([0, _EXAGGERATION * error])), _ERROR, 3)
        label = f"{marker.family} {marker.number}: {marker.leave_one_out_error_mm:.1f} mm"
        x = np.clip(corners.real.mean() * zoom, 80, size[0] - 80)
        y = min(corners.imag.max() * zoom + 4, size[1] - 20)
        pen.text((x, y), label, colour, font, "ma", stroke_width=2, stroke_fill="black")
    place = (
        f"{camera.height:.1f} cm up, by {calibration.located_by}" if calibration.located else "not located"
    )
    caption = (
        f"Error {calibration.error_mm:.1f} mm, left out {calibration.leave_one_out_error_mm:.1f} mm "
        f"(as by each marker). Camera {place}. Grid {spacing:g} cm. Yellow: error x{_EXAGGERATION}."
    )
    pen.rectangle((0, size[1], *picture.size), "black")
    pen.text((10, size[1] + _CAPTION_PX / 2), caption, "white", font, "lm")
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()

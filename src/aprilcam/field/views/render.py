"""A camera's picture, turned into the view that was asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.deskew import deskew
from aprilcam.errors import CameraNotPresent
from aprilcam.field.annotations.records import Annotation
from aprilcam.field.views.canvas import Canvas, Pixels
from aprilcam.field.views.extent import border_cm
from aprilcam.field.views.overlay import Floor, draw_annotations, draw_grid, draw_tags, draw_trails
from aprilcam.field.views.records import EncodedImage, ViewRequest
from aprilcam.model.documents.playfield import Playfield
from aprilcam.model.records import TagRecord

JPEG_QUALITY = 85
Mapping = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class ViewContext:
    """What is known about the scene of a picture. A deskewed view needs the first two."""

    calibration: Calibration | None = None
    playfield: Playfield | None = None
    tags: Sequence[TagRecord] = ()
    annotations: Sequence[Annotation] = ()
    trails: Sequence[Sequence[Sequence[float]]] = ()


def render(source: EncodedImage, view: ViewRequest, context: ViewContext) -> EncodedImage:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image: Any = cv2.imdecode(np.frombuffer(source.data, np.uint8), flags)
    if image is None:
        raise CameraNotPresent("the camera's newest frame is damaged; ask again")
    calibration = context.calibration
    from_floor: Mapping | None = calibration.to_pixels if calibration else None
    from_camera: Mapping = np.asarray
    if view.deskewed:
        assert calibration and context.playfield
        top_down = deskew(image, calibration, context.playfield, margin_cm=border_cm(context.playfield))
        image, from_floor = top_down.image, top_down.to_pixels

        def from_camera(pixels: Pixels) -> Pixels:
            return top_down.to_pixels(calibration.to_world(pixels))

    full_width = image.shape[1]
    wanted = width = min(view.max_width or full_width, full_width)
    while True:
        shown = _shrunk(image, width)
        if view.overlay:
            _draw(
                Canvas(shown),
                np.divide(shown.shape[1::-1], image.shape[1::-1]),
                from_floor,
                from_camera,
                context,
            )
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if view.encoding == "jpeg" else []
        data = cv2.imencode(f".{view.encoding}", shown, options)[1].tobytes()
        if len(data) <= (view.max_bytes or len(data)):
            break
        width = int(width * 0.95 * math.sqrt((view.max_bytes or 0) / len(data)))
    note = f"shrunk from {wanted} to {width} pixels wide to fit {view.max_bytes} bytes"
    return EncodedImage(
        data=data,
        encoding=view.encoding,
        width=width,
        height=shown.shape[0],
        timestamp=source.timestamp,
        note=note if width < wanted else None,
    )


def _shrunk(image: NDArray[Any], width: int) -> NDArray[Any]:
    """Always a new array, which an overlay may draw on."""
    size = width, max(round(image.shape[0] * width / image.shape[1]), 1)
    # Averaging over areas is several times slower, and only needed where pixels would be skipped.
    method = cv2.INTER_AREA if 2 * width <= image.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(image, size, interpolation=method)


def _draw(
    canvas: Canvas, scale: Pixels, from_floor: Mapping | None, from_camera: Mapping, context: ViewContext
) -> None:
    def scaled(mapping: Mapping) -> Mapping:
        return lambda points: (mapping(points) + 0.5) * scale - 0.5

    floor = Floor(context.playfield, scaled(from_floor)) if from_floor and context.playfield else None
    if floor:
        draw_grid(canvas, floor)
        draw_annotations(canvas, floor, context.annotations)
        draw_trails(canvas, floor, context.trails)
    draw_tags(canvas, context.tags, floor, scaled(from_camera))

"""The camera's picture as if taken from straight above, with north up and no lens distortion."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.calibration import parameters as term
from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import NotCalibrated
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.plane import ImageSize, as_pairs
from aprilcam.geometry.top_down import TopDown, frame_playfield
from aprilcam.model.documents import Playfield

_ROWS_AT_A_TIME = 64


def deskew(
    image: NDArray[np.uint8],
    calibration: Calibration,
    playfield: Playfield,
    pixels_per_cm: float | None = None,
    margin_cm: float = 0.0,
) -> TopDown:
    """By default the scale is the picture's own. What the camera cannot see is black."""
    height, width = image.shape[:2]
    if calibration.lens.scaled_to((width, height)) is None:
        calibrated = "x".join(map(str, calibration.image_size))
        raise NotCalibrated(f"the picture is {width}x{height} and the calibration is for {calibrated}")
    zoom = width / calibration.lens.width
    own_scale = float(np.exp(calibration.parameters[term.SCALE])) * zoom
    size, scale = frame_playfield(playfield, own_scale if pixels_per_cm is None else pixels_per_cm, margin_cm)
    if scale < own_scale / 1.5:
        # Sampling a fine picture sparsely would lose thin lines.
        smaller = max(round(width * scale / own_scale), 1), max(round(height * scale / own_scale), 1)
        image = np.asarray(cv2.resize(image, smaller, interpolation=cv2.INTER_AREA))
    maps = _maps(calibration.camera, (image.shape[1], image.shape[0]), size, scale)
    flat = np.asarray(cv2.remap(image, *maps, cv2.INTER_LINEAR), np.uint8)
    return TopDown(flat, scale, -size[0] / 2 / scale, size[1] / 2 / scale)


@lru_cache(maxsize=4)
def _maps(camera: CameraModel, source: ImageSize, size: ImageSize, scale: float) -> tuple[Any, Any]:
    east = (np.arange(size[0]) + 0.5 - size[0] / 2) / scale
    north = (size[1] / 2 - 0.5 - np.arange(size[1])) / scale
    zoom = np.divide(source, (camera.lens.width, camera.lens.height))
    pixels = np.empty((size[1], size[0], 2), np.float32)
    for top in range(0, size[1], _ROWS_AT_A_TIME):
        rows = slice(top, top + _ROWS_AT_A_TIME)
        seen = (as_pairs(camera.to_pixels(east + 1j * north[rows, None])) + 0.5) * zoom - 0.5
        pixels[rows] = np.nan_to_num(seen, nan=-2).clip(-2, max(source) + 1)
    return cv2.convertMaps(pixels, np.empty(0, np.float32), cv2.CV_16SC2)

"""The bare table and the floor round it, as a camera sees them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.sim.imaging import Imaging
from aprilcam.sim.kernels import Singles

_RIM_CM = 9.0
_WOOD_SIZE = (1200, 800)
_DARK_WOOD = np.array([66, 98, 132], np.float32)
_LIGHT_WOOD = np.array([132, 172, 204], np.float32)
_FLOOR_SHADE = (0.42, 0.3, 0.24, 0)  # the wood, darkened to a bluish grey


def wood(rng: np.random.Generator) -> NDArray[np.uint8]:
    def cloud(columns: int, rows: int) -> Singles:
        coarse = rng.standard_normal((rows, columns), np.float32)
        return np.asarray(cv2.resize(coarse, _WOOD_SIZE, interpolation=cv2.INTER_CUBIC), np.float32)

    across = np.linspace(0, 110, _WOOD_SIZE[1], dtype=np.float32)[:, None]
    rings = np.sin(across + 5 * cloud(4, 7) + 0.7 * cloud(14, 40))
    tone = 0.55 + 0.08 * rings + 0.09 * cloud(5, 9) + 0.06 * cloud(24, 260) + 0.035 * cloud(200, 600)
    palette = np.linspace(_DARK_WOOD, _LIGHT_WOOD, 256).astype(np.uint8)
    shades = np.clip(255 * tone, 0, 255).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(shades, palette[:, None]), np.uint8)


def table_picture(
    floor_cm: Singles, size_cm: tuple[float, float], texture: NDArray[np.uint8], imaging: Imaging
) -> Singles:
    """`floor_cm` is where each pixel meets the floor. The texture is stretched over the field and its rim."""
    if texture.ndim == 2:
        texture = np.asarray(cv2.cvtColor(texture, cv2.COLOR_GRAY2BGR), np.uint8)
    half_x, half_y = (side / 2 + _RIM_CM for side in size_cm)
    rows, columns = texture.shape[:2]
    to_texture = np.array([[columns / 2 / half_x, 0, columns / 2], [0, -rows / 2 / half_y, rows / 2]])
    places = cv2.transform(floor_cm, to_texture)
    table = cv2.remap(texture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    on_table = cv2.inRange(places, np.zeros(2), np.array([columns, rows], float))
    picture = cv2.copyTo(table, on_table, cv2.multiply(table, np.array(_FLOOR_SHADE)))
    return imaging.radiance(np.asarray(picture, np.float32))

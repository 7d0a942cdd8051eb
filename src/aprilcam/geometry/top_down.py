"""Where a north-up picture of the floor lies in the world."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aprilcam.errors import InvalidArgument
from aprilcam.geometry.plane import ImageSize, Reals
from aprilcam.model.documents import Playfield

LONGEST_SIDE_PX = 4096


@dataclass(frozen=True)
class TopDown:
    """`west_cm` and `north_cm` are the picture's outer edges."""

    image: NDArray[np.uint8]
    pixels_per_cm: float
    west_cm: float
    north_cm: float

    def to_pixels(self, points: ArrayLike) -> Reals:
        offsets = np.asarray(points, float) - (self.west_cm, self.north_cm)
        return np.asarray(offsets * (self.pixels_per_cm, -self.pixels_per_cm) - 0.5)

    def to_world(self, pixels: ArrayLike) -> Reals:
        offsets = (np.asarray(pixels, float) + 0.5) / (self.pixels_per_cm, -self.pixels_per_cm)
        return np.asarray(np.add(offsets, (self.west_cm, self.north_cm)))


def frame_playfield(playfield: Playfield, pixels_per_cm: float, margin_cm: float) -> tuple[ImageSize, float]:
    """The size and scale of a picture centred on the origin; a very large one is scaled down."""
    width, height = playfield.width_cm + 2 * margin_cm, playfield.height_cm + 2 * margin_cm
    if not (pixels_per_cm > 0 and min(width, height) > 0):
        raise InvalidArgument(f"no view has {pixels_per_cm:g} pixels a cm and a margin of {margin_cm:g} cm")
    scale = min(pixels_per_cm, LONGEST_SIDE_PX / max(width, height))
    return (max(round(width * scale), 1), max(round(height * scale), 1)), scale

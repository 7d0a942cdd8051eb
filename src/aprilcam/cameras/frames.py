"""A frame, decoded only when asked and only as far as asked, and the interface of all that give frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.cameras import jpeg
from aprilcam.model.tags import Detections

Pixels = NDArray[np.uint8]

READ_TIMEOUT_S = 0.25


class Picture:
    def __init__(
        self, gray: Callable[[], Pixels], colour: Callable[[], Pixels], jpeg: bytes | None = None
    ) -> None:
        self._decode_gray = gray
        self._gray: Pixels | None = None
        self._encoded = jpeg
        self.colour = colour  # BGR, or grey where that is all there is
        self.jpeg = jpeg  # the source's own bytes

    @property
    def gray(self) -> Pixels:
        # Before Python 3.12, cached_property would let only one picture decode at a time.
        if self._gray is None:
            # Numba compiles its kernels again for an array that is strided or read-only.
            self._gray = np.require(self._decode_gray(), requirements=["C", "W"])
        return self._gray

    def as_jpeg(self) -> bytes:
        if self._encoded is None:
            self._encoded = jpeg.encode(self.colour())
        return self._encoded

    @classmethod
    def of_jpeg(cls, data: bytes) -> "Picture":
        return cls(lambda: jpeg.decode(data, "GRAY")[:, :, 0], lambda: jpeg.decode(data, "BGR"), data)

    @classmethod
    def of_pixels(cls, pixels: Pixels, rgb: bool = False) -> "Picture":
        if pixels.ndim == 2:
            return cls(lambda: pixels, lambda: pixels)
        to_gray = cv2.COLOR_RGB2GRAY if rgb else cv2.COLOR_BGR2GRAY
        return cls(
            lambda: np.asarray(cv2.cvtColor(pixels, to_gray)),
            lambda: np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)) if rgb else pixels[:, :, :3],
        )


@dataclass(frozen=True)
class Frame:
    stamp: float
    picture: Picture
    missed: int = 0  # frames that the source passed over to give this one
    detections: Detections | None = None  # where the source recorded them

    @property
    def gray(self) -> Pixels:
        return self.picture.gray

    @property
    def jpeg(self) -> bytes | None:
        return self.picture.jpeg

    def colour(self) -> Pixels:
        return self.picture.colour()

    @classmethod
    def of_jpeg(cls, stamp: float, data: bytes, missed: int = 0) -> "Frame":
        return cls(stamp, Picture.of_jpeg(data), missed)

    @classmethod
    def of_pixels(cls, stamp: float, pixels: Pixels, missed: int = 0) -> "Frame":
        return cls(stamp, Picture.of_pixels(pixels), missed)


class Source(Protocol):
    def read(self) -> Frame | None:
        """The newest frame, or None after about READ_TIMEOUT_S without one. An error means it is lost."""

    def close(self) -> None: ...


def _brightest(levels: NDArray[np.float32 | np.int32]) -> float:
    """Leaves out one pixel in ten thousand, which may be hot."""
    rank = levels.size - 1 - levels.size // 10_000
    return float(np.partition(levels, rank, axis=None)[rank])


def eight_bits(pixels: NDArray[np.generic]) -> Pixels:
    """Cameras put 10, 12 or 16 bits in a 16-bit picture, so the brightest pixels set the scale."""
    if pixels.dtype.kind == "f":
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
        return np.asarray((values * (255 / max(_brightest(values), 1.0))).clip(0, 255).round(), np.uint8)
    levels = pixels.astype(np.int32).clip(0)
    return np.asarray((levels >> max(int(_brightest(levels)).bit_length() - 8, 0)).clip(0, 255), np.uint8)

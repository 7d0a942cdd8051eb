"""Chooses among the formats, sizes and rates that a device offers."""

from dataclasses import dataclass
from typing import IO

from linuxpy.video import device as v4l2
from linuxpy.video.device import BufferType, PixelFormat

from aprilcam.cameras import layouts
from aprilcam.cameras.health import CameraFault
from aprilcam.errors import listing
from aprilcam.model.documents.camera import CameraSettings

DEFAULT_FPS = 30.0
DEFAULT_MAX_PIXELS = 1920 * 1080
_SIZE_OF_ANY_SIZE_DEVICE = (1280, 720)

# In order of preference; None is JPEG. Planar formats start with a whole grey picture.
LAYOUTS: dict[int, layouts.PixelLayout | None] = {
    PixelFormat.MJPEG: None,
    PixelFormat.JPEG: None,
    PixelFormat.YUYV: layouts.YUYV,
    PixelFormat.UYVY: layouts.UYVY,
    PixelFormat.GREY: layouts.GRAY,
    PixelFormat.BGR24: layouts.BGR,
    PixelFormat.RGB24: layouts.RGB,
    PixelFormat.NV12: layouts.NV12,
    PixelFormat.NV21: layouts.NV21,
    PixelFormat.YUV420: layouts.GRAY,
    PixelFormat.YVU420: layouts.GRAY,
}


@dataclass(frozen=True)
class Mode:
    pixel_format: int
    width: int
    height: int
    fps: float  # 0 where the device does not say


def offered(file: IO[bytes], settings: CameraSettings) -> list[Mode]:
    formats = [entry.pixel_format for entry in v4l2.iter_read_formats(file, BufferType.VIDEO_CAPTURE)]
    any_size = (
        settings.frame_width or _SIZE_OF_ANY_SIZE_DEVICE[0],
        settings.frame_height or _SIZE_OF_ANY_SIZE_DEVICE[1],
    )
    modes = []
    for pixel_format in filter(LAYOUTS.__contains__, formats):
        sizes = [
            (size.info.width, size.info.height)
            for size in v4l2.iter_read_frame_sizes(file, pixel_format)
            if size.type == v4l2.FrameSizeType.DISCRETE
        ]
        for width, height in sizes or [any_size]:
            rates = v4l2.iter_read_frame_intervals(file, pixel_format, width, height)
            fastest = max(max(rate.min_fps, rate.max_fps) for rate in rates)
            modes.append(Mode(pixel_format, width, height, float(fastest)))
    if not modes:
        names = listing(map(v4l2.human_pixel_format, formats))
        raise CameraFault("failed", f"it offers no MJPG, YUV, RGB or grey format, only: {names}")
    return modes


def _name_of(mode: Mode) -> str:
    return str(v4l2.human_pixel_format(mode.pixel_format)).lower()


def best(modes: list[Mode], settings: CameraSettings) -> Mode:
    """The nearest to the size asked for, else the largest up to 1080p that keeps the frame rate."""
    modes = [mode for mode in modes if _name_of(mode) == settings.pixel_format] or modes

    def penalties(mode: Mode) -> tuple[float, ...]:
        asked = ((settings.frame_width, mode.width), (settings.frame_height, mode.height))
        size_gap = sum(abs(wanted - real) for wanted, real in asked if wanted)
        rate_gap = max(0.0, 0.8 * (settings.fps or DEFAULT_FPS) - mode.fps) if mode.fps else 0.0
        pixels = mode.width * mode.height
        excess = max(0, pixels - DEFAULT_MAX_PIXELS)
        return size_gap, rate_gap, excess, -pixels, list(LAYOUTS).index(mode.pixel_format)

    return min(modes, key=penalties)


def shortfall(real: Mode, settings: CameraSettings) -> str:
    """Empty if the device gave what was asked for."""
    width, height = settings.frame_width or real.width, settings.frame_height or real.height
    gaps = []
    if settings.pixel_format not in (None, _name_of(real)):
        gaps.append(f"{_name_of(real)}, not {settings.pixel_format}")
    if (width, height) != (real.width, real.height):
        gaps.append(f"{real.width}x{real.height}, not {width}x{height}")
    if settings.fps and real.fps and abs(real.fps / settings.fps - 1) > 0.02:
        gaps.append(f"{real.fps:.4g} frames a second, not {settings.fps:g}")
    return f"the camera gives {' and '.join(gaps)}" if gaps else ""

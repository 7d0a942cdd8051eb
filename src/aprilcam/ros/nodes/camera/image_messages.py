"""Other drivers' image messages as pictures."""

from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage

from aprilcam.cameras import jpeg, layouts
from aprilcam.cameras.files import check_size
from aprilcam.cameras.frames import Picture, eight_bits
from aprilcam.cameras.health import CameraFault
from aprilcam.errors import UnreadableSource, listing

_IN_PLACE = {
    "mono8": layouts.GRAY,
    "8UC1": layouts.GRAY,
    "bgr8": layouts.BGR,
    "8UC3": layouts.BGR,
    "rgb8": layouts.RGB,
    "bgra8": layouts.BGRA,
    "rgba8": layouts.RGBA,
    "yuv422_yuy2": layouts.YUYV,
    "yuyv": layouts.YUYV,
    "yuv422": layouts.UYVY,
    "uyvy": layouts.UYVY,
    "nv12": layouts.NV12,
    "nv21": layouts.NV21,
    "nv24": layouts.GRAY,  # it starts with a whole grey picture
}


def picture_of(message: Any) -> Picture:
    if isinstance(message, CompressedImage):
        data = message.data.tobytes()
        if data.startswith(jpeg.START):
            return Picture.of_jpeg(data)
        from aprilcam.cameras.pictures import picture_of_bytes

        return picture_of_bytes(data, f"an image in the format {message.format!r:.60}")
    if layout := _IN_PLACE.get(message.encoding):
        return layouts.picture_in(message.data, layout, message.width, message.height, message.step)
    return _through_cv_bridge(message)


def _through_cv_bridge(message: Any) -> Picture:
    check_size(message.width, message.height)
    try:
        from cv_bridge import CvBridge, CvBridgeError
    except ImportError:
        raise CameraFault(
            "failed",
            f"{message.encoding!r:.40} images need cv_bridge, from a ROS 2 distribution; "
            f"without it these are read: {listing(_IN_PLACE)}",
        ) from None
    try:
        # cv_bridge would scale 16 bits by 1/256, which leaves a 10-bit camera's picture black.
        wanted = "passthrough" if message.encoding in ("mono16", "16UC1") else "bgr8"
        pixels = CvBridge().imgmsg_to_cv2(message, wanted)
    except (CvBridgeError, RuntimeError, TypeError, ValueError) as error:
        raise UnreadableSource(f"cv_bridge cannot read a {message.encoding!r:.40} image: {error}") from error
    return Picture.of_pixels(pixels if pixels.dtype == np.uint8 else eight_bits(pixels))

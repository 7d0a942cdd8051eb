"""Where the live source hangs its cameras."""

import math

import numpy as np

from aprilcam.model.documents import Playfield
from aprilcam.sim.camera import SimCamera, camera_over
from aprilcam.sim.documents import CAMERA_HEIGHT_CM

_OVERLAP = 0.25  # of a camera's own part of the field, on each side
_LEAST_MARKERS = 6
_INWARD_TILT_RAD = 0.15

DEFAULT_CAMERA = SimCamera(
    focal_px=1090,
    position=(1.5, -4.0, CAMERA_HEIGHT_CM),
    tilt_rad=0.035,
    tilt_toward_rad=1.9,
    roll_rad=0.008,
    k1=-0.08,
    k2=0.015,
    centre_offset_px=(3.0, -2.0),
)


def camera_for(field: Playfield, height_cm: float) -> SimCamera:
    markers = field.markers.values()
    return camera_over(
        max([field.width_cm, *(2 * abs(marker.x) for marker in markers)]),
        max([field.height_cm, *(2 * abs(marker.y) for marker in markers)]),
        camera_height_cm=height_cm,
        tilt_rad=DEFAULT_CAMERA.tilt_rad,
        tilt_toward_rad=DEFAULT_CAMERA.tilt_toward_rad,
        k1=DEFAULT_CAMERA.k1,
        k2=DEFAULT_CAMERA.k2,
        border_cm=_border_cm(field),
    )


def sharing_camera(field: Playfield, height_cm: float, index: int, count: int) -> SimCamera:
    """Sees its part of the field, some of its neighbours', the nearest markers and every required one."""
    size = np.array([field.width_cm, field.height_cm])
    rows = min(
        (rows for rows in range(1, count + 1) if count % rows == 0),
        key=lambda rows: float(np.max(size / (count // rows, rows))),
    )
    part = size / (count // rows, rows)
    middle = part * (np.array(divmod(index, rows)) + 0.5) - size / 2
    corners = np.clip(middle + np.outer([-1, 1], part) * (0.5 + _OVERLAP), -size / 2, size / 2)
    markers = sorted(field.markers.values(), key=lambda marker: math.dist((marker.x, marker.y), middle))
    needed = [(it.x, it.y) for rank, it in enumerate(markers) if rank < _LEAST_MARKERS or it.required]
    places = np.array([*corners, *needed])
    (width, height), (x, y) = np.ptp(places, axis=0).tolist(), (places.min(axis=0) + places.max(axis=0)) / 2
    return camera_over(
        width,
        height,
        centre=(float(x), float(y)),
        camera_height_cm=height_cm,
        tilt_rad=_INWARD_TILT_RAD,
        tilt_toward_rad=math.atan2(-middle[1], -middle[0]),
        roll_rad=math.pi / 2 if height > width else 0.0,
        k1=DEFAULT_CAMERA.k1,
        k2=DEFAULT_CAMERA.k2,
        border_cm=_border_cm(field),
    )


def _border_cm(field: Playfield) -> float:
    return max([4.0, *(marker.size_cm or 0 for marker in field.markers.values())]) + 0.03 * field.width_cm

"""The part of a picture that is drawn once: the table, what lies flat on it, and the light."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.sim import kernels
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.kernels import Singles
from aprilcam.sim.lighting import floor_light
from aprilcam.sim.plates import ORIGIN, Plate, Stack, tag_plates
from aprilcam.sim.space import FreePose
from aprilcam.sim.table import table_picture
from aprilcam.sim.things import SimTag
from aprilcam.sim.world import World

_DOT_CM = 3.0
_UNNOTICED_PX = 0.05
_STILL = kernels.Timing(0.0, 0.0, 0.0, 0.0, 1)

Window = tuple[slice, slice]


@lru_cache(maxsize=8)
def optics(camera: SimCamera) -> tuple[kernels.Lens, Floats]:
    """The lens, and the cone of each tile."""
    ideal, distorted = camera.lens_curve
    x, y = camera.centre_px.tolist()
    widest = (math.hypot(x, y) + math.hypot(camera.width, camera.height)) / camera.focal_px
    radii = np.linspace(1e-9, widest, 20_000)
    lens = kernels.Lens(float(camera.focal_px), x, y, widest, np.interp(radii, distorted, ideal) / radii)
    return lens, kernels.tile_cones(camera.width, camera.height, lens)


def blur_reach_px(imaging: Imaging) -> int:
    return math.ceil(3.5 * imaging.blur_px)


def _stored(picture: Singles) -> NDArray[np.uint16]:
    return (picture * np.float32(kernels.LEVEL) + np.float32(0.5)).astype(np.uint16)


class Backdrop:
    def __init__(
        self,
        world: World,
        markers: Sequence[SimTag],
        camera: SimCamera,
        imaging: Imaging,
        texture: NDArray[np.uint8],
    ) -> None:
        self._camera, self._imaging = camera, imaging
        self._whole = slice(0, camera.height), slice(0, camera.width)
        self._warp = np.eye(2, 3)  # from a pixel of the present picture to one of the picture as drawn
        self._warped = False
        lens, tiles = optics(camera)
        eye = np.array(camera.position, float)
        floor_cm = kernels.floor_points(camera.width, camera.height, lens, camera.rotation, eye)
        canvas = table_picture(floor_cm, world.size_cm, texture, imaging)
        self._light = floor_light(floor_cm, world.size_cm, imaging, world.seed)

        things: list[tuple[FreePose, list[Plate]]] = []
        for box in world.playfield.rectangles:
            things.append(
                (FreePose(box.x, box.y), [Plate(ORIGIN, box.width_cm, box.height_cm, box.color or "grey")])
            )
        for dot in world.playfield.dots:
            size = dot.diameter_cm or _DOT_CM
            things.append(
                (FreePose(dot.x, dot.y), [Plate(ORIGIN, size, size, dot.color or "grey", feather_px=1)])
            )
        things += [(marker.pose, list(tag_plates(marker, ORIGIN))) for marker in markers]
        frames = world.resting(pose for pose, _ in things)
        sighted, _ = Stack([plates for _, plates in things], imaging).sighted(np.stack([frames] * 2), camera)
        kernels.paint(canvas, (0, 0), lens, tiles, _STILL, *sighted)
        self._sharp = _stored(canvas)
        self._drawn = self.developed = self.develop(canvas, self._whole)

    def follow(self, camera: SimCamera) -> None:
        """Shifts the picture for a camera that has zoomed or turned a little. This is close, not exact."""
        drawn = self._camera
        if camera == drawn and not self._warped:
            return
        grid = np.mgrid[-1:2, -1:2].reshape(2, -1).T * (drawn.width, drawn.height) * 0.35 / drawn.focal_px
        points = np.column_stack([grid, np.ones(len(grid))]) @ drawn.rotation + drawn.position
        now = np.column_stack([camera.project(points), np.ones(len(grid))])
        warp = np.linalg.lstsq(now, drawn.project(points), rcond=None)[0].T
        if np.abs(now @ (warp - self._warp).T).max() > _UNNOTICED_PX:
            self._warp, self._warped = warp, True
            self.developed = self._part(self._drawn, self._whole)

    def bare(self, window: Window) -> Singles:
        """A canvas to paint on, before light and blur."""
        return np.asarray(self._part(self._sharp, window) * np.float32(1 / kernels.LEVEL), np.float32)

    def develop(self, canvas: Singles, window: Window) -> NDArray[np.uint16]:
        look, picture = self._imaging, canvas
        if self._light is not None:
            picture = picture * self._part(self._light, window)[..., None]
        if look.blur_px > 0:
            size = 2 * blur_reach_px(look) + 1
            picture = np.asarray(cv2.GaussianBlur(picture, (size, size), look.blur_px), np.float32)
        ramp = np.linspace(1, look.gradient, self._camera.width, dtype=np.float32) / max(look.gradient, 1)
        lit = picture.reshape(len(canvas), -1) * ramp[window[1]].repeat(canvas.shape[2])
        if look.gamma != 1:
            lit = 255 * (lit / 255) ** np.float32(1 / look.gamma)
        return _stored(lit).reshape(canvas.shape)

    def _part(self, picture: NDArray[Any], window: Window) -> NDArray[Any]:
        if not self._warped:
            return picture[window]
        rows, columns = window
        warp = np.column_stack([self._warp[:, :2], self._warp @ (columns.start, rows.start, 1)])
        size = columns.stop - columns.start, rows.stop - rows.start
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        part = cv2.warpAffine(picture, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return part.reshape(size[1], size[0], *picture.shape[2:])

"""Pictures of a world. What stands still is drawn once; each frame redraws only the patches that move."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.sim import kernels
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.kernels import Singles
from aprilcam.sim.plates import Plate, Stack, occluder_plates, robot_plates, tag_plates
from aprilcam.sim.table import table_picture, wood
from aprilcam.sim.things import Pose
from aprilcam.sim.world import World

_SMEAR_PER_INSTANT_PX = 0.5
_MOST_INSTANTS = 64
_NOISE_STEPS = 24  # of the stored noise in one standard deviation
_DOT_CM = 3.0

Window = tuple[slice, slice]


@dataclass(frozen=True)
class _Backdrop:
    slopes: Singles
    sharp: NDArray[np.uint16]
    developed: NDArray[np.uint16]
    noise: NDArray[np.int8]


def _slopes(camera: SimCamera) -> Singles:
    ideal, distorted = camera.lens_curve
    widest = (math.hypot(*camera.centre_px) + math.hypot(camera.width, camera.height)) / camera.focal_px
    radii = np.linspace(1e-9, widest, 20_000)
    factors = np.interp(radii, distorted, ideal) / radii
    size = camera.width, camera.height
    return np.asarray(kernels.ray_slopes(*size, camera.matrix, camera.rotation, factors, widest))


def _stored(picture: Singles) -> NDArray[np.uint16]:
    return (picture * np.float32(kernels.LEVEL) + np.float32(0.5)).astype(np.uint16)


class Renderer:
    """Pictures show the world's present moment, which is the middle of the exposure.

    `camera` and `imaging` may be replaced, and the world's markers and occluders edited, between frames.
    """

    def __init__(
        self,
        world: World,
        camera: SimCamera,
        imaging: Imaging = Imaging(),  # noqa: B008 (frozen)
        *,
        seed: int = 0,
        photo: NDArray[np.uint8] | None = None,
    ) -> None:
        self.world = world
        self.camera = camera
        self.imaging = imaging
        self._rng = np.random.default_rng(seed)
        self._texture = wood(np.random.default_rng(world.seed)) if photo is None else photo
        self._backdrop: tuple[object, _Backdrop] | None = None
        self._movers: tuple[object, Stack] | None = None

    def image(self) -> NDArray[np.uint8]:
        """BGR or grey, as the sensor gives it."""
        backdrop, movers = self._current_backdrop(), self._current_movers()
        picture = self._exposed(backdrop.developed, backdrop.noise)
        instants, reaches = movers.placed(self._poses_over_exposure())
        for inner, outer in self._patches(backdrop.slopes, reaches):
            canvas = backdrop.sharp[outer] * np.float32(1 / kernels.LEVEL)
            top, left = outer[0].start, outer[1].start
            kernels.paint(canvas, backdrop.slopes, self._eye, instants, reaches, movers.patterns, (top, left))
            patch = self._exposed(self._developed(canvas, outer[1]), backdrop.noise)
            rows, columns = inner
            picture[inner] = patch[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
        return picture if self.imaging.colour else picture[..., 0]

    def jpeg(self) -> bytes:
        quality = (cv2.IMWRITE_JPEG_QUALITY, self.imaging.jpeg_quality)
        return cv2.imencode(".jpg", self.image(), quality)[1].tobytes()

    def gray(self) -> NDArray[np.uint8]:
        """What a tracker is given: the JPEG, decoded to grey."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg(), np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)

    @property
    def _eye(self) -> Floats:
        return np.array(self.camera.position, float)

    @property
    def _blur_reach_px(self) -> int:
        return math.ceil(3.5 * self.imaging.blur_px)

    def _current_backdrop(self) -> _Backdrop:
        look = self.imaging
        key = (self.camera, look.colour, look.blur_px, look.gradient, look.gamma, tuple(self.world.markers))
        if self._backdrop is None or self._backdrop[0] != key:
            self._backdrop = key, self._draw_backdrop()
        return self._backdrop[1]

    def _current_movers(self) -> Stack:
        key = (self.imaging.colour, self.imaging.gamma, tuple(self.world.occluders))
        if self._movers is None or self._movers[0] != key:
            bodies = [*map(robot_plates, self.world.robots), *map(occluder_plates, self.world.occluders)]
            self._movers = key, Stack([list(plates) for plates in bodies], self.imaging)
        return self._movers[1]

    def _fixed_plates(self) -> Iterator[Plate]:
        playfield = self.world.playfield
        for box in playfield.rectangles:
            yield Plate(Pose(box.x, box.y), 0, box.width_cm, box.height_cm, box.color or "grey")
        for dot in playfield.dots:
            diameter = dot.diameter_cm or _DOT_CM
            yield Plate(Pose(dot.x, dot.y), 0, diameter, diameter, dot.color or "grey", feather_px=1)
        for marker in self.world.markers:
            yield from tag_plates(marker)

    def _draw_backdrop(self) -> _Backdrop:
        slopes, eye = _slopes(self.camera), self._eye
        half_drop = eye[2] / 2
        to_floor = np.array([[half_drop, 0, eye[0]], [0, half_drop, eye[1]]])
        floor_cm = np.asarray(cv2.transform(slopes[:-1, :-1] + slopes[1:, 1:], to_floor), np.float32)
        canvas = table_picture(floor_cm, self.world.size_cm, self._texture, self.imaging)
        fixed = Stack([list(self._fixed_plates())], self.imaging)
        kernels.paint(canvas, slopes, eye, *fixed.placed(np.zeros((1, 1, 3))), fixed.patterns, (0, 0))

        # Twice a picture's worth, read from a random place each time, stands in for fresh noise. The channels
        # share it, so that the grey picture has the stated amount.
        draws = self._rng.standard_normal(2 * self.camera.width * self.camera.height, np.float32)
        noise = np.clip(np.rint(draws * _NOISE_STEPS), -127, 127).astype(np.int8).repeat(canvas.shape[2])
        return _Backdrop(slopes, _stored(canvas), self._developed(canvas, slice(None)), noise)

    def _poses_over_exposure(self) -> Floats:
        exposure_s = self.imaging.exposure_s
        first, last = self.world.poses(-exposure_s / 2), self.world.poses(exposure_s / 2)
        bodies = [robot.radius_cm for robot in self.world.robots] + [0.0] * len(self.world.occluders)
        turned = np.abs(np.angle(np.exp(1j * (last[:, 2] - first[:, 2]))))
        smear_cm = np.nanmax(np.hypot(*(last - first)[:, :2].T) + turned * bodies, initial=0.0)
        smear_px = smear_cm * self.camera.focal_px / self.camera.position[2]
        count = min(max(math.ceil(smear_px / _SMEAR_PER_INSTANT_PX), 1), _MOST_INSTANTS)
        return np.stack(
            [self.world.poses(exposure_s * ((index + 0.5) / count - 0.5)) for index in range(count)]
        )

    def _patches(self, slopes: Singles, reaches: Floats) -> Iterator[tuple[Window, Window]]:
        """Each window that movers change, and the same with the border that its blur reads."""
        border = self._blur_reach_px
        touched = kernels.touched_tiles(slopes, self._eye, reaches, float(border))

        def span(first_tile: int, tiles: int, spare: int, limit: int) -> slice:
            start = first_tile * kernels.TILE
            return slice(max(start - spare, 0), min(start + tiles * kernels.TILE + spare, limit))

        height, width = self.camera.height, self.camera.width
        for x, y, columns, rows, _ in cv2.connectedComponentsWithStats(touched)[2][1:].tolist():
            inner = span(y, rows, 0, height), span(x, columns, 0, width)
            yield inner, (span(y, rows, border, height), span(x, columns, border, width))

    def _developed(self, sharp: Singles, columns: slice) -> NDArray[np.uint16]:
        look, picture = self.imaging, sharp
        if look.blur_px > 0:
            size = 2 * self._blur_reach_px + 1
            picture = np.asarray(cv2.GaussianBlur(sharp, (size, size), look.blur_px), np.float32)
        ramp = np.linspace(1, look.gradient, self.camera.width, dtype=np.float32) / max(look.gradient, 1)
        lit = picture.reshape(len(sharp), -1) * ramp[columns].repeat(sharp.shape[2])
        if look.gamma != 1:
            lit = 255 * (lit / 255) ** np.float32(1 / look.gamma)
        return _stored(lit).reshape(sharp.shape)

    def _exposed(self, levels: NDArray[np.uint16], noise: NDArray[np.int8]) -> NDArray[np.uint8]:
        channels = levels.shape[2]
        start = channels * int(self._rng.integers((len(noise) - levels.size) // channels))
        gain = self.imaging.light ** (1 / self.imaging.gamma)
        flat = kernels.expose(levels.ravel(), gain, noise[start:], self.imaging.noise / _NOISE_STEPS)
        return np.reshape(flat, levels.shape)

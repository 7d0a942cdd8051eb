"""Pictures of a world. What stands still is drawn once; each frame redraws only the patches that move."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.sim import kernels
from aprilcam.sim.backdrop import Backdrop, Window, blur_reach_px, optics
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.plates import ORIGIN, Stack, occluder_plates, ramp_plates, robot_plates, tag_plates
from aprilcam.sim.table import wood
from aprilcam.sim.things import SimTag
from aprilcam.sim.world import World, knots

_SMEAR_PER_INSTANT_PX = 0.5
_MOST_INSTANTS = 64
_NOISE_STEPS = 24  # of the stored noise in one standard deviation
_SHARPENING_PX = 1.2


class Renderer:
    """Pictures show the world's present moment, which is the middle of the middle row's exposure.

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
        self._backdrop: tuple[object, Backdrop] | None = None
        self._movers: tuple[object, Stack, Floats] | None = None
        self._noise = np.zeros(0, np.int8)

    def image(self) -> NDArray[np.uint8]:
        """BGR or grey, as the sensor gives it."""
        look, camera = self.imaging, self.camera.at(self.world.time_s)
        backdrop, (movers, fixed) = self._current_backdrop(), self._current_movers()
        backdrop.follow(camera)
        gains = self._gains()
        picture = self._exposed(backdrop.developed, gains, (slice(None), slice(None)))

        times = knots(-camera.delay_s, camera.readout_s + look.exposure_s)
        frames = np.concatenate(
            [np.broadcast_to(fixed, (len(times), *fixed.shape)), self.world.frames(times)], 1
        )
        sighted, px_per_knot = movers.sighted(frames, camera)
        timing = self._timing(times, px_per_knot)
        lens, tiles = optics(camera)
        for inner, outer in self._patches(tiles, sighted.cones):
            canvas = backdrop.bare(outer)
            top, left = outer[0].start, outer[1].start
            kernels.paint(canvas, (top, left), lens, tiles, timing, *sighted)
            patch = self._exposed(backdrop.develop(canvas, outer), gains, outer)
            rows, columns = inner
            picture[inner] = patch[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
        if not look.colour:
            picture = picture[..., 0]
        if look.sharpening:
            soft = cv2.GaussianBlur(picture, (7, 7), _SHARPENING_PX)
            return np.asarray(
                cv2.addWeighted(picture, 1 + look.sharpening, soft, -look.sharpening, 0), np.uint8
            )
        return picture

    def jpeg(self) -> bytes:
        quality = (cv2.IMWRITE_JPEG_QUALITY, self.imaging.jpeg_quality)
        return cv2.imencode(".jpg", self.image(), quality)[1].tobytes()

    def gray(self) -> NDArray[np.uint8]:
        """What a tracker is given: the JPEG, decoded to grey."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg(), np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)

    def _markers(self, in_backdrop: bool) -> tuple[SimTag, ...]:
        """A raised marker may hide a robot, and an unsteady camera sees every marker move."""
        steady = self.camera.steady
        return tuple(it for it in self.world.markers if (steady and it.z == 0) == in_backdrop)

    def _current_backdrop(self) -> Backdrop:
        look, markers = self.imaging, self._markers(in_backdrop=True)
        camera = replace(self.camera, breathing=0.0, drift_rad=0.0)
        light = (look.gradient, look.stripes, look.stripe_period_cm, look.shadows)
        key = (camera, look.colour, look.blur_px, look.gamma, light, markers, self.world.ground)
        if self._backdrop is None or self._backdrop[0] != key:
            self._backdrop = key, Backdrop(self.world, markers, camera, look, self._texture)
            # Twice a picture's worth, read from a random place each time, stands in for fresh noise. The
            # channels share it, so that the grey picture has the stated amount.
            draws = self._rng.standard_normal(2 * camera.width * camera.height, np.float32)
            noise = np.clip(np.rint(draws * _NOISE_STEPS), -127, 127).astype(np.int8)
            self._noise = noise.repeat(3 if look.colour else 1)
        return self._backdrop[1]

    def _current_movers(self) -> tuple[Stack, Floats]:
        """What is drawn in every frame, and the frames of the fixed things that come first in it."""
        world, markers = self.world, self._markers(in_backdrop=False)
        key = (self.imaging.colour, self.imaging.gamma, tuple(world.occluders), markers, world.ground)
        if self._movers is None or self._movers[0] != key:
            ramps = world.ground.ramps
            bodies = [*map(ramp_plates, ramps), *(tag_plates(marker, ORIGIN) for marker in markers)]
            bodies += [*map(robot_plates, world.robots), *map(occluder_plates, world.occluders)]
            fixed = [np.tile(np.eye(4), (len(ramps), 1, 1)), world.resting(it.pose for it in markers)]
            self._movers = key, Stack(bodies, self.imaging), np.concatenate(fixed)
        return self._movers[1:]

    def _timing(self, times: Floats, px_per_knot: float) -> kernels.Timing:
        knot_s = float(times[1] - times[0])
        exposure = self.imaging.exposure_s / knot_s
        instants = min(max(math.ceil(exposure * px_per_knot / _SMEAR_PER_INSTANT_PX), 1), _MOST_INSTANTS)
        first = float(self.camera.exposure_offsets((-0.5, -0.5)) - times[0]) / knot_s
        per_column, per_row = (self.camera.seconds_per_px / knot_s).tolist()
        return kernels.Timing(first, per_column, per_row, exposure, instants)

    def _patches(self, tiles: Floats, cones: Floats) -> Iterator[tuple[Window, Window]]:
        """Each window that movers change, and the same with the border that its blur reads."""
        border = blur_reach_px(self.imaging)
        touched = kernels.touched_tiles(tiles, cones, float(border))

        def span(first_tile: int, tiles: int, spare: int, limit: int) -> slice:
            start = first_tile * kernels.TILE
            return slice(max(start - spare, 0), min(start + tiles * kernels.TILE + spare, limit))

        height, width = self.camera.height, self.camera.width
        for x, y, columns, rows, _ in cv2.connectedComponentsWithStats(touched)[2][1:].tolist():
            inner = span(y, rows, 0, height), span(x, columns, 0, width)
            yield inner, (span(y, rows, border, height), span(x, columns, border, width))

    def _gains(self) -> tuple[Floats, Floats]:
        """Of each row, and of each column."""
        camera, look, now_s = self.camera, self.imaging, self.world.time_s
        lights = [np.ones(camera.width), np.ones(camera.height)]
        if look.flicker:
            axis = int(camera.readout_direction in ("down", "up"))
            from_middle = np.arange(len(lights[axis])) - (len(lights[axis]) - 1) / 2
            lights[axis] = look.ripple(now_s - camera.delay_s + from_middle * camera.seconds_per_px[axis])
        return (look.light_at(now_s) * lights[1]) ** (1 / look.gamma), lights[0] ** (1 / look.gamma)

    def _exposed(
        self, levels: NDArray[np.uint16], gains: tuple[Floats, Floats], window: Window
    ) -> NDArray[np.uint8]:
        channels = levels.shape[2]
        start = channels * int(self._rng.integers((len(self._noise) - levels.size) // channels))
        flat = kernels.expose(
            levels.reshape(len(levels), -1),
            gains[0][window[0]].astype(np.float32),
            gains[1][window[1]].astype(np.float32).repeat(channels),
            self._noise[start:],
            self.imaging.noise / _NOISE_STEPS,
        )
        return np.reshape(flat, levels.shape)

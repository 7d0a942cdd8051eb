"""The simulator's camera. It shares nothing with aprilcam.geometry, so that it can judge that code."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Direction = Literal["down", "up", "right", "left"]

_STRAIGHT_DOWN = np.diag([1.0, -1.0, -1.0])
_WIDEST_SLOPE = 3.0  # about 72 degrees off the axis
_READ_TOWARD = {"down": (0, 1), "up": (0, -1), "right": (1, 0), "left": (-1, 0)}
_BREATH_S = 1.0
_BREATH_EVERY_S = 5.0
_DRIFT_PERIODS_S = (20.0, 60.0)


def _turn(axis: ArrayLike, angle: float) -> Floats:
    cross = np.cross(np.eye(3), np.asarray(axis, float))
    turn: Floats = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return turn


@lru_cache(maxsize=8)
def _lens_curve(k1: float, k2: float) -> tuple[Floats, Floats]:
    ideal = np.linspace(0, _WIDEST_SLOPE, 30_001)
    distorted = ideal * (1 + ideal**2 * (k1 + k2 * ideal**2))
    folds = np.flatnonzero(np.diff(distorted) <= 0)
    end = folds[0] if len(folds) else len(ideal)
    return ideal[:end], distorted[:end]


@dataclass(frozen=True)
class SimCamera:
    width: int = 1280
    height: int = 800
    focal_px: float = 1080.0
    position: tuple[float, float, float] = (0.0, 0.0, 127.0)
    tilt_rad: float = 0.0
    tilt_toward_rad: float = 0.0  # the compass direction that the axis leans to
    roll_rad: float = 0.0  # 0 has north up in the picture
    k1: float = 0.0
    k2: float = 0.0
    centre_offset_px: tuple[float, float] = (0.0, 0.0)
    readout_s: float = 0.0  # from one edge of the picture to the other; 0 is a global shutter
    readout_direction: Direction = "down"
    delay_s: float = 0.0  # a frame stamped t shows the world at t - delay_s
    breathing: float = 0.0  # the share by which autofocus swells the picture, for 1 s in every 5
    drift_rad: float = 0.0  # how far the camera slowly sways about each axis
    seed: int = 0  # of breathing and drift

    @property
    def steady(self) -> bool:
        return not (self.breathing or self.drift_rad)

    def at(self, time_s: float) -> SimCamera:
        """The steady camera that takes the frame with this stamp."""
        if self.steady:
            return self
        rng = np.random.default_rng(self.seed)
        first_breath_s = rng.uniform(1, _BREATH_EVERY_S - _BREATH_S)
        breath = min((time_s - first_breath_s) % _BREATH_EVERY_S / _BREATH_S, 1)
        periods_s = rng.uniform(*_DRIFT_PERIODS_S, 3) * rng.choice([-1, 1], 3)
        east, north, roll = (self.drift_rad * np.sin(math.tau * time_s / periods_s)).tolist()
        east += self.tilt_rad * math.cos(self.tilt_toward_rad)
        north += self.tilt_rad * math.sin(self.tilt_toward_rad)
        return replace(
            self,
            focal_px=self.focal_px * (1 + self.breathing * math.sin(math.pi * breath) ** 2),
            tilt_rad=math.hypot(east, north),
            tilt_toward_rad=math.atan2(north, east),
            roll_rad=self.roll_rad + roll,
            breathing=0.0,
            drift_rad=0.0,
        )

    @cached_property
    def seconds_per_px(self) -> Floats:
        """How much later a pixel is exposed for each step right, and down."""
        toward = np.array(_READ_TOWARD[self.readout_direction], float)
        return np.asarray(self.readout_s * toward / (self.width, self.height))

    def exposure_offsets(self, pixels: ArrayLike) -> Floats:
        """For pixels (..., 2), the middle of their exposure in seconds after the frame's stamp."""
        from_middle = np.asarray(pixels, float) - ((self.width - 1) / 2, (self.height - 1) / 2)
        return np.asarray(from_middle @ self.seconds_per_px - self.delay_s)

    @cached_property
    def centre_px(self) -> Floats:
        x, y = self.centre_offset_px
        return np.array([(self.width - 1) / 2 + x, (self.height - 1) / 2 + y])

    @cached_property
    def matrix(self) -> Floats:
        x, y = self.centre_px
        return np.array([[self.focal_px, 0, x], [0, self.focal_px, y], [0, 0, 1]])

    @cached_property
    def rotation(self) -> Floats:
        """From the world to the optical frame (x right, y down, z ahead)."""
        hinge = (math.sin(self.tilt_toward_rad), -math.cos(self.tilt_toward_rad), 0)
        return _turn((0, 0, 1), self.roll_rad) @ _STRAIGHT_DOWN @ _turn(hinge, self.tilt_rad).T

    @property
    def lens_curve(self) -> tuple[Floats, Floats]:
        """Ideal against distorted radius, up to where the polynomial folds back on itself."""
        return _lens_curve(self.k1, self.k2)

    def project(self, points: ArrayLike) -> Floats:
        """World centimetres (..., 3) to pixels (..., 2); NaN for what no ray of the lens reaches."""
        optical = (np.asarray(points, float) - self.position) @ self.rotation.T
        depth = optical[..., 2:]
        ideal = optical[..., :2] / np.where(depth > 0, depth, np.nan)
        radius_squared = np.sum(ideal**2, axis=-1, keepdims=True)
        pixels = self.centre_px + self.focal_px * ideal * (
            1 + radius_squared * (self.k1 + self.k2 * radius_squared)
        )
        return np.where(radius_squared <= self.lens_curve[0][-1] ** 2, pixels, np.nan)

    def holds(self, pixels: Floats) -> NDArray[np.bool_]:
        inside = (pixels >= -0.5) & (pixels <= (self.width - 0.5, self.height - 0.5))
        return np.asarray(inside.all(axis=-1))

    def bumped(
        self, shift_cm: tuple[float, float, float] = (0, 0, 0), tilt_rad: float = 0, roll_rad: float = 0
    ) -> SimCamera:
        x, y, z = np.add(self.position, shift_cm).tolist()
        return replace(
            self, position=(x, y, z), tilt_rad=self.tilt_rad + tilt_rad, roll_rad=self.roll_rad + roll_rad
        )


def camera_looking_at(
    target: tuple[float, float, float],
    position: tuple[float, float, float],
    *,
    focal_px: float = 1080.0,
    size: tuple[int, int] = (1280, 800),
    k1: float = 0,
    k2: float = 0,
) -> SimCamera:
    """Upright, as on a tripod at the side of the room."""
    east, north, up = np.subtract(target, position).tolist()
    tilt, toward = math.atan2(math.hypot(east, north), -up), math.atan2(north, east)
    return SimCamera(*size, focal_px, position, tilt, toward, toward - math.pi / 2, k1, k2)


def _zoomed_to(camera: SimCamera, centre: tuple[float, float], half_x: float, half_y: float) -> SimCamera:
    grid = np.linspace(-1, 1, 9)
    area = np.array([(centre[0] + u * half_x, centre[1] + v * half_y, 0) for u in grid for v in grid])
    reach = np.nanmax(np.abs(camera.project(area) - camera.centre_px), axis=0)
    room = np.array([camera.width, camera.height]) / 2 - np.abs(camera.centre_offset_px)
    return replace(camera, focal_px=float(camera.focal_px * np.min(room / reach)))


def camera_over(
    width_cm: float,
    height_cm: float,
    *,
    centre: tuple[float, float] = (0, 0),
    camera_height_cm: float = 127,
    size: tuple[int, int] = (1280, 800),
    tilt_rad: float = 0,
    tilt_toward_rad: float = 0,
    roll_rad: float = 0,
    k1: float = 0,
    k2: float = 0,
    border_cm: float = 6,
    centre_offset_px: tuple[float, float] = (0, 0),
) -> SimCamera:
    """Aimed at the area's centre and zoomed so that the area and its border just fit."""
    back = camera_height_cm * math.tan(tilt_rad)
    position = (
        centre[0] - back * math.cos(tilt_toward_rad),
        centre[1] - back * math.sin(tilt_toward_rad),
        camera_height_cm,
    )
    camera = SimCamera(*size, 1000, position, tilt_rad, tilt_toward_rad, roll_rad, k1, k2, centre_offset_px)
    return _zoomed_to(camera, centre, width_cm / 2 + border_cm, height_cm / 2 + border_cm)


def random_camera(
    rng: np.random.Generator,
    width_cm: float = 120,
    height_cm: float = 80,
    *,
    centre: tuple[float, float] = (0, 0),
    size: tuple[int, int] = (1280, 800),
    max_tilt_rad: float = math.radians(30),
    min_k1: float = -0.3,
) -> SimCamera:
    """A plausible webcam, hung by hand so that it sees the whole area."""
    span = max(width_cm, 1.5 * height_cm)
    k1 = rng.uniform(min_k1, 0.03)
    return camera_over(
        width_cm,
        height_cm,
        centre=(centre[0] + span * rng.uniform(-0.02, 0.02), centre[1] + span * rng.uniform(-0.02, 0.02)),
        camera_height_cm=span * rng.uniform(0.8, 1.6),
        size=size,
        tilt_rad=rng.uniform(0, max_tilt_rad),
        tilt_toward_rad=rng.uniform(-math.pi, math.pi),
        roll_rad=rng.uniform(-0.08, 0.08),
        k1=k1,
        k2=k1**2 * rng.uniform(0.5, 1.2),  # as in real lenses, enough that the picture never folds
        border_cm=4 + span * rng.uniform(0.04, 0.09),
        centre_offset_px=(size[0] * rng.normal(0, 0.006), size[0] * rng.normal(0, 0.006)),
    )

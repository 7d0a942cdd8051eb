"""Everything is drawn as flat plates: rectangles, ovals and tag patterns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from aprilcam.model.artwork import tag_cells
from aprilcam.sim import kernels
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.ground import Ramp
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.space import FreePose, frames_of
from aprilcam.sim.things import Occluder, SimRobot, SimTag

PAPER = "#e6e6e6"
INK = "#161616"
ORIGIN = FreePose(0, 0)
_DRONE_PAPER_CM = 0.05  # above its deck, which hides it from below


@dataclass(frozen=True)
class Plate:
    """Placed relative to whatever carries it."""

    pose: FreePose
    length_cm: float
    width_cm: float
    colour: str
    feather_px: float = 0.0  # above 0 the plate is an oval with an edge this wide
    opacity: float = 1.0
    ink: NDArray[np.bool_] | None = None  # printed on the upper face only
    hides: bool = False  # whether `true_tags` counts what it covers; trim does not


@cache
def bgr(colour: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, ImageColor.getrgb(colour)[2::-1]))
    except ValueError:
        return bgr("grey")  # a playfield may call a colour anything


def tag_plates(tag: SimTag, pose: FreePose) -> Iterator[Plate]:
    ink = tag_cells(tag.family, tag.number, tag.dictionary) == 0
    paper_cm = tag.size_cm * (1 + 2 * tag.margin_cells / len(ink))
    yield Plate(pose, paper_cm, paper_cm, PAPER, hides=True)
    yield Plate(pose, tag.size_cm, tag.size_cm, INK, ink=ink)


def cube_faces(half_cm: float) -> list[FreePose]:
    """Top, front, left, back, right and bottom, each with z outward."""
    sides = [
        FreePose(half_cm * math.cos(yaw), half_cm * math.sin(yaw), 0, 0, math.pi / 2, yaw)
        for yaw in (0, math.pi / 2, math.pi, -math.pi / 2)
    ]
    return [FreePose(0, 0, half_cm), *sides, FreePose(0, 0, -half_cm, math.pi)]


def robot_plates(robot: SimRobot) -> Iterator[Plate]:
    radius, deck = robot.radius_cm, robot.deck_cm - (_DRONE_PAPER_CM if robot.shape == "drone" else 0)
    if robot.shape == "cube":
        for face in cube_faces(radius):
            yield Plate(face, 2 * radius, 2 * radius, robot.colour, hides=True)
    else:
        yield from _rotors(radius, deck) if robot.shape == "drone" else _wheels(radius, deck)
        yield Plate(FreePose(0, 0, deck), 2 * radius, 2 * radius, robot.colour, feather_px=1, hides=True)
        yield Plate(FreePose(0.84 * radius, 0, deck), 0.18 * radius, 0.4 * radius, "#ffb020", feather_px=1)
    for tag in robot.tags:
        yield from tag_plates(tag, tag.pose)


def _wheels(radius: float, deck: float) -> Iterator[Plate]:
    yield Plate(ORIGIN, 1.9 * radius, 1.9 * radius, "black", feather_px=6, opacity=0.35)
    for side in (-1, 1):
        yield Plate(FreePose(0, side * 0.8 * radius, deck / 2), 0.8 * radius, 0.25 * radius, "#101010")


def _rotors(radius: float, deck: float) -> Iterator[Plate]:
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        hub = FreePose(0.9 * radius * x, 0.9 * radius * y, deck - 0.5)
        yield Plate(hub, radius, radius, "#202428", feather_px=2, opacity=0.55)


def occluder_plates(occluder: Occluder) -> Iterator[Plate]:
    look = (occluder.length_cm, occluder.width_cm, occluder.colour)
    yield Plate(FreePose(0, 0, occluder.height_cm), *look, feather_px=float(occluder.oval), hides=True)


def ramp_plates(ramp: Ramp) -> Iterator[Plate]:
    """In the world. It is a board, open at the sides."""
    x = ramp.x + ramp.length_cm / 2 * math.cos(ramp.yaw_rad)
    y = ramp.y + ramp.length_cm / 2 * math.sin(ramp.yaw_rad)
    pose = FreePose(x, y, ramp.rise_cm / 2, 0, -math.atan2(ramp.rise_cm, ramp.length_cm), ramp.yaw_rad)
    yield Plate(pose, math.hypot(ramp.length_cm, ramp.rise_cm), ramp.width_cm, ramp.colour, hides=True)


class Sighted(NamedTuple):
    """The last arguments of `kernels.paint`."""

    views: Floats
    cones: Floats
    moving: NDArray[np.bool_]
    plates: Floats
    patterns: NDArray[np.uint8]


class Stack:
    """The plates of several bodies, packed for the kernels. Of coplanar plates, the later is on top."""

    def __init__(self, bodies: Iterable[Iterable[Plate]], imaging: Imaging) -> None:
        owned = [(body, plate) for body, plates in enumerate(bodies) for plate in plates]
        self._owners = np.array([body for body, _ in owned], int)
        self._mounts = frames_of(np.reshape([plate.pose for _, plate in owned], (-1, 6)))
        self._sizes = np.reshape([(plate.length_cm, plate.width_cm) for _, plate in owned], (-1, 2))
        self._rows = np.zeros((len(owned), kernels.COLOUR + 3))
        inks = [np.ones((1, 1), bool) if plate.ink is None else plate.ink for _, plate in owned]
        widest = max(map(len, inks), default=1)
        self._patterns = np.zeros((len(owned), widest, widest), np.uint8)
        for index, ((_, plate), ink) in enumerate(zip(owned, inks, strict=True)):
            self._patterns[index, : len(ink), : len(ink)] = ink
            shade = np.broadcast_to(imaging.radiance(np.array(bgr(plate.colour), np.float32)), 3)
            self._rows[index] = (
                plate.feather_px,
                plate.opacity,
                index,
                len(ink),
                plate.ink is not None,
                *shade,
            )

    def sighted(self, frames: Floats, camera: SimCamera) -> tuple[Sighted, float]:
        """For frames (knots, bodies, 4, 4), NaN if absent. Also gives the fastest plate's pixels a knot."""
        present = ~np.isnan(frames[0, self._owners, 0, 3])
        rows, (length, width) = self._rows[present], self._sizes[present].T
        placed = (frames[:, self._owners[present]] @ self._mounts[present])[..., :3, :].swapaxes(0, 1)
        placed[..., 3] -= camera.position
        forward, left, normal, centres = np.moveaxis(camera.rotation @ placed, -1, 0)

        offsets = np.sum(normal * centres, axis=-1, keepdims=True)
        side = rows[:, kernels.SIDE, None, None]

        def cells(axis: Floats, size_cm: Floats) -> Floats:
            along = offsets * axis - np.sum(axis * centres, axis=-1, keepdims=True) * normal
            return np.asarray(side * (normal / 2 - along / size_cm[:, None, None]))

        views = np.concatenate([cells(left, width), cells(forward, length), normal, offsets], axis=-1)

        oval = rows[:, kernels.FEATHER] > 0
        reaches = np.where(oval, 1.15 * np.maximum(length, width), np.hypot(length, width)) / 2
        middles = centres.mean(axis=1)
        distances = np.maximum(np.linalg.norm(middles, axis=-1), 1e-9)
        sines = (reaches + np.linalg.norm(centres - middles[:, None], axis=-1).max(axis=1)) / distances
        angles = np.where(sines < 1, np.arcsin(np.minimum(sines, 1)), math.pi)
        cones = np.column_stack([middles / distances[:, None], angles])

        shift, *turns = (np.linalg.norm(np.diff(it, axis=1), axis=-1) for it in (centres, forward, left))
        travel = (shift + reaches[:, None] * np.maximum(*turns)).mean(axis=1) / distances
        sighted = Sighted(np.ascontiguousarray(views), cones, travel > 0, rows, self._patterns)
        return sighted, float(camera.focal_px * travel.max(initial=0.0))
